// Loads the page again, and patches in what has changed.
import { forgetEdits, isEdited } from "./edits.js";
import { Idiomorph } from "./idiomorph/idiomorph.esm.js";
import { keepSteady } from "./steady.js";

const SLOW_MILLIS = 4000;
const TIMEOUT_MILLIS = 15000;

let underWay = new AbortController();
let latest = Promise.resolve();

/** @param {string} id */
export function part(id, page = document) {
  return /** @type {HTMLElement} */ (page.getElementById(id));
}

/** Resolves a link without the password that the page's URL may hold, since fetch refuses such a URL. */
export function here(link = "") {
  return new URL(link, location.origin + location.pathname + location.search);
}

/** @param {string} fault */
function showStale(fault) {
  const text = fault && `▲ This page is out of date. ${fault}`;
  // A screen reader would read the same alert again.
  if (part("stale").textContent !== text) part("stale").textContent = text;
  document.body.classList.toggle("stale", text !== "");
}

/** Keeps the focus, the scroll positions and the edits. @param {Document} wanted */
function patch(wanted) {
  const callbacks = {
    beforeNodeMorphed: (/** @type {Node} */ shown) => !isEdited(shown),
    beforeAttributeUpdated: (/** @type {string} */ name) => name !== "open",
  };
  for (const id of ["main", "as-of", "person"]) Idiomorph.morph(part(id), part(id, wanted), { callbacks });
}

/** Returns why the page could not be brought up to date, or "". @param {AbortSignal} signal */
async function load(signal) {
  try {
    const reply = await fetch(here(), { signal, headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (reply.status === 401) return "You are no longer signed in. Reload the page to sign in.";
    if (!reply.ok && !document.getElementById("fault")) {
      return page.getElementById("fault")?.textContent ?? `The service answered ${reply.status}. Reload the page.`;
    }
    keepSteady(() => patch(page));
    return "";
  } catch {
    return "The service does not answer. Check that it runs; the page keeps trying.";
  }
}

/** Resolves once the page is as new as the latest refresh, including any that starts in the meantime. */
export function refresh() {
  underWay.abort();
  underWay = new AbortController();
  const replaced = underWay.signal;
  const slow = setTimeout(() => replaced.aborted || part("stale").textContent || showStale("The service is slow to answer."), SLOW_MILLIS);
  latest = load(AbortSignal.any([replaced, AbortSignal.timeout(TIMEOUT_MILLIS)])).then((fault) => {
    clearTimeout(slow);
    if (!replaced.aborted) showStale(fault);
  });
  return settled();
}

export async function settled() {
  let awaited;
  while (awaited !== latest) {
    awaited = latest;
    await awaited;
  }
}

/** @param {string} link */
export function go(link) {
  history.replaceState(null, "", here(link));
  return refresh();
}

/** Shows another subject in place. Until it has loaded, nothing can be done to the last one. @param {string} link */
export function switchTo(link) {
  forgetEdits();
  for (const control of part("main").querySelectorAll("form:not([data-live=switches]) :is(input, select, button)")) {
    control.setAttribute("disabled", "");
  }
  return go(link);
}
