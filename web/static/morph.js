/**
 * Makes an element look like another, and keeps each node that is still wanted. That keeps the
 * focus, the scroll positions and what has been typed.
 * @param {Element} shown
 * @param {Element} wanted
 */
export function morph(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  morphChildren(shown, wanted);
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function morphChildren(shown, wanted) {
  const spare = Map.groupBy([...shown.childNodes].reverse(), keyOf);
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(keyOf(child))?.pop();
    if (kept instanceof Element && child instanceof Element) morph(kept, child);
    else if (kept && kept.nodeValue !== child.nodeValue) kept.nodeValue = child.nodeValue;
    return kept ?? child;
  });
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();

  // A node that is moved loses its state, so the one with the focus stays and the others go round it.
  const anchor = children.find((child) => child.parentNode === shown && child.contains(document.activeElement));
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next || child === anchor) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}
