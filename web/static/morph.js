import { Idiomorph } from "./idiomorph/idiomorph.esm.js";

// Idiomorph would overwrite what the user has typed or chosen, so it must leave these attributes alone.
const FIELD_DEFAULTS = ["value", "checked", "selected"];

/**
 * Makes an element look like another, and keeps the focus, the scroll positions and what has been typed.
 * @param {Element} shown
 * @param {Element} wanted
 */
export function morph(shown, wanted) {
  Idiomorph.morph(shown, wanted, {
    callbacks: { beforeNodeMorphed: copyDefaults, beforeAttributeUpdated: (name) => !FIELD_DEFAULTS.includes(name) },
  });
}

/**
 * A field shows its new default unless the user has edited it, or once its form is reset.
 * @param {Node} shown
 * @param {Node} wanted
 */
function copyDefaults(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) return true;
  for (const name of FIELD_DEFAULTS) {
    const value = wanted.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
  return true;
}
