// Updates the DOM to match a newer rendering, changing only what differs. Existing elements are reused, so they keep
// their typed text, focus, selection and scroll position.
//
// data-client-only  a script created this element, so it is never removed or moved
// data-keep         a script manages this element's attributes and children, so they are never patched

const isElement = (node) => node?.nodeType === Node.ELEMENT_NODE;
const isClientOnly = (node) => node.dataset?.clientOnly !== undefined;

export function patch(old, fresh) {
  if (!isElement(old)) {
    if (old.data === fresh.data) return;
    // Append where possible, so that a selection in a growing transcript is kept.
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
  } else if (!old.hasAttribute("data-keep") && !old.isEqualNode(fresh)) {
    patchAttributes(old, fresh);
    if (old.nodeName === "TEMPLATE") old.content.replaceChildren(fresh.content);
    else patchChildren(old, fresh);
  }
}

function patchAttributes(old, fresh) {
  // These attributes are the browser's state: whether a <details> is open, and whether a request is pending.
  const isFromServer = (name) => !["open", "aria-busy", "aria-disabled"].includes(name);
  for (const name of old.getAttributeNames().filter(isFromServer)) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames().filter(isFromServer)) {
    if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
}

function patchChildren(old, fresh) {
  const unused = new Map();
  for (const node of old.childNodes) {
    if (isClientOnly(node)) continue;
    if (!unused.has(keyOf(node))) unused.set(keyOf(node), []);
    unused.get(keyOf(node)).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => [unused.get(keyOf(node))?.shift(), node]);
  for (const node of [...unused.values()].flat()) node.remove();

  let cursor = old.firstChild;
  for (const [kept, node] of pairs) {
    // Moving an element resets its focus and scroll position, so skip past text nodes and move those instead.
    while (cursor && (isClientOnly(cursor) || (isElement(kept) && !isElement(cursor)))) cursor = cursor.nextSibling;
    if (kept === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(kept ?? node, cursor);
    if (kept) patch(kept, node);
  }
}

// Return the key that matches old and new nodes. Nodes without an id are matched in order by tag, class and name.
function keyOf(node) {
  if (!isElement(node)) return node.nodeName;
  return node.id ? `#${node.id}` : `${node.nodeName}.${node.classList[0]}.${node.getAttribute("name")}`;
}
