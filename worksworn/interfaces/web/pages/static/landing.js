// The Landing panel. Its style and its edited message are kept across a task's tabs, until a landing is queued.
import { sendAction } from "./api.js";
import { fill, on, onRender } from "./dom.js";
import { clearDrafts, hasDraft } from "./drafts.js";
import { confirmedWithoutEdits } from "./edits.js";
import { valuesOf } from "./fields.js";
import { confirmedDespiteChanges, submitHandlers } from "./forms.js";
import { refresh } from "./live.js";

const landingForm = () => document.getElementById("landing-form");
const STYLES = { squash: "one commit", merge: "a merge commit" };

function render() {
  const form = landingForm();
  if (!form) return;
  const { message } = form.elements;
  // A proposed message can depend on the style. As the field's default, it does not count as an edit.
  const proposed = form.querySelector("[name=style]:checked").dataset.message;
  if (message.defaultValue !== proposed) message.defaultValue = proposed;
  if (!hasDraft(message) && message.value !== proposed) message.value = proposed;
  message.setCustomValidity(message.value.trim() ? "" : "Write a commit message.");
  document.getElementById("undo-message").hidden = message.value === proposed;
}

onRender(render);
on("restored", "#landing-form", render);
on("input", "#landing-form", render);
on("click", "#undo-message", ({ form }) => {
  fill(form.elements.message, form.elements.message.defaultValue);
  form.elements.message.focus();
});

// What the panel held when the user asked to land. A live update can change it while a confirmation is open.
let shown;

// Put the panel's style and subject in the last paragraph of the dialog, before forms.js reads that.
function prepare(event) {
  const asker = event.submitter?.matches("[data-land]") ? event.submitter : event.target;
  if (!asker.matches("[data-land], [data-action=land]")) return;
  const form = landingForm();
  shown = form && { values: valuesOf(form), proposal: form.dataset.proposal };
  if (!form) return;
  if (!form.reportValidity()) {
    event.preventDefault();
    return event.stopPropagation();
  }
  const consequence = asker.getAttribute("data-confirm")?.split("\n\n").slice(0, -1).join("\n\n");
  const [subject] = form.elements.message.value.trim().split("\n");
  if (consequence) asker.setAttribute("data-confirm", `${consequence}\n\nIt lands as ${STYLES[form.elements.style.value]}:\n${subject}`);
}

document.addEventListener("submit", prepare, { capture: true });

// Return whether to go on. The user may have written the message for an earlier review.
export const confirmedMessage = () => !landingForm() || confirmedDespiteChanges(landingForm(), "Land");

export async function land(values) {
  // While it is busy, the form may leave the page without a notice about its text.
  const form = landingForm();
  form?.setAttribute("aria-busy", "true");
  try {
    const result = await sendAction({ type: "land_task", ...shown?.values, ...values });
    if (form) clearDrafts(form);
    return result;
  } finally {
    form?.removeAttribute("aria-busy");
  }
}

submitHandlers.land = async (values, form) => {
  if (form !== landingForm() && !(await confirmedMessage())) return false;
  if (!(await confirmedWithoutEdits("Land", [values]))) return false;
  await refresh();
  // A failed landing from another window changes the message, but not the task's fingerprint.
  const now = landingForm()?.dataset.proposal;
  if (shown && now && now !== shown.proposal) throw new Error("The branch or the commit message has changed, so nothing was done. Read it again.");
  return land(values);
};
