// Turns form submissions into API requests, as described by data- attributes. A submit button's attributes override
// its form's.
//
// On a form or a button:
//   data-action      an action's type, or the name of a function in submitHandlers
//   data-confirm     the text of a confirmation dialog to show before sending; data-question is its heading,
//                    and the dialog also shows a copy of what is in the form's hidden data-confirm-details element
//   data-success     the toast to show afterwards
//   data-redirect    the URL to open afterwards; {task_id} is replaced with the response's task id
// On a form:
//   data-edits       the name of the stored thing that it edits; such a form is not sent unless it changes something
// fields.js describes the attributes of a field, and drafts.js those of a form that keeps a draft.
import { sendAction } from "./api.js";
import { all, codeSpans, make, on, toast } from "./dom.js";
import { acceptDraftWarnings, clearDrafts, draftText, draftWarnings, rebaseDrafts, showDraftState, unsavedEditsOf } from "./drafts.js";
import { changesSomething, editableFields, valuesOf } from "./fields.js";
import { refresh } from "./live.js";
import "./validation.js";

// Each is called with the form's values, the form and its data- attributes. If it returns false, the form stays as is.
export const submitHandlers = {};

// The actions after which an edit of the task's contract, plan or limits would come too late.
const STARTS = ["confirm_permission", "start_decompose", "start_implementation", "close_plan", "retry_blocked"];

// Return copies of the nodes that a confirmation shows for a form or a card.
export const confirmDetails = (within) => all("[data-confirm-details] > *", within).map((node) => node.cloneNode(true));

export function confirmed(question, consequence, label, details = []) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent = consequence;
  dialog.querySelector("#confirm-details").replaceChildren(...details);
  dialog.querySelector("#confirm-details").hidden = !details.length;
  dialog.querySelector("[value=yes]").textContent = label;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// Return whether to go on: true unless the form's draft is out of date and the user wants to look at it again.
export async function confirmedDespiteChanges(form, label) {
  const warnings = draftWarnings(form);
  if (!warnings.length) return true;
  const question = "The page has changed since you began";
  if (!(await confirmed(question, warnings.join(" "), `${label} anyway`, [make("pre", { className: "whole" }, draftText(form))]))) return false;
  acceptDraftWarnings(form);
  return true;
}

function confirmedWithoutDrafts(form, label, taskId) {
  const edits = unsavedEditsOf(taskId, form);
  const details = edits.flatMap(({ subject, address, text }) => [
    make("p", {}, "Your changes to ", make("a", { href: address }, subject)),
    make("pre", { className: "whole", hidden: !text }, text),
  ]);
  const consequence = "These changes are not saved, so the task goes on without them. To include them, go back and save them.";
  return !edits.length || confirmed(`${label} without your unsaved changes?`, consequence, `${label} without them`, details);
}

function showError(form, { message, link, isUnanswered }) {
  if (!form.isConnected || form.classList.contains("inline")) return toast(message, { persistent: true, detail: draftText(form) });
  const note = make("p", { className: isUnanswered ? "refusal unanswered" : "refusal", role: "alert" }, ...codeSpans(message));
  if (link) note.append(" ", make("a", { href: link.href }, link.text));
  note.dataset.clientOnly = "";
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

async function mayBeSent(form, label, values, options) {
  // A button with its own action, such as Delete, does not send the edits.
  if (options.action === form.dataset.action) {
    if (options.edits && !editableFields(form).some(changesSomething)) {
      showError(form, { message: "You have changed nothing, so there is nothing to save." });
      return false;
    }
    if (!(await confirmedDespiteChanges(form, label))) return false;
  }
  if (STARTS.includes(options.action) && !(await confirmedWithoutDrafts(form, label, values.task_id))) return false;
  return !options.confirm || confirmed(options.question, options.confirm, label, options.details);
}

const editedWhileSending = new WeakSet();
on("input", "form[aria-busy]", (form) => editedWhileSending.add(form));

async function send(form, values, options) {
  editedWhileSending.delete(form);
  const handler = submitHandlers[options.action] ?? (() => sendAction({ type: options.action, ...values }, form));
  const result = await handler(values, form, options);
  if (result === false) return;
  const isFinished = options.redirect || !editedWhileSending.has(form);
  if (isFinished) clearDrafts(form);
  if (options.redirect) return location.assign(options.redirect.replace("{task_id}", result.task_id));
  if (isFinished) form.closest("details[data-auto-close]")?.removeAttribute("open");
  await refresh();
  if (values.seen) rebaseDrafts(values.seen);
  if (options.success) toast(options.success);
}

// Read the form before any dialog opens, so that a live update cannot change what is shown or sent.
on("submit", "form[data-action]", async (form, event) => {
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  const button = event.submitter;
  const options = { ...form.dataset, ...button?.dataset, details: confirmDetails(form) };
  const values = valuesOf(form);
  for (const note of all(".refusal[data-client-only]", form)) note.remove();
  if (!(await mayBeSent(form, button?.textContent.trim() ?? "Send", values, options))) return showDraftState(form);
  form.setAttribute("aria-busy", "true");
  button?.setAttribute("aria-disabled", "true");
  try {
    await send(form, values, options);
  } catch (error) {
    // Refusals are plain Errors. Any other kind is a fault of the page.
    if (error.constructor !== Error) reportError(error);
    await refresh();
    showError(form, error);
  } finally {
    form.removeAttribute("aria-busy");
    button?.removeAttribute("aria-disabled");
    showDraftState(form);
  }
});

on("keydown", "form[data-action] textarea", (field, event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field.form.requestSubmit(field.form.querySelector("button:not([type=button])"));
  }
});

submitHandlers.decide = (values, form, { allow }) =>
  sendAction({ type: "decide_approval", ...values, allow: allow !== "no", for_task: allow === "task" });

submitHandlers.change_subtask = ({ task_id, seen, ...edit }, form) => sendAction({ type: "edit_subtasks", task_id, seen, change: [edit] }, form);

submitHandlers.add_subtask = ({ task_id, seen, ...step }, form) => sendAction({ type: "edit_subtasks", task_id, seen, add: [step] }, form);
