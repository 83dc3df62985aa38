// A form shows either what is in force or the user's own edit, and says which.
import assert from "node:assert/strict";
import { test } from "node:test";
import { UI_ADMIN, UI_VIEWER, allowFailedRequests, click, get, open, page, press, set, settings, shows } from "./rig.js";

const CLUSTER = "/clusters/flink-000";
const field = (key, tab = page) => tab.getByLabel(key, { exact: true });

async function saveMode(mode, tab) {
  await field("mode", tab).selectOption(mode);
  await click("Save for all clusters", tab);
  await shows("#notice", "saved", tab);
  await tab.getByText("These values are in force").waitFor();
}

test("an edit outlasts repeated conflicts, and each change of another editor gets a refusal of its own", async () => {
  const other = await open(UI_ADMIN);
  await Promise.all([page.goto("/settings"), other.goto("/settings")]);
  await field("mode").selectOption("off");
  for (const theirs of ["shadow", "apply"]) {
    await saveMode(theirs, other);
    await shows("#row-mode", `Your edit, not saved. In force: ${theirs}`);
    const refusal = page.waitForResponse((reply) => reply.status() === 412);
    await click("Save for all clusters");
    await refusal;
    await shows("#notice", "Someone else changed this first");
    assert.deepEqual([await field("mode").inputValue(), (await settings()).mode], ["off", theirs]);
  }
  await click("Save for all clusters");
  await shows("#notice", "saved");
  assert.equal((await settings()).mode, "off");
  await set({ mode: "apply" });
  allowFailedRequests();
});

test("an open rollback takes in no change that came later", async () => {
  await set({ hotThreshold: 0.92 });
  await page.goto("/settings");
  await press("link", "Roll back…");
  await shows("#undo", "hotThreshold: 0.92");
  await set({ hotThreshold: 0.9, slotCpu: 1.5 });
  await shows("#undo-conflict", "Someone else");
  assert.equal(await page.getByRole("button", { name: "Confirm the rollback" }).count(), 0);
  await set({ slotCpu: 1 });
});

test("after a rollback, Back shows what is in force", async () => {
  await page.goto("/settings");
  await page.getByLabel("Live").uncheck();
  await saveMode("shadow", page);
  await press("link", "Roll back…");
  await click("Confirm the rollback");
  await shows("#notice", "Rolled back");
  await page.goBack();
  await page.waitForFunction(() => !location.search && document.getElementById("set-mode").value === "apply");
  assert.equal(await page.locator("[data-edited]").count(), 0);
});

test("on a slow link nothing can be saved until the chosen cluster has loaded", async () => {
  await page.goto("/settings");
  await field("slotCpu").fill("3");
  let openLink;
  const link = new Promise((resolve) => (openLink = resolve));
  await page.route("**/settings?cluster=*", (route) => link.then(() => route.continue()));
  await page.locator("#cluster").selectOption("flink-000");
  await page.locator("#edit button.primary:disabled").waitFor();
  openLink();
  await shows("#edit button.primary:enabled", "Save for flink-000");
  assert.equal(await field("slotCpu").inputValue(), "1");
  await field("slotCpu").fill("4");
  await click("Save for flink-000");
  await shows("#notice", "saved");
  assert.deepEqual([(await settings()).slotCpu, (await settings(CLUSTER)).slotCpu], [1, 4]);
});

test("giving an edited value back to the fleet is no conflict for the next save, and does not pin it", async () => {
  await page.goto("/settings?cluster=flink-000");
  await field("slotCpu").fill("5");
  await field("withholdSeconds").fill("70");
  await page.locator("#row-slotCpu").getByRole("button").click();
  await shows("#notice", "slotCpu is in force");
  await click("Save for flink-000");
  await shows("#notice", "saved");
  const { versions } = await get("/settings/history?limit=1");
  assert.deepEqual(versions[0].overrides, { withholdSeconds: 70 });
  await set({ withholdSeconds: null }, CLUSTER);
});

test("a change of user in another tab shows in the header and in the buttons", async () => {
  await page.goto("/settings");
  await shows("#person", "admin, admin");
  await page.request.post("/sign-in", { form: { token: UI_VIEWER }, maxRedirects: 0 });
  await shows("#person", "viewer, viewer");
  assert.equal(await page.locator("#edit button.primary").isDisabled(), true);
});

test("an admin sets a job's own settings on its page, and takes them back", async () => {
  await page.goto("/?q=enrichment");
  await press("link", "orders-enrichment-1");
  await page.waitForURL(/job\?/);
  await field("lendFactor").fill("3");
  await click("Save for");
  await shows("#notice", "saved");
  assert.deepEqual((await settings("/clusters/flink-001")).jobs, { "orders-enrichment-1": { lendFactor: 3 } });
  await page.locator("#row-lendFactor").getByRole("button").click();
  await shows("#notice", "lendFactor is in force");
  await page.waitForFunction(() => document.getElementById("set-lendFactor").value === "2");
});
