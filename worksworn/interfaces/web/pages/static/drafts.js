// Saves the text typed into a form marked data-draft until the form is submitted. A draft survives a reload and a
// switch to another tab of the task. If a live update removes the form, a toast shows the text.
import { all, on, onRender, toast } from "./dom.js";

const DRAFT_FIELDS = "form[data-draft] :is(textarea, input[type=text], input[type=number])";
const keyOf = (field) => `draft/${field.form.dataset.draft}/${field.name}`;
const isEdited = (field) => field.value !== field.defaultValue;
let editedBeforeUpdate = [];

export const draftText = (form) => all(DRAFT_FIELDS, form).filter(isEdited).map((field) => field.value).join("\n\n");

export const hasDraft = (field) => sessionStorage.getItem(keyOf(field)) !== null;

export function clearDrafts(form) {
  for (const field of all(DRAFT_FIELDS, form)) sessionStorage.removeItem(keyOf(field));
  form.reset();
}

on("input", DRAFT_FIELDS, (field) => {
  if (isEdited(field)) sessionStorage.setItem(keyOf(field), field.value);
  else sessionStorage.removeItem(keyOf(field));
});

document.addEventListener("rendering", () => {
  const isNotSubmitting = (field) => !field.form.hasAttribute("aria-busy");
  editedBeforeUpdate = all(DRAFT_FIELDS).filter(isEdited).filter(isNotSubmitting).map((field) => [keyOf(field), field.value]);
});

onRender(() => {
  const fields = all(DRAFT_FIELDS);
  for (const field of fields) {
    const draft = sessionStorage.getItem(keyOf(field));
    if (draft !== null && draft !== field.value) field.value = draft;
  }
  const present = new Set(fields.map(keyOf));
  const detail = editedBeforeUpdate.filter(([key]) => !present.has(key)).map(([, text]) => text).join("\n\n");
  if (detail) toast("The page was updated, and the form that you were filling in no longer applies. You had typed:", { persistent: true, detail });
});
