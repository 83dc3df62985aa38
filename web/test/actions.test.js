// A click does what it shows, once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { UI_ADMIN, UI_VIEWER, allowFailedRequests, click, get, open, page, press, set, settings, shows } from "./rig.js";

const CLUSTER = "/clusters/flink-000";

/** Clicks twice at one spot of the screen, whatever is there by then, and returns the changes that were sent. */
async function clickTwice(name, pauseMillis) {
  const sent = [];
  const note = (request) => request.method() === "GET" || sent.push(request.method());
  page.on("request", note);
  const button = page.getByRole("button", { name }).first();
  await button.click({ trial: true });
  const { x, y, height } = await button.boundingBox();
  await page.mouse.click(x + 20, y + height / 2);
  await page.waitForTimeout(pauseMillis);
  await page.mouse.click(x + 20, y + height / 2);
  await shows("#notice", "✓");
  await page.locator("button[aria-disabled]").first().waitFor({ state: "detached" });
  page.off("request", note);
  return sent;
}

test("a double click on Quarantine, on its end or on a rollback acts once", async () => {
  await page.setViewportSize({ width: 800, height: 400 });
  for (const pauseMillis of [100, 250]) {
    await page.goto("/node?name=node-0060");
    await page.getByLabel("Reason").fill("twice");
    assert.deepEqual(await clickTwice("Quarantine", pauseMillis), ["PUT"]);
    await shows("#quarantine", "by admin: twice");
    assert.deepEqual(await clickTwice("End the quarantine", pauseMillis), ["DELETE"]);
  }
  await set({ hotThreshold: 0.91 });
  await page.goto("/settings");
  await press("link", "Roll back…");
  assert.deepEqual(await clickTwice("Confirm the rollback", 150), ["POST"]);
  assert.equal((await settings()).hotThreshold, 0.9);
});

test("a viewer's buttons are disabled with the reason, and a double click approves once", async () => {
  const viewer = await open(UI_VIEWER);
  for (const path of ["/moves?cluster=flink-000", "/settings", "/node?name=node-0001", "/tuning?delta=0.1"]) {
    await viewer.goto(path);
    await shows("#read-only", "Changes need the role admin", viewer);
    assert.equal(await viewer.locator("main button:enabled:visible").count(), 0, path);
  }
  await page.goto("/moves?cluster=flink-000");
  assert.deepEqual(await clickTwice("Approve", 200), ["POST"]);
  await shows("#open", "Approved by admin");
  await click("Cancel");
  await shows("#ended tr", /cancelled an operator cancelled it[^]*cancelled by admin/);
  await page.locator("#notice:empty").waitFor({ state: "attached" });
});

test("Apply sends the δ that is shown, whatever became of the previews", async () => {
  await page.goto("/tuning");
  await page.getByRole("slider").fill("0.5");
  await shows("#changed", "δ 0.5");
  await page.getByLabel("Slots").fill("2000");
  await page.route("**/tuning?*", (route) => route.abort());
  await page.getByRole("slider").fill("0.1");
  await shows("output", "0.1");
  await click("Apply to all clusters");
  await shows("#notice", "Applied");
  assert.equal((await settings()).delta, 0.1);
  allowFailedRequests();
});

test("a form sends only what was touched, and two editors undo nothing of each other's", async () => {
  await set({ delta: 0.875 });
  await page.goto("/tuning?cluster=flink-000");
  await shows("output", "0.875");
  await page.getByLabel("Policy").selectOption("headroom");
  await shows("#changed", "headroom");

  const other = await open(UI_ADMIN);
  await other.goto("/settings");
  await other.getByLabel("delta", { exact: true }).fill("0.625");
  await click("Save for all clusters", other);
  await shows("#notice", "saved", other);
  await set({ slotCpu: 2 }, CLUSTER);

  await shows("#conflict", "Someone else");
  await click("Apply to flink-000");
  await shows("#notice", "nothing was changed");
  await press("link", /keep your edit/);
  await page.locator("#conflict").waitFor({ state: "detached" });
  await page.waitForLoadState();
  await click("Apply to flink-000");
  await shows("#notice", "Applied");
  const { versions } = await get("/settings/history?limit=1");
  assert.deepEqual([versions[0].overrides, versions[0].changedBy], [{ policy: "headroom", slotCpu: 2 }, "admin"]);
  assert.equal((await settings(CLUSTER)).delta, 0.625);
  allowFailedRequests();
});

test("a cluster's values say where they come from, and can be given back to the fleet", async () => {
  await page.goto("/settings?cluster=flink-000");
  await shows("#row-policy", "cluster");
  await shows("#row-delta", "fleet");
  await shows("#row-mode", "default");
  await page.locator("#row-slotCpu").getByRole("button").click();
  await shows("#row-slotCpu", "default");
  await page.getByLabel("mode", { exact: true }).selectOption("off");
  await click("Save for flink-000");
  await shows("#row-mode", "cluster");
  assert.equal((await settings(CLUSTER)).mode, "off");
  await press("link", "Use the fleet's settings…");
  await shows("#undo", "mode: off → apply");
  await click("Confirm the removal");
  await shows("#row-mode", "default");
  assert.deepEqual(await settings(CLUSTER), await settings());
});

test("a rollback lists the later changes that go with it, and the history has pages", async () => {
  await set({ delta: 0.3 });
  await set({ mode: "shadow" });
  await page.goto("/tuning");
  await page.getByRole("link", { name: "Roll back…" }).nth(1).click();
  await shows("#history form", /mode: shadow → apply\s*delta: 0.3 → 0.625/);
  assert.equal((await settings()).mode, "shadow");
  await click("Confirm the rollback");
  await shows("#notice", "Rolled back");
  assert.equal((await settings()).mode, "apply");

  for (let i = 0; i < 20; i++) await set({ delta: 0.71 + i / 100 });
  await page.reload();
  await press("link", "Older →");
  await shows("#history", "moveHoldSeconds: unset → 1");
  await page.goto("/tuning");
  await press("link", /Run the sweep/);
  await shows("#sweep", /history of flink-000[^]*(does best|clearly better|makes no difference)[^]*a short history/);
});

test("a quarantine form that was opened before someone else's drain meets a conflict", async () => {
  await page.goto("/node?name=node-0070");
  await page.getByLabel("Live").uncheck();
  await page.getByLabel("Reason").fill("mine");
  await page.request.put("/api/v1/nodes/node-0070/quarantine", { data: { reason: "theirs", seconds: 600, drain: true } });
  await click("Quarantine");
  await shows("#notice", "Someone else changed this first");
  await shows("#quarantine", /Draining until .*: theirs/);
  await click("End the quarantine");
  await shows("#notice", "has ended");
  allowFailedRequests();
});
