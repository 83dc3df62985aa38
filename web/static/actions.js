// Follows the forms with data-live, and sends those with data-method to the API.
import { baseOf, forgetEdits, isEdited, noteEdit, rebase } from "./edits.js";
import { go, here, part, refresh, switchTo } from "./page.js";
import { alone } from "./steady.js";

const TIMEOUT_MILLIS = 8000;
const NOTICE_MILLIS = { good: 6000, bad: 30000, quiet: 30000 };

let noticeTimer = 0;

/** @param {keyof typeof NOTICE_MILLIS} tone */
function notify(tone, text = "") {
  part("notice").className = tone;
  part("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => part("notice").replaceChildren(), NOTICE_MILLIS[tone]);
}

/** A setting counts only once it is edited, so that a form never undoes what someone else has set. @param {Element} form */
function fieldsOf(form) {
  const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
  return fields.filter((field) => !("setting" in field.dataset) || isEdited(field));
}

/** @param {HTMLInputElement} field */
function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (field.dataset.kind === "boolean") return field.value === "true";
  return field.dataset.kind === "number" ? Number(field.value) : field.value;
}

/** @param {HTMLFormElement} form */
function follow(form) {
  const filled = fieldsOf(form).filter((field) => field.value !== "");
  const link = `?${new URLSearchParams(filled.map((field) => [field.name, field.value]))}`;
  return form.dataset.live === "switches" ? switchTo(link) : go(link);
}

/** Goes by the fields as they are on the screen, and not by what the service last heard of them. @param {HTMLFormElement} form */
function bodyOf(form) {
  const { fields: other, body, job } = form.dataset;
  const fields = other ? fieldsOf(part(other)).filter((field) => "setting" in field.dataset) : fieldsOf(form);
  if (fields.length === 0) return body;
  const values = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
  return JSON.stringify(job ? { jobs: { [job]: values } } : values);
}

/** @param {HTMLFormElement} form @param {string | undefined} body */
function send(form, body) {
  const headers = new Headers();
  if (baseOf(form)) headers.set("If-Match", `"${baseOf(form)}"`);
  if ("onlyIfNew" in form.dataset) headers.set("If-None-Match", "*");
  return fetch(here(`api/v1/${form.dataset.path}`), { method: form.dataset.method, body, headers, signal: AbortSignal.timeout(TIMEOUT_MILLIS) });
}

/** @param {HTMLFormElement} form @param {Response} reply */
async function showSuccess(form, reply) {
  const { done, then, replaces } = form.dataset;
  notify("good", reply.headers.has("Slotwise-Already-So") ? "✓ That was already so." : `✓ ${done}`);
  // The user's own change is no conflict for the edits that are left.
  const [before, after] = [baseOf(form), reply.headers.get("ETag")?.replace(/\D/g, "")];
  for (const other of document.forms) if (baseOf(other) === before) rebase(other, after);
  if (replaces) part(replaces).removeAttribute("data-edited");
  forgetEdits(form);
  await (then ? switchTo(then) : refresh());
  if (document.activeElement === document.body) part("main").focus({ preventScroll: true });
}

/** The edits stay. A second try rests on what the page shows with this notice, and on nothing later. @param {HTMLFormElement} form */
async function showConflict(form) {
  await refresh();
  rebase(form, form.dataset.ifMatch);
  notify("bad", "✕ Someone else changed this first, so nothing was changed. Look at their change before you try again.");
}

/** @param {Response} reply */
async function faultOf(reply) {
  if (reply.status === 401) return "You are no longer signed in, so nothing was changed. Reload the page to sign in.";
  const { detail } = await reply.json();
  return reply.status >= 500 ? `It is not known whether that was done: ${detail}.` : `That was refused: ${detail}.`;
}

/** @param {HTMLFormElement} form */
async function act(form) {
  const body = bodyOf(form);
  if (form.dataset.method === "PATCH" && !body) return notify("bad", "✕ No value has been changed.");
  notify("quiet", "Sending…");
  try {
    const reply = await send(form, body);
    if (reply.ok) return await showSuccess(form, reply);
    if (reply.status === 412) return await showConflict(form);
    notify("bad", `✕ ${await faultOf(reply)}`);
  } catch {
    notify("bad", "✕ The service did not answer. See whether the change was made before you try again.");
  }
  void refresh();
}

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  if (!form) return;
  const field = /** @type {HTMLInputElement} */ (target);
  notify("quiet");
  noteEdit(field, form);
  document.querySelector(`output[for="${field.id}"]`)?.replaceChildren(field.value);
  if ("live" in form.dataset) void follow(form);
});

document.addEventListener("reset", ({ target }) => {
  forgetEdits(/** @type {HTMLFormElement} */ (target));
  void refresh();
});

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method === "post") return;
  event.preventDefault();
  void ("method" in form.dataset ? alone(() => act(form)) : follow(form));
});
