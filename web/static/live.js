// Keeps the page current, follows forms with data-live, and sends those with data-method to the API.
import { morph } from "./morph.js";

const PAUSE_MILLIS = 3000;
const TIMEOUT_MILLIS = 15000;

let underWay = new AbortController();
let latest = Promise.resolve();

/** @param {string} id */
function part(id, page = document) {
  return /** @type {HTMLElement} */ (page.getElementById(id));
}

/** Resolves a link without the password that the page's URL may hold, since fetch refuses such a URL. */
function here(link = "") {
  return new URL(link, location.origin + location.pathname + location.search);
}

/** @param {AbortSignal} replaced */
async function load(replaced) {
  let fault = "";
  try {
    const reply = await fetch(here(), { signal: AbortSignal.any([replaced, AbortSignal.timeout(TIMEOUT_MILLIS)]) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (reply.ok) {
      for (const id of ["main", "as-of"]) morph(part(id), part(id, page));
    } else if (!document.getElementById("fault")) {
      fault = page.getElementById("fault")?.textContent ?? `The service answered ${reply.status}. Reload the page.`;
    }
  } catch {
    fault = "The service does not answer. Check that it runs; the page keeps trying.";
  }
  const text = fault && `▲ This page is out of date. ${fault}`;
  // A screen reader would read the same alert again.
  if (!replaced.aborted && part("stale").textContent !== text) part("stale").textContent = text;
}

function refresh() {
  underWay.abort();
  underWay = new AbortController();
  latest = load(underWay.signal);
  return latest;
}

/** Waits for the latest refresh, including any that starts in the meantime. */
async function settled() {
  let awaited;
  while (awaited !== latest) {
    awaited = latest;
    await awaited;
  }
}

/** Shows a link's page in place, with its forms as the service has filled them. @param {string} link */
async function show(link) {
  history.replaceState(null, "", here(link));
  await refresh();
  await settled();
  for (const form of document.forms) form.reset();
}

/** @param {HTMLFormElement} form */
async function follow(form) {
  if (!form.checkValidity()) return;
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  const link = `?${new URLSearchParams(filled.map(([key, value]) => [key, String(value)]))}`;
  if (form.dataset.live === "resets") return show(link);
  history.replaceState(null, "", here(link));
  return refresh();
}

/** @param {HTMLFormElement} form */
function bodyOf(form) {
  const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
  /** @param {HTMLInputElement} field */
  const valueOf = (field) => (field.type === "checkbox" ? field.checked : "number" in field.dataset ? Number(field.value) : field.value);
  if (fields.length === 0) return form.dataset.body;
  return JSON.stringify(Object.fromEntries(fields.map((field) => [field.name, valueOf(field)])));
}

/** Returns why the service did not take the form, or "". @param {HTMLFormElement} form */
async function send(form) {
  const { method, path, ifMatch } = form.dataset;
  try {
    /** @type {HeadersInit} */
    const headers = ifMatch ? { "If-Match": `"${ifMatch}"` } : {};
    const reply = await fetch(here(`api/v1/${path}`), { method, body: bodyOf(form), headers });
    if (reply.status === 412) return "Someone else changed these settings first, so nothing was changed. See the history.";
    return reply.ok ? "" : `That was refused: ${(await reply.json()).detail}.`;
  } catch {
    return "The service did not answer. See whether the change was made before you try again.";
  }
}

let isActing = false;

/** @param {HTMLFormElement} form */
async function act(form) {
  if (isActing) return;
  isActing = true;
  // The service writes an edit into its form, so that must have come back.
  if ("body" in form.dataset) await settled();
  const { done, then } = form.dataset;
  const fault = await send(form);
  await (!fault && then ? show(then) : refresh());
  part("notice").className = fault ? "bad" : "good";
  part("notice").textContent = fault ? `✕ ${fault}` : `✓ ${done}`;
  if (document.activeElement === document.body) part("main").focus({ preventScroll: true });
  isActing = false;
}

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  part("notice").textContent = "";
  if (form && "live" in form.dataset) void follow(form);
});

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  void ("method" in form.dataset ? act(form) : follow(form));
});

const live = /** @type {HTMLInputElement} */ (part("live"));
while (true) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLIS));
  await settled();
  if (live.checked && !document.hidden && !isActing) await refresh();
}
