// The board's Select mode, and the actions on the selected cards.
//
// A checkbox's id names its task, the task's fingerprint and what can be done with it. The selection is a set of those
// ids, so it survives Back and a reload, and a tick never passes to another task or to a review that the user has not seen.
import { sendAction } from "./api.js";
import { all, counted, on, onRender, toast } from "./dom.js";
import { confirmedWithoutEdits } from "./edits.js";
import { confirmDetails, confirmed, submitHandlers } from "./forms.js";
import { discardComments, rejectionText, unsentComments } from "./review.js";
import { tabStorage } from "./storage.js";

const BOXES = "input[data-verbs]";
const BATCH = {
  approve: ["approve_task", "Approved", "Each task is approved at the commit shown on its card. This cannot be undone. Nothing is landed yet."],
  reject: ["reject_task", "Rejected", "The agents get your comment, and each task's current evidence no longer counts."],
  archive: ["archive_task", "Archived", "The tasks leave the board and become permanently read-only. You will no longer be able to land their work from here."],
};

// For each selected task: the id of the checkbox that was ticked.
const selection = new Map(tabStorage.get("selection"));

const selectedCards = () => all(`${BOXES}:checked`).map((box) => ({ box, task_id: box.value, ...box.dataset }));
const allows = (card, verb) => card.verbs.split(" ").includes(verb);

function showSelection() {
  tabStorage.set("selection", [...selection]);
  for (const box of all(BOXES)) box.checked = selection.get(box.value) === box.id;
  for (const button of all("#batch [data-verb]")) {
    const count = selectedCards().filter((card) => allows(card, button.dataset.verb)).length;
    button.disabled = !count;
    button.querySelector("span").textContent = count;
  }
}

function select(boxes, isSelected) {
  for (const box of boxes) {
    if (isSelected) selection.set(box.value, box.id);
    else selection.delete(box.value);
  }
  showSelection();
}

onRender(() => {
  if (!document.querySelector("form[data-filter]")) return;
  const batch = document.getElementById("batch");
  if (!batch) selection.clear();
  for (const [task, id] of selection) {
    // A card that a filter hides stays selected.
    const link = document.getElementById(`open-${task}`);
    if (!link || document.getElementById(id)) continue;
    selection.delete(task);
    if (!batch.hasAttribute("aria-busy")) toast(`“${link.textContent}” has changed, so it is no longer selected.`);
  }
  showSelection();
});

on("change", BOXES, (box) => select([box], box.checked));
on("click", "[data-select-all]", (button) => {
  const boxes = all(BOXES, button.closest("section"));
  select(boxes, !boxes.every((box) => box.checked));
});

// Return the line that says what the verb will do with a card.
function describe(verb, card) {
  const comments = verb !== "archive" && unsentComments(card.reviewKey).length;
  const effects = [
    verb === "reject" && (card.roundLimit ? `is at its round limit of ${card.roundLimit}, so it will be blocked until you raise that` : "starts another round"),
    comments && `${verb === "reject" ? "gets" : "discards"} your ${counted(comments, "line comment")}`,
  ].filter(Boolean);
  return `• ${card.title}${card.commit ? ` (${card.commit.slice(0, 8)})` : ""}${effects.length ? ` ${effects.join(", and ")}` : ""}`;
}

function skippedText(verb, cards) {
  const why = verb === "archive" ? "still in review" : "not in review";
  return cards.length ? `Skipped, because ${cards.length === 1 ? "it is" : "they are"} ${why}:\n${cards.map(({ title }) => `• ${title}`).join("\n")}` : "";
}

const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n");

submitHandlers.batch = async ({ comment }, form, { verb }) => {
  const [type, pastTense, consequence] = BATCH[verb];
  const cards = selectedCards().filter((card) => allows(card, verb));
  const skipped = skippedText(verb, selectedCards().filter((card) => !allows(card, verb)));
  if (verb === "reject") for (const card of cards) card.comment = rejectionText(comment, card.reviewKey);
  if (cards.some((card) => card.comment === "")) throw new Error("Write a comment for the tasks that you reject.");

  const label = verb[0].toUpperCase() + verb.slice(1);
  const text = paragraphs(consequence, cards.map((card) => describe(verb, card)).join("\n"), skipped);
  const concerns = verb === "approve" ? cards.flatMap(({ box }) => confirmDetails(box.closest(".card"))) : [];
  if (!(await confirmed(`${label} ${counted(cards.length, "task")}?`, text, label, concerns))) return false;
  if (verb === "approve" && !(await confirmedWithoutEdits(label, cards))) return false;

  const [failures, blocked] = [[], []];
  for (const { box, task_id, seen, title, commit, comment, reviewKey, roundLimit } of cards) {
    try {
      await sendAction({ type, task_id, seen, comment, ...(verb === "approve" && { commit }) });
    } catch (error) {
      failures.push(`• ${title}: ${error.message}`);
      continue;
    }
    select([box], false);
    if (reviewKey) discardComments(reviewKey);
    if (verb === "reject" && roundLimit) blocked.push(`• ${title}`);
  }
  const remarks = paragraphs(
    failures.length && `${failures.length} failed:\n${failures.join("\n")}`,
    blocked.length && `Blocked until you raise the round limit:\n${blocked.join("\n")}`,
    skipped,
  );
  const summary = paragraphs(`${pastTense} ${counted(cards.length - failures.length, "task")}.`, remarks);
  if (failures.length) throw new Error(summary);
  toast(summary, { persistent: blocked.length > 0 });
  // Returning false keeps the form's comment, which only a rejection uses.
  return verb === "reject";
};
