// What the pages show.
import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { MARKUP, UI_REPORT, allowFailedRequests, get, page, press, shows } from "./rig.js";

/** Lists the buttons and figures that reach past the right edge. Wide tables of nodes may scroll. */
function offTheScreen() {
  const parts = [...document.querySelectorAll("button, .stats b, .stack td, .tiles a, h1, .callout")];
  return parts.filter((part) => part.getBoundingClientRect().right > innerWidth).map((part) => `${part.tagName}: ${part.textContent}`);
}

test("each page is accessible in both themes, fits both widths with long names, and shows names as text", async () => {
  const { decisions } = await get("/decisions?cluster=flink-000");
  const { jobs } = await get("/clusters/flink-000");
  await page.request.put("/api/v1/nodes/node-0118/quarantine", { data: { reason: `https://tickets.example.com/${"x".repeat(300)}`, seconds: 600 } });
  const job = `/job?cluster=flink-000&id=${jobs[0].id}`;
  const withMarkup = ["/", "/overview", "/report", "/node?name=node-0000", "/cluster?name=flink-000", "/decisions", `/decision?id=${decisions[0].decisionId}`, job, "/moves", `file://${UI_REPORT}`];
  const others = ["/nodes?q=quarantined", "/node?name=node-0118", "/clusters", "/tuning?delta=0.2&sweep=1", "/settings?rollback=1", "/changes", "/sign-in"];
  for (const path of [...others, ...withMarkup]) {
    const reply = await page.goto(path);
    if (path.startsWith("/")) assert.match(reply.headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
    if (path === others[0]) await page.getByLabel("Live").uncheck();
    await page.evaluate(axe.source);
    for (const [colorScheme, width] of [["light", 1280], ["dark", 390]]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const { violations } = await page.evaluate("axe.run({ preload: false })");
      assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), [], `${path}, ${colorScheme}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, path);
      assert.deepEqual(await page.evaluate(offTheScreen), [], `${path}, ${width}`);
      if (process.env.UI_PICTURES) await page.screenshot({ path: `${process.env.UI_PICTURES}/${path.replace(/\W+/g, "-").slice(0, 30)}${width}.png`, fullPage: true });
    }
    assert.equal(await page.locator("main img").count(), 0);
    assert.equal((await page.locator("main").innerText()).includes(MARKUP), withMarkup.includes(path), path);
  }
  await page.request.delete("/api/v1/nodes/node-0118/quarantine");
});

test("the way in lists the jobs, is searched and sorted, and leads to a job's story", async () => {
  await page.goto("/");
  await shows("tbody tr", /orders-enrichment-1[^]*hot-node/);
  await press("link", /^Job$/);
  await page.waitForURL(/sort=/);
  assert.ok((await page.locator("tbody th").first().innerText()).startsWith(MARKUP));
  await page.getByRole("searchbox").fill("ENRICH");
  await page.locator("tbody tr:only-child").waitFor();
  await press("link", "orders-enrichment-1");
  await shows("#diagnosis", "on node node-0004");
  await shows("#options", "free-slots");
  await shows("#done", "cancelled by admin");
});

test("the overview leads from a hot node to its cluster and the job's diagnosis", async () => {
  await page.goto("/overview");
  await shows(".stats", "✓ Working");
  await press("link", /node-0000 97% ▲ hot/);
  await page.getByRole("img", { name: /^Load from/ }).waitFor();
  await press("link", "flink-000");
  await shows("#jobs tr", /hot-node.*\s+.*on node node-0000/);
  await page.waitForLoadState(); // The script must be listening before the field changes.
  await page.getByLabel("For a job of this many slots").fill("2");
  await page.locator(".order li:nth-child(2):last-child").waitFor();
  await page.getByLabel("For a job of this many slots").fill("50");
  await shows("#next", "Only 12 of 50 slots can be placed");
  for (const slots of ["5000", "2.5", "-1"]) {
    await page.getByLabel("For a job of this many slots").fill(slots);
    await shows("#next", "There is no preview");
    assert.equal(await page.locator(".order li").count(), 0);
    await page.getByLabel("For a job of this many slots").fill("1");
    await page.locator(".order li:only-child").waitFor();
  }
  await page.locator("#jobs").getByRole("link", { name: "node-0000" }).waitFor();
});

test("nodes are searched, sorted and paged, and the link keeps that", async () => {
  await page.goto("/nodes");
  await page.getByLabel("Live").uncheck();
  await press("link", "Next");
  await shows(".pager", "101 to 120 of 120");
  await page.waitForLoadState();
  assert.equal(await page.getByLabel("Live").isChecked(), false);
  await page.getByRole("searchbox").pressSequentially("NODE-011");
  await shows(".pager", "1 to 10 of 10");
  await press("link", /^Node$/);
  await page.waitForURL(/sort=name/);
  await page.reload();
  assert.deepEqual((await page.locator("tbody th").allInnerTexts()).slice(0, 2), ["node-0110", "node-0111"]);
});

test("an update keeps the focus, the typed text and the scroll position", async () => {
  await page.setViewportSize({ width: 800, height: 400 });
  await page.goto("/node?name=node-0050");
  await page.getByLabel("Reason").fill("a bad ");
  const [scrolled, asOf] = [await page.evaluate(() => scrollY), await page.locator("#as-of").innerText()];
  await page.locator("#as-of").filter({ hasNotText: asOf }).waitFor();
  assert.ok(scrolled > 0);
  assert.equal(await page.evaluate(() => scrollY), scrolled);
  await page.keyboard.type("<b>disk</b>\n");
  await shows("#quarantine", /In quarantine until .*: a bad <b>disk<\/b>/);
  await press("button", "End the quarantine");
  await page.getByLabel("Reason").waitFor();
});

test("a drained node's page says when it is safe to stop", async () => {
  await page.goto("/node?name=node-0119");
  await page.getByLabel("Reason").fill("a new kernel");
  await page.getByLabel(/Drain/).check();
  await press("button", "Quarantine");
  await shows("#drain-progress", /The node is safe to stop/);
  await press("button", "End the quarantine");
  await page.getByLabel("Reason").waitFor();
});

test("a decision is found by its job, and explains itself", async () => {
  await page.goto("/decisions");
  await page.getByLabel("Job's name or id").fill("onerror");
  await page.getByLabel("Node that got a slot").fill("DE-000");
  await page.getByLabel("Against Flink").selectOption("better");
  await shows("#tally", /1 decision: 1 better \(\d\.\d\d× as fast\)/);
  await page.locator("tbody tr:only-child").waitFor();
  await press("link", MARKUP);
  await shows("#summary", /applied[^]*better[^]*Flink alone/);
  await shows("#nodes tr", /node-0000[^]*the guard held it back/);
  await shows("#nodes h2", "Y + P; the highest wins");
  assert.equal(await page.locator("#picks tbody tr").count(), 6);
});

test("stale, empty and missing pages say what to do", async () => {
  await page.goto("/decisions?job=nothing");
  await shows("main", "No decision matches. Show all");
  await page.context().setOffline(true);
  await shows("#stale", "out of date");
  await page.context().setOffline(false);
  await page.locator("#stale:empty").waitFor({ state: "attached" });
  await page.goto("/node?name=nowhere");
  await shows("#fault", "Check its spelling");
  await page.goto("/nowhere");
  await shows("#fault", "There is no page at this address");
  allowFailedRequests();
});
