// The Landing panel. Its style and its edited message are kept across a task's tabs, until a landing is queued.
import { sendAction } from "./api.js";
import { fill, on, onRender } from "./dom.js";
import { clearDrafts, hasDraft } from "./drafts.js";
import { confirmedWithoutEdits } from "./edits.js";
import { submitHandlers, valuesOf } from "./forms.js";
import { refresh } from "./live.js";

const landingForm = () => document.getElementById("landing-form");
const styleKey = (form) => `style/${form.dataset.draft}`;
const STYLES = { squash: "one commit", merge: "a merge commit" };

function render() {
  const form = landingForm();
  if (!form) return;
  const { message, style } = form.elements;
  style.value = sessionStorage.getItem(styleKey(form)) ?? form.querySelector("[name=style][checked]").value;
  // A proposed message can depend on the style. As the field's default, it does not count as an edit.
  const proposed = form.querySelector("[name=style]:checked").dataset.message;
  if (message.defaultValue !== proposed) message.defaultValue = proposed;
  if (!hasDraft(message) && message.value !== proposed) message.value = proposed;
  message.setCustomValidity(message.value.trim() ? "" : "Write a commit message.");
  document.getElementById("undo-message").hidden = message.value === proposed;
}

onRender(render);
on("restored", "#landing-form", render);
on("input", "#landing-form textarea", render);
on("change", "#landing-form [name=style]", (radio) => {
  sessionStorage.setItem(styleKey(radio.form), radio.value);
  render();
});
on("click", "#undo-message", ({ form }) => {
  fill(form.elements.message, form.elements.message.defaultValue);
  form.elements.message.focus();
});

// What the panel held when the user asked to land. A live update can change it while a confirmation is open.
let shown;

function remember() {
  const form = landingForm();
  shown = form && { values: valuesOf(form), review: form.dataset.review };
}

on("click", "[data-land]", (button, event) => {
  const form = landingForm();
  remember();
  if (!form) return;
  if (!form.reportValidity()) return event.preventDefault();
  const [consequence] = button.dataset.confirm.split("\n\n");
  const [subject] = form.elements.message.value.trim().split("\n");
  button.dataset.confirm = `${consequence}\n\nIt lands as ${STYLES[form.elements.style.value]}:\n${subject}`;
});
on("submit", "form[data-action=land]", remember);

// Call this after a refresh. A recheck or another window can change the message of the same commit.
export function requireSameLanding() {
  const now = landingForm()?.dataset.review ?? shown?.review;
  if (shown && now !== shown.review) throw new Error("The commit or its message has changed, so nothing was done. Read it again.");
}

export async function land(values) {
  // While it is busy, the form may leave the page without a notice about its text.
  const form = landingForm();
  form?.setAttribute("aria-busy", "true");
  try {
    const result = await sendAction({ type: "land_task", ...shown?.values, ...values });
    if (form) {
      sessionStorage.removeItem(styleKey(form));
      clearDrafts(form);
    }
    return result;
  } finally {
    form?.removeAttribute("aria-busy");
  }
}

submitHandlers.land = async (values) => {
  if (!(await confirmedWithoutEdits("Land", [values]))) return false;
  await refresh();
  requireSameLanding();
  return land(values);
};

// The inbox's button, which has no panel.
submitHandlers.land_task = async (values) => (await confirmedWithoutEdits("Land", [values])) && sendAction({ type: "land_task", ...values });
