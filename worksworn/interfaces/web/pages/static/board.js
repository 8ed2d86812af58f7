// The board page: batch actions on the selected cards.
import { sendAction } from "./api.js";
import { all, counted, on, onRender, toast } from "./dom.js";
import { confirmedWithoutEdits } from "./edits.js";
import { confirmDetails, confirmed, requireSameReview, submitHandlers } from "./forms.js";
import { refresh } from "./live.js";

const BATCH = {
  approve: ["approve_task", "Approved", "Each task is approved at the commit shown on its card. This cannot be undone. Nothing is landed yet."],
  reject: ["reject_task", "Rejected", "Each task starts another round with your comment, and its current evidence no longer counts."],
  archive: ["archive_task", "Archived", "The tasks leave the board and become permanently read-only. You will no longer be able to land their work from here."],
};

const selectedFor = (verb) => all("input[data-verbs]:checked").filter((box) => box.dataset.verbs.split(" ").includes(verb));

function updateBatchButtons() {
  for (const button of all("#batch [data-verb]")) {
    const count = selectedFor(button.dataset.verb).length;
    button.disabled = !count;
    button.querySelector("span").textContent = count;
  }
}

onRender(updateBatchButtons);
on("change", "input[data-verbs]", updateBatchButtons);
on("click", "[data-select-all]", (button) => {
  const boxes = all("input[data-verbs]", button.closest("section"));
  const every = boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = !every;
  updateBatchButtons();
});

submitHandlers.batch = async ({ comment }, form, { verb }) => {
  const [type, pastTense, consequence] = BATCH[verb];
  if (verb === "reject" && !comment?.trim()) throw new Error("Write a comment for the tasks that you reject.");
  const cards = selectedFor(verb).map((box) => ({ box, task_id: box.value, ...box.dataset }));
  const label = verb[0].toUpperCase() + verb.slice(1);
  const names = cards.map(({ title, commit }) => `• ${title}${commit ? ` (${commit.slice(0, 8)})` : ""}`).join("\n");
  const flags = verb === "approve" ? cards.flatMap(({ box }) => confirmDetails(box.closest(".card"))) : [];
  if (!(await confirmed(`${label} ${counted(cards.length, "task")}?`, `${consequence}\n\n${names}`, label, flags))) return false;
  if (verb === "approve") {
    if (!(await confirmedWithoutEdits(label, cards))) return false;
    await refresh();
    for (const { box, review } of cards) requireSameReview(box.id, review);
  }
  const failures = [];
  for (const { box, task_id, title, commit } of cards) {
    const more = { approve: { commit }, reject: { comment } }[verb];
    await sendAction({ type, task_id, ...more }).then(
      () => (box.checked = false),
      (error) => failures.push(`${title}: ${error.message}`),
    );
  }
  const summary = `${pastTense} ${counted(cards.length - failures.length, "task")}.`;
  if (failures.length) throw new Error(`${summary} ${failures.length} failed:\n${failures.join("\n")}`);
  toast(summary);
  // Returning false keeps the form's comment, which only a rejection uses.
  return verb === "reject";
};
