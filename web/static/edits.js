// Keeps the user's edits. A field shows either what the service last sent, or an edit, which is marked and never patched.

/** The version of the settings on which a form's edits rest. @type {WeakMap<HTMLFormElement, string | undefined>} */
const bases = new WeakMap();

/** @param {Node} node */
export function isEdited(node) {
  return node instanceof HTMLElement && "edited" in node.dataset;
}

/** @param {HTMLInputElement} field @param {HTMLFormElement} form */
export function noteEdit(field, form) {
  if (!form.querySelector("[data-edited]")) bases.set(form, form.dataset.ifMatch);
  field.dataset.edited = "";
}

/** The next refresh then shows what is in force. @param {ParentNode} within */
export function forgetEdits(within = document) {
  for (const field of within.querySelectorAll("[data-edited]")) field.removeAttribute("data-edited");
}

/** @param {HTMLFormElement} form */
export function baseOf(form) {
  return form.querySelector("[data-edited]") ? bases.get(form) : form.dataset.ifMatch;
}

/** Lets edits rest on a version that the user has made, or has been shown. @param {HTMLFormElement} form @param {string | undefined} version */
export function rebase(form, version) {
  bases.set(form, version);
}
