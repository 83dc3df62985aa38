// Who may come in, and how they leave.
import assert from "node:assert/strict";
import { test } from "node:test";
import { UI_URL, UI_VIEWER, allowFailedRequests, click, control, open, shows } from "./rig.js";

async function signInAs(email, group) {
  await control(`expect?email=${email}&group=${group}`);
  const tab = await open();
  await tab.goto("/node?name=node-0080");
  await tab.getByRole("link", { name: "Sign in with your organisation" }).click();
  return tab;
}

test("an admin signs in by OIDC, is named on a change, and signs out for good", async () => {
  const tab = await signInAs("admin@example.com", "platform");
  await shows("#person", "admin@example.com, admin", tab);
  await tab.getByLabel("Reason").fill("signed in");
  await click("Quarantine", tab);
  await shows("#quarantine", "by admin@example.com", tab);
  await click("End the quarantine", tab);
  await shows("#notice", "has ended", tab);
  await tab.goto("/changes");
  await shows("tbody tr", /admin@example.com.*quarantine of node-0080/s, tab);

  const [session] = await tab.context().cookies();
  assert.deepEqual([session.httpOnly, session.secure, session.sameSite], [true, true, "Lax"]);
  const forged = await tab.request.patch("/api/v1/settings", { data: { delta: 0 }, headers: { Origin: "https://example.org" } });
  assert.equal(forged.status(), 403);

  await click("Sign out", tab);
  await shows("h1", "Sign in", tab);
  await tab.context().addCookies([session]);
  assert.equal((await tab.request.get("/api/v1/nodes")).status(), 401);
  allowFailedRequests();
});

test("groups decide the role", async () => {
  await shows("#person", "viewer@example.com, viewer", await signInAs("viewer@example.com", "developers"));
  await shows("main", "guest@example.com is in no group that has a role", await signInAs("guest@example.com", "guests"));
  allowFailedRequests();
});

test("a provider's answer that this browser did not ask for signs nobody in", async () => {
  const tab = await open();
  await tab.goto("/signed-in?code=stolen&state=");
  await shows("main", "did not begin in this browser", tab);
  allowFailedRequests();
});

test("a person signs in with a token, and a wrong one gets a page", async () => {
  const tab = await open();
  await tab.goto("/sign-in?next=//example.org");
  await tab.getByLabel("Or with a token").fill("wrong");
  await click("Sign in", tab);
  await shows("main", "not the token of a viewer or an admin", tab);
  await tab.getByLabel("Or with a token").fill(UI_VIEWER);
  await click("Sign in", tab);
  await shows("#person", "viewer, viewer", tab);
  assert.equal(tab.url(), `${UI_URL}/`);
  allowFailedRequests();
});

test("a browser that goes on sending a password is signed out too", async () => {
  const tab = await open("", { extraHTTPHeaders: { Authorization: `Basic ${btoa(`:${UI_VIEWER}`)}` } });
  await tab.goto("/");
  await click("Sign out", tab);
  await shows("h1", "Sign in", tab);
  await tab.goto("/nodes");
  await shows("h1", "Sign in", tab);
  allowFailedRequests();
});
