// Keeps one draft for each form marked data-draft, until the form is sent or the draft is discarded. A draft survives
// a reload and a visit to other pages. A field shows the draft's state, or else the one that the server rendered.
//
// On a form:
//   data-draft  the draft's key
//   data-basis  a digest of what the form is about, if that is not its hidden field `seen`
//   data-edits  the name of the stored thing that the form edits, such as "the contract"
// A form gets a bubbling "restored" event when a discard or its undoing has set its fields.
//
// A draft has:
//   edits    for each edited field, its state and a description of that
//   basis    the form's basis when the draft was begun
//   request  the id that it was sent with, and the actions that got no answer
//   subject, taskId, address  what it edits, and the page that has its form
//   isGone   whether the user has been told that its form has left that page
import { all, on, toast } from "./dom.js";
import { markDraft } from "./draft_marks.js";
import { nameOf } from "./field_names.js";
import { defaultOf, describeState, editableFields, isEdited, isTick, offers, openFoldsAround, setState, stateOf } from "./fields.js";
import { tabStorage } from "./storage.js";

const FORMS = "form[data-draft]";
const PREFIX = "form-draft/";
const keyOf = (form) => PREFIX + form.dataset.draft;
const slotOf = (field) => JSON.stringify([nameOf(field), isTick(field) ? field.value : null]);
const hiddenValue = (form, name) => JSON.parse(form.querySelector(`[type=hidden][name=${name}]`)?.value ?? "null");
const basisOf = (form) => form.dataset.basis ?? hiddenValue(form, "seen");
const address = () => location.pathname + location.search;
const textOf = (edits) => Object.values(edits).map((edit) => edit.text).filter(Boolean).join("\n\n");
const storedDrafts = () => tabStorage.keys().filter((key) => key.startsWith(PREFIX)).map((key) => [key, tabStorage.get(key)]).filter(([, draft]) => draft?.edits);

function draftOf(form) {
  const draft = form.matches(FORMS) ? tabStorage.get(keyOf(form)) : null;
  return draft?.edits ? draft : null;
}

// Return the edits that the form cannot show, because their tick box, field or menu entry is gone.
function unplacedEdits(form, draft) {
  const fields = new Map(editableFields(form).map((field) => [slotOf(field), field]));
  const isUnplaced = ([slot, { state }]) => (fields.has(slot) ? !offers(fields.get(slot), state) : Boolean(state));
  return Object.fromEntries(Object.entries(draft?.edits ?? {}).filter(isUnplaced));
}

// Return a sentence for each reason why the draft may not mean what it did when it was written.
export function draftWarnings(form) {
  const draft = draftOf(form);
  if (!draft) return [];
  const unplaced = Object.values(unplacedEdits(form, draft)).map((edit) => `“${edit.text}”`);
  // An unanswered request may itself be the change. If it was not, the server refuses its retry as stale.
  const isOutdated = !draft.request && draft.basis !== basisOf(form);
  return [
    isOutdated && `You began this before ${form.dataset.basis && form.dataset.edits ? form.dataset.edits : "the task"} changed. Check that it still applies.`,
    unplaced.length && `The form no longer offers ${unplaced.join(" or ")}, so that is left out.`,
  ].filter(Boolean);
}

const discarded = new WeakMap();

export function showDraftState(form) {
  if (!form.matches(FORMS)) return;
  const draft = draftOf(form);
  // A form's own request changes the page before it is answered, which is no reason for a warning.
  const isSending = form.hasAttribute("aria-busy");
  const notices = [
    draft?.request && "This was sent, but no answer came. You can safely send it again: it will not be applied twice.",
    ...draftWarnings(form),
    !tabStorage.survivesReload(keyOf(form)) && "The browser cannot store this, so it is lost if you leave the page.",
  ];
  const isExplained = isSending || form.querySelector(".refusal.unanswered");
  markDraft(form, draft ? "unsaved" : discarded.has(form) ? "discarded" : null, isExplained ? [] : notices.filter(Boolean));
}

// Store the form's edits, with these changes to the rest of its draft.
function save(form, changes = {}) {
  const earlier = draftOf(form);
  const fields = editableFields(form);
  const unplaced = unplacedEdits(form, earlier);
  const edits = { ...unplaced };
  for (const field of fields) {
    const [slot, state] = [slotOf(field), stateOf(field)];
    // An edit stays one even if this address renders it as the default, since the form's next address may not.
    if (!isEdited(field) && earlier?.edits[slot]?.state !== state) continue;
    edits[slot] = { state, text: field.type === "radio" && !state ? "" : describeState(field) };
  }
  const about = { subject: form.dataset.edits, taskId: hiddenValue(form, "task_id"), address: address(), isGone: !form.isConnected };
  const draft = { basis: basisOf(form), ...earlier, edits, ...about, ...changes };
  // Once a form shows the stored values, an unanswered request to store them no longer matters.
  const isWaiting = draft.request && (!form.dataset.edits || changes.request);
  if (fields.some(isEdited) || Object.keys(unplaced).length || isWaiting) tabStorage.set(keyOf(form), draft);
  else tabStorage.remove(keyOf(form));
  showDraftState(form);
}

function restore(form) {
  const edits = draftOf(form)?.edits ?? {};
  const fields = editableFields(form);
  const editOf = (field) => (offers(field, edits[slotOf(field)]?.state) ? edits[slotOf(field)] : undefined);
  // The edits go last, because ticking a radio button unticks the others.
  for (const field of fields) if (!editOf(field)) setState(field, defaultOf(field));
  for (const field of fields) if (editOf(field)) setState(field, editOf(field).state);
}

function replaceDraft(form, draft) {
  if (draft) tabStorage.set(keyOf(form), draft);
  else tabStorage.remove(keyOf(form));
  restore(form);
  form.dispatchEvent(new Event("restored", { bubbles: true }));
  showDraftState(form);
}

export const hasDraft = (field) => slotOf(field) in (draftOf(field.form)?.edits ?? {});
export const draftText = (form) => textOf(draftOf(form)?.edits ?? {});
export const clearDrafts = (form) => (form.matches(FORMS) ? replaceDraft(form, null) : form.reset());
export const draftRequest = (form) => draftOf(form)?.request;
export const setDraftRequest = (form, request) => save(form, { request });

// Record that the user has read the draft's warnings, and wants it as the form now shows it.
export function acceptDraftWarnings(form) {
  const draft = draftOf(form);
  if (!draft) return;
  tabStorage.set(keyOf(form), { ...draft, edits: {}, basis: basisOf(form) });
  save(form);
}

// The user needs no warning about a change that they have just made beside a draft. Call this once the page shows it.
export function rebaseDrafts(basis) {
  for (const form of all(`${FORMS}[data-edits]`)) if (draftOf(form)?.basis === basis) save(form, { basis: basisOf(form) });
}

// Return the unsaved edits of a task's contract, plan and limits on any page, other than those of this form.
export function unsavedEditsOf(taskId, form) {
  const isEdit = ([key, draft]) => draft.subject && draft.taskId === taskId && !draft.isGone && key !== keyOf(form);
  return storedDrafts().filter(isEdit).map(([, { subject, address, edits }]) => ({ subject, address, text: textOf(edits) }));
}

for (const type of ["input", "change"]) {
  on(type, `${FORMS} [name]`, ({ form }) => {
    discarded.delete(form);
    save(form);
  });
}

on("click", `${FORMS} [data-discard]`, ({ form }) => {
  const [draft, undone] = [draftOf(form), discarded.get(form)];
  if (draft) discarded.set(form, draft);
  else discarded.delete(form);
  for (const note of all(".refusal[data-client-only]", form)) note.remove();
  replaceDraft(form, draft ? null : undone);
});

const known = new WeakSet();
let sending = new Set();

// Show the text of each draft whose form has left this page. The draft is kept, in case the form returns.
function reportGoneForms() {
  const present = new Set(all(FORMS).map(keyOf));
  const gone = storedDrafts().filter(([key, draft]) => draft.address === address() && !draft.isGone && !present.has(key));
  for (const [key, draft] of gone) tabStorage.set(key, { ...draft, isGone: true });
  const detail = gone.filter(([key]) => !sending.has(key)).map(([, draft]) => textOf(draft.edits)).filter(Boolean).join("\n\n");
  if (detail) toast("The page was updated, and the form that you were filling in no longer applies. You had typed:", { persistent: true, detail });
}

function showDrafts({ isLoading = false } = {}) {
  for (const form of all(FORMS)) {
    // Without a draft, keep whatever was typed before this script had loaded.
    if (!isLoading || draftOf(form)) restore(form);
    if (!known.has(form)) editableFields(form).filter(isEdited).forEach(openFoldsAround);
    known.add(form);
    save(form);
  }
  reportGoneForms();
}

document.addEventListener("rendering", () => (sending = new Set(all(`${FORMS}[aria-busy]`).map(keyOf))));
document.addEventListener("rendered", () => showDrafts());
// Going back shows the fields as they were left, but their draft may have been sent or changed on another page.
addEventListener("pageshow", ({ persisted }) => {
  const isReturning = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (isReturning) for (const form of all(FORMS)) replaceDraft(form, draftOf(form));
});
showDrafts({ isLoading: performance.getEntriesByType("navigation")[0]?.type !== "back_forward" });
