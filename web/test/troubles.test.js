// A page never states what it does not know.
import assert from "node:assert/strict";
import { test } from "node:test";
import { allowFailedRequests, click, control, page, shows } from "./rig.js";

test("a click on a frozen service says that it is sending, and then warns", async () => {
  await page.goto("/node?name=node-0090");
  await page.getByLabel("Reason").fill("frozen");
  await click("Quarantine");
  await shows("#notice", "is in quarantine");
  await page.getByRole("button", { name: "End the quarantine" }).click({ trial: true });
  await control("freeze-service");
  try {
    await click("End the quarantine");
    await shows("#notice", "Sending");
    await shows("#stale", "out of date");
    await shows("#notice", "The service did not answer");
  } finally {
    await control("thaw-service");
  }
  await page.locator("#stale:empty").waitFor({ state: "attached" });
  allowFailedRequests();
});

test("with the database stopped its figures are unknown, and the person stays signed in", async () => {
  await page.goto("/overview");
  await control("stop-database");
  try {
    await shows("#attention", /Postgres/);
    assert.match(await page.locator(".stats").innerText(), /Hot nodes\s+\d+ of 120\s+Hooks alive\s+unknown\s+Moves to approve\s+unknown\s+In quarantine\s+unknown/);
    assert.doesNotMatch(await page.locator("main").innerText(), /Add the hook|nothing to gain/);
  } finally {
    await control("start-database");
  }
  await shows(".stats", /Hooks alive\s*2/);
  allowFailedRequests();
});

test("a drained node does not look empty while Flink gives no answer", async () => {
  await page.request.put("/api/v1/nodes/node-0002/quarantine", { data: { reason: "a new kernel", seconds: 600, drain: true } });
  await page.goto("/node?name=node-0002");
  await shows("#drain-progress", "not yet safe to stop");
  await control("flink?is=down");
  try {
    await shows("#unknown-jobs", /The jobs here are unknown[^]*503/);
    await shows("#drain-progress", "not known whether");
    await page.goto("/cluster?name=flink-000");
    await shows("#jobs", /The jobs are unknown.*503/);
  } finally {
    await control("flink?is=up");
  }
  await page.request.delete("/api/v1/nodes/node-0002/quarantine");
});

test("a frozen apiserver is flagged, a restart meanwhile shows nothing as zero, and the charts have a gap", async () => {
  await page.goto("/overview");
  await control("kubernetes?is=frozen");
  try {
    await shows("#attention", /Kubernetes · nodes: the apiserver does not answer/);
    assert.doesNotMatch(await page.locator("#attention").innerText(), /Install or repair/);
    await control("stop-service");
    await control("start-service");
    await page.reload();
    await shows(".stats", /Hot nodes\s*unknown/);
    assert.doesNotMatch(await page.locator("main").innerText(), /Add the hook|Give the service|taskmanager.resource-id/);
  } finally {
    await control("kubernetes?is=thawed");
  }
  await shows(".stats", /Hot nodes\s*\d/);
  await page.goto("/node?name=node-0050");
  await page.waitForFunction(() => /L.*M/.test(document.querySelector("svg[role=img] .line0").getAttribute("d")));
  allowFailedRequests();
});

test("a page that was opened while the service waited for its database says so, and then opens by itself", async () => {
  await control("stop-service");
  await control("stop-database");
  try {
    await control("launch-service");
    await page.goto("/nodes");
    await shows("#fault", "waiting for its database");
  } finally {
    await control("start-database");
  }
  await shows("h1", "Nodes");
  await control("await-service");
  allowFailedRequests();
});
