// Fills the new task form from a template, and saves it as one.
//
// A template sets every field that the user has not, and so also resets what an earlier template set. The form's
// hidden field `template` names the template in use and the user's own fields, which makes them part of the draft.
import { call } from "./api.js";
import { all, fill, on, onRender } from "./dom.js";
import { defaultOf, editableFields, isEdited, isTick, labelOf, offers, openFoldsAround, setState, valuesOf } from "./fields.js";
import { confirmed, submitHandlers } from "./forms.js";
import { replaceTemplate } from "./settings.js";

const NOT_IN_TEMPLATES = ["issue", "parents", "template"];
const templateFields = (form) => editableFields(form).filter((field) => !NOT_IN_TEMPLATES.includes(field.name));
const isBlank = (field) => !isTick(field) && !field.options && !field.value.trim();
const useOf = (form) => JSON.parse(form.elements.template.value || '{"own": []}');
const setUse = (form, use) => fill(form.elements.template, JSON.stringify(use));

// Return the names of the fields that the user has set. A title from the page's address counts as one.
function ownNames(form) {
  const { name, own } = useOf(form);
  const isOwn = (field) => own.includes(field.name) || (name === undefined && (isEdited(field) || field.name === "title"));
  return [...new Set(templateFields(form).filter((field) => isOwn(field) && !isBlank(field)).map((field) => field.name))];
}

// Return the state that a template gives a field, or undefined if it gives none.
function stateIn(template, field) {
  const value = field.name.split(".").reduce((at, step) => at?.[step], template) ?? "";
  if (value.length === 0) return undefined;
  if (field.type === "radio") return field.value === value;
  if (field.type === "checkbox") return field.dataset.as === "flag" ? value : field.value === String(value);
  return Array.isArray(value) ? value.map((line) => line.replace(/\s+/g, " ")).join("\n") : String(value);
}

// Apply the template, and return a sentence for each way in which the form now differs from it.
function apply(form, template) {
  const [own, { agent }] = [ownNames(form), form.elements];
  const isAgentMissing = template.agent && !offers(agent, template.agent);
  const hasOtherAgent = template.agent && own.includes("agent") && agent.value !== template.agent;
  if (isAgentMissing || hasOtherAgent) template = { ...template, model: null };
  const kept = new Set();
  for (const field of templateFields(form)) {
    const state = stateIn(template, field);
    if (!own.includes(field.name)) {
      setState(field, state !== undefined && offers(field, state) ? state : defaultOf(field));
      if (isEdited(field)) openFoldsAround(field);
    } else if (state !== undefined && state !== (isTick(field) ? field.checked : field.value)) {
      kept.add(field.type === "radio" ? field.closest("fieldset").querySelector("legend").firstChild.data.trim() : labelOf(field));
    }
  }
  setUse(form, { name: template.name, own });
  form.dispatchEvent(new Event("restored", { bubbles: true }));
  return [
    kept.size && `Kept as you set them: ${[...kept].join(", ")}.`,
    isAgentMissing && `The template's agent, ${template.agent}, is not configured here.`,
  ].filter(Boolean);
}

function showUse() {
  for (const button of all("[data-template]")) {
    button.setAttribute("aria-current", JSON.parse(button.dataset.template).name === useOf(button.form).name);
  }
}

on("click", "[data-template]", ({ form, dataset }) => {
  const notes = apply(form, JSON.parse(dataset.template));
  document.getElementById("template-note").textContent = notes.join(" ");
  form.elements.title.focus();
});

// Until a template is used, an edit shows by its value. Only the folder is often set to what it was, with Browse.
on("input", "#new [name]", ({ form, name }) => {
  const use = useOf(form);
  if (NOT_IN_TEMPLATES.includes(name) || use.own.includes(name)) return;
  const isSameFolder = name === "workspace" && !isEdited(form.elements.workspace);
  if (use.name !== undefined || isSameFolder) setUse(form, { ...use, own: [...use.own, name] });
});

on("restored", "#new", () => {
  document.getElementById("template-note").textContent = "";
  showUse();
});
onRender(showUse);

on("click", "[data-save-template]", ({ form }) => {
  const invalid = templateFields(form).find((field) => !field.validity.valid && !field.validity.valueMissing);
  if (invalid) invalid.reportValidity();
  else document.getElementById("save-template").showModal();
});

// A field that is still as the form began is left out, so that the template follows the defaults of where it is used.
function filledValues(form) {
  const own = ownNames(form);
  const filled = templateFields(form).filter((field) => isEdited(field) || own.includes(field.name));
  const keys = filled.map((field) => field.name.split(".")[0]);
  const values = { ...valuesOf(form), workspace: form.elements.workspace.value.trim() || undefined };
  return Object.fromEntries(keys.map((key) => [key, values[key]]));
}

submitHandlers.save_as_template = async (values, dialogForm) => {
  const name = values.name.trim();
  const template = { ...filledValues(document.getElementById("new")), name };
  const { templates } = await call("GET", "/api/templates");
  const consequence = "A template of that name exists. Its contents are lost if you replace it.";
  if (templates.some((other) => other.name === name) && !(await confirmed(`Replace “${name}”?`, consequence, "Replace"))) return false;
  await replaceTemplate({ savedName: JSON.stringify(name) }, template);
  dialogForm.closest("dialog").close();
};

on("click", "#save-template [data-close]", (button) => button.closest("dialog").close());
