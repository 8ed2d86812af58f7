// Reads and sets the fields of a form, whatever their kind.
//
// On a field:
//   data-as          the entry in READERS that converts its value; by default it is text, and omitted if empty
//   data-if-changed  send the field only if the user has changed it
//   data-current     the value in force, for a field that starts empty
// A dotted field name such as "budget.tokens" becomes a nested object.
import { all } from "./dom.js";
import { nameOf } from "./field_names.js";

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const READERS = {
  text: (field) => field.value || undefined,
  always: (field) => field.value,
  never: () => undefined,
  number: (field) => (field.value === "" ? undefined : Number(field.value)),
  json: (field) => JSON.parse(field.value),
  flag: (field) => field.checked,
  if_checked: (field) => (field.checked ? JSON.parse(field.value) : undefined),
  lines: (field) => lines(field.value),
  criteria: (field) => lines(field.value).map((text) => ({ text })),
  list: (field, list = []) => (field.checked ? [...list, field.value] : list),
};
const readerOf = (field) => READERS[field.dataset.as ?? "text"];

export const editableFields = (form) => all(":is(input:not([type=hidden]), textarea, select)[name]", form);
export const isTick = (field) => field.type === "checkbox" || field.type === "radio";
const defaultOption = (menu) => [...menu.options].find((option) => option.defaultSelected) ?? menu.options[0];

// A field's state is whether it is ticked, or else its value.
export const stateOf = (field) => (isTick(field) ? field.checked : field.value);
export const defaultOf = (field) => (isTick(field) ? field.defaultChecked : field.options ? (defaultOption(field)?.value ?? "") : field.defaultValue);
export const isEdited = (field) => stateOf(field) !== defaultOf(field);
export const offers = (field, state) => !field.options || [...field.options].some((option) => option.value === state);

export function setState(field, state) {
  // Setting the same text again would move the cursor.
  if (stateOf(field) !== state) field[isTick(field) ? "checked" : "value"] = state;
}

// Return whether sending the field would change anything. An edit may not, such as an empty line in a list.
export function changesSomething(field) {
  if (isTick(field) || !isEdited(field)) return isEdited(field);
  const read = (value) => JSON.stringify(readerOf(field)({ value }));
  return read(field.value) !== read(field.dataset.current ?? defaultOf(field));
}

// Return the field's label without its hint.
export function labelOf(field) {
  const label = field.labels?.[0]?.cloneNode(true);
  for (const extra of label ? all("small, select, textarea", label) : []) extra.remove();
  return label?.textContent.trim() || field.getAttribute("aria-label") || nameOf(field);
}

export const describeDefault = (field) => (field.options ? defaultOption(field)?.text : field.defaultValue || field.placeholder) || "none";

// Return typed text as it is, and any other value with its label.
export function describeState(field) {
  if (field.hidden) return "";
  if (isTick(field)) return `${labelOf(field)}: ${field.checked ? "yes" : "no"}`;
  if (field.options) return `${labelOf(field)}: ${field.selectedOptions[0]?.text}`;
  return field.type === "number" ? `${labelOf(field)}: ${field.value}` : field.value;
}

export function openFoldsAround(field) {
  for (let fold = field.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

export function valuesOf(form) {
  const values = {};
  for (const field of form.elements) {
    if (!field.name || field.matches(":disabled") || field.type === "submit" || (field.type === "radio" && !field.checked)) continue;
    if (field.dataset.ifChanged !== undefined && !isEdited(field)) continue;
    const path = nameOf(field).split(".");
    const key = path.pop();
    const value = readerOf(field)(field, path.reduce((at, step) => at?.[step], values)?.[key]);
    if (value !== undefined) path.reduce((at, step) => (at[step] ??= {}), values)[key] = value;
  }
  return values;
}
