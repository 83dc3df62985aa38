// test/system starts the service that these tests drive, with a made-up fleet of two clusters.
import assert from "node:assert/strict";
import { after, afterEach, beforeEach, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

const { CHROMIUM, UI_URL, UI_ADMIN, UI_VIEWER } = process.env;
const MARKUP = "<img src=x onerror=alert(1)>";

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
let page, faults;

async function openAs(password) {
  const context = await browser.newContext({ baseURL: UI_URL, ignoreHTTPSErrors: true, httpCredentials: { username: "", password } });
  const tab = await context.newPage();
  tab.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  tab.on("pageerror", (error) => faults.push(error.message));
  tab.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  tab.on("request", (request) => request.url().startsWith(UI_URL) || faults.push(`a request for ${request.url()}`));
  return tab;
}

beforeEach(async () => {
  faults = [];
  page = await openAs(UI_ADMIN);
});
afterEach(async () => {
  await page.context().close();
  assert.deepEqual(faults, []);
});
after(() => browser.close());

const shows = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
const press = (role, name) => page.getByRole(role, { name }).first().press("Enter");
const settings = async (level = "") => (await page.request.get(`/api/v1${level}/settings`)).json();
const takeFault = (status) => assert.match(faults.splice(0).join(), status);

test("each page is accessible in both themes, fits a narrow screen, and shows names as text", async () => {
  const { decisions } = await (await page.request.get("/api/v1/decisions?cluster=flink-000")).json();
  const { jobs } = await (await page.request.get("/api/v1/clusters/flink-000")).json();
  const job = `/job?cluster=flink-000&id=${jobs[0].id}`;
  const withMarkup = ["/", "/node?name=node-0000", "/cluster?name=flink-000", "/decisions", `/decision?id=${decisions[0].decisionId}`, job, "/moves"];
  for (const path of ["/nodes", "/tuning?delta=0.2&sweep=1", ...withMarkup]) {
    const reply = await page.goto(path);
    assert.match(reply.headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
    await page.getByLabel("Live").uncheck();
    await page.evaluate(axe.source);
    for (const [colorScheme, width] of [["light", 1280], ["dark", 360]]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const { violations } = await page.evaluate("axe.run({ preload: false })");
      assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), [], `${path}, ${colorScheme}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, path);
    }
    assert.equal(await page.locator("main img").count(), 0);
    assert.equal((await page.locator("main").innerText()).includes(MARKUP), withMarkup.includes(path), path);
  }
});

test("the overview leads from a hot node to its cluster and the job's diagnosis", async () => {
  await page.goto("/");
  await shows(".stats", "✓ Working");
  await press("link", /node-0000 97% ▲ hot/);
  await page.getByRole("img", { name: /^Load from/ }).waitFor();
  await press("link", "flink-000");
  await shows("#jobs tr", /hot-node.*\s+.*on node node-0000/);
  await page.waitForLoadState(); // The script must be listening before the field changes.
  await page.getByLabel("For a job of this many slots").fill("2");
  await page.locator(".order li:nth-child(2):last-child").waitFor();
});

test("nodes are searched, sorted and paged, and the link keeps that", async () => {
  await page.goto("/nodes");
  await press("link", "Next");
  await shows(".pager", "101 to 120 of 120");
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
  await shows("#drain-progress", /No task runs here/);
  await press("button", "End the quarantine");
  await page.getByLabel("Reason").waitFor();
});

test("the slider previews a change, which is applied and rolled back", async () => {
  await page.goto("/tuning");
  await page.getByRole("slider").press("Home");
  await shows("#changed", /δ 0(?!\.)/);
  assert.notEqual(await page.locator("#changed ol").innerText(), await page.locator("#today ol").innerText());
  assert.equal((await settings()).delta, 0.9);
  await press("button", "Apply to all clusters");
  await shows("#notice", "Applied");
  assert.equal((await settings()).delta, 0);
  await shows("#history tr", "delta: unset → 0");
  await press("button", "Roll back");
  await shows("#notice", "Rolled back");
  assert.equal((await settings()).delta, 0.9);
  assert.equal(await page.getByRole("slider").inputValue(), "0.9");
  await press("link", /Run the sweep/);
  await shows("#sweep", "fsace does best with");
});

test("a change for one cluster does not overwrite a concurrent one", async () => {
  await page.goto("/tuning");
  await page.locator("#cluster").selectOption("flink-000");
  await page.getByRole("button", { name: "Apply to flink-000" }).waitFor();
  await page.getByLabel("Policy").selectOption("headroom");
  await shows("#changed", "headroom");
  await page.request.patch("/api/v1/clusters/flink-000/settings", { data: { policy: "pso" } });
  await shows("#conflict", "Someone else");
  await press("button", "Apply to flink-000");
  await shows("#notice", "nothing was changed");
  takeFault(/412/);
  assert.equal((await settings("/clusters/flink-000")).policy, "pso");
  await press("link", /keep your edit/);
  await page.waitForURL((url) => !url.searchParams.has("base"));
  await press("button", "Apply to flink-000");
  await shows("#notice", "Applied");
  assert.deepEqual([(await settings("/clusters/flink-000")).policy, (await settings()).policy], ["headroom", "fsace"]);
});

test("a decision is found by its job, and explains itself", async () => {
  await page.goto("/decisions");
  await page.getByLabel("Job's name or id").fill("onerror");
  await shows("#tally", /these 1 are:\s+1 better/);
  await press("link", MARKUP);
  await shows("#summary", /applied[^]*better[^]*Flink alone/);
  await shows("#nodes tr", /node-0000[^]*the guard held it back/);
  assert.equal(await page.locator("#picks tbody tr").count(), 6);
});

test("an admin approves a move, and a viewer can't", async () => {
  const viewer = await openAs(UI_VIEWER);
  await viewer.goto("/moves?cluster=flink-000");
  await viewer.getByRole("button", { name: "Approve" }).click();
  await viewer.getByText("this needs the role admin").waitFor();
  await viewer.context().close();
  takeFault(/403/);
  await page.goto("/moves?cluster=flink-000");
  await press("button", "Approve");
  await shows("#notice", "approved");
  await press("button", "Cancel");
  await shows("#ended", "an operator cancelled it");
});

test("stale, empty and missing pages say what to do", async () => {
  await page.goto("/decisions?job=nothing");
  await shows("main", "No decision matches. Show all");
  await page.context().setOffline(true);
  await shows("#stale", "out of date");
  await page.context().setOffline(false);
  await page.locator("#stale:empty").waitFor({ state: "attached" });
  takeFault(/DISCONNECTED/);
  await page.goto("/node?name=nowhere");
  await shows("#fault", "Check its spelling");
  takeFault(/404/);
});
