// Keeps a field's name from hiding a property of its form. With <input name="remove">, `form.remove` is that input,
// and so it is for `dataset`, `id` or `childNodes`. Every such name gets a prefix before any script sees the form.

const PREFIX = "field:";
// Scripts look these fields up by name, and have no use for a form's own tooltip, inline style or name.
const HARMLESS = ["title", "style", "name"];

// Return the name that the template gave the field.
export const nameOf = (field) => (field.name.startsWith(PREFIX) ? field.name.slice(PREFIX.length) : field.name);

function prefixNames(page) {
  for (const field of page.querySelectorAll(":is(input, textarea, select, button, fieldset, output)[name]")) {
    if (!(field.name in HTMLFormElement.prototype) || HARMLESS.includes(field.name)) continue;
    field.name = PREFIX + field.name;
    // A form remembers a field's past names until the field leaves it.
    field.replaceWith(field);
  }
}

prefixNames(document);
document.addEventListener("rendering", ({ detail: fresh }) => prefixNames(fresh), { capture: true });
new MutationObserver(() => prefixNames(document)).observe(document.body, { childList: true, subtree: true });
