// Shows why a form cannot be sent. The browser's own bubble shows nothing for a field inside a closed fold.
// A field's data-invalid replaces the browser's message.
import { all, make, on } from "./dom.js";
import { labelOf, openFoldsAround } from "./fields.js";

function explain(field) {
  const note = make("p", { className: "refusal invalid", role: "alert" }, `${labelOf(field)}: ${field.dataset.invalid ?? field.validationMessage}`);
  note.dataset.clientOnly = "";
  (field.closest(".pair, form > .row") ?? field.closest(".field, label") ?? field).after(note);
  field.focus({ preventScroll: true });
  field.scrollIntoView({ block: "center" });
}

function clearNotes(form) {
  for (const note of all(".refusal.invalid", form)) note.remove();
}

// Each invalid field gets this event, which does not bubble.
document.addEventListener(
  "invalid",
  (event) => {
    const field = event.target;
    event.preventDefault();
    openFoldsAround(field);
    if (field !== field.form.querySelector(":is(input, textarea, select):invalid")) return;
    clearNotes(field.form);
    explain(field);
  },
  { capture: true },
);

on("input", "form", clearNotes);
