// Shows that a form has a draft: a badge and a Discard button beside its own buttons, and any notices above them.
// A form marked data-in-force also shows the value in force under each edited field.
import { all, make } from "./dom.js";
import { describeDefault, editableFields, isEdited, isTick } from "./fields.js";

const STATES = { unsaved: ["Unsaved", "attention", "Discard"], discarded: ["Discarded", "idle", "Undo"] };

// Return the element with this class, which is made and placed if it is missing. If it is not wanted, remove it.
function part(within, tag, className, isWanted, place) {
  let element = within.querySelector(`.${className}`);
  if (!isWanted) return element?.remove();
  if (element) return element;
  element = make(tag, { className });
  element.dataset.clientOnly = "";
  place(element);
  return element;
}

// A screen reader may announce text that is set again, even if it is the same.
function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

function fillMark(mark, [text, tone, action]) {
  if (!mark.firstChild) {
    mark.append(make("span", { role: "status" }), make("button", { type: "button", className: "quiet" }));
    mark.lastChild.dataset.discard = "";
  }
  mark.firstChild.className = `badge ${tone}`;
  setText(mark.firstChild, text);
  setText(mark.lastChild, action);
}

export function markDraft(form, state, notices) {
  const row = all(":scope > div.row", form).at(-1) ?? form;
  // The form's own buttons must not move when the mark appears.
  const mark = part(form, "span", "draft-mark", state, (element) => row.insertBefore(element, row.querySelector(row === form ? ":scope > button" : ":scope > button.push")));
  if (mark) fillMark(mark, STATES[state]);
  const notice = part(form, "p", "draft-notice", notices.length, (element) => (row.matches(".dock") || row === form ? row.prepend(element) : row.before(element)));
  if (notice) notice.role = "status";
  setText(notice, notices.join(" "));

  for (const field of editableFields(form)) {
    const isUnsaved = state === "unsaved" && isEdited(field);
    field.toggleAttribute("data-unsaved", isUnsaved);
    const label = "inForce" in form.dataset && !isTick(field) && field.closest(".field");
    if (label) setText(part(label, "small", "in-force", isUnsaved, (element) => label.append(element)), `In force: ${describeDefault(field)}`);
  }
}
