// Keeps the page current.
import "./actions.js";
import { part, refresh, settled } from "./page.js";

const PAUSE_MILLIS = 3000;

// The choice holds for the other pages in this tab too.
const live = /** @type {HTMLInputElement} */ (part("live"));
live.checked = sessionStorage.getItem("live") !== "false";
live.addEventListener("change", () => sessionStorage.setItem("live", String(live.checked)));

// Back and Forward can bring a page from the browser's memory, as it was long ago.
addEventListener("pageshow", ({ persisted }) => persisted && void refresh());

while (true) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLIS));
  await settled();
  if ((live.checked || document.getElementById("pending")) && !document.hidden) await refresh();
}
