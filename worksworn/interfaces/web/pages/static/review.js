// Approving and rejecting a task. Line comments are kept in localStorage, per commit, and are sent with the rejection.
import { sendAction } from "./api.js";
import { all, cloneTemplate, counted, make, on, onRender, toastOnNextPage } from "./dom.js";
import { confirmedWithoutEdits } from "./edits.js";
import { confirmed, submitHandlers } from "./forms.js";
import { confirmedMessage, land } from "./landing.js";
import { push } from "./pull_request.js";
import { browserStorage } from "./storage.js";

const rejectForm = () => document.getElementById("reject");
const reviewKey = () => rejectForm()?.dataset.reviewKey;
const saved = (review = reviewKey()) => browserStorage.get(`comments/${review}`) ?? {};

function save(key, comment) {
  const comments = { ...saved(), [key]: comment };
  browserStorage.set(`comments/${reviewKey()}`, comments);
  renderComments();
}

export const discardComments = (review) => browserStorage.remove(`comments/${review}`);
export const unsentComments = (review) => Object.values(saved(review)).filter((comment) => comment.text.trim());
const locationOf = ({ path, line, removed }) => `${path}:${line}${removed ? " (a removed line)" : ""}`;

// Return the storage key, the comment's fields and the table row for a line number's button.
function lineOf(button) {
  const row = button.closest("tr");
  const table = row.closest("table");
  const removed = row.classList.contains("removed");
  const code = [...row.lastElementChild.childNodes].map((node) => (node.matches?.(".ending") ? "" : node.textContent)).join("");
  const comment = { path: table.dataset.path, line: button.dataset.line, removed, code };
  // A removed line's number refers to the old commit of the diff, so the key includes that commit.
  return [JSON.stringify([comment.path, comment.line, removed && table.dataset.since]), comment, row];
}

function editorFor(button) {
  const [key, comment, row] = lineOf(button);
  if (!row.nextElementSibling?.matches(".line-comment")) {
    const editor = cloneTemplate("line-comment");
    const field = editor.querySelector("textarea");
    field.ariaLabel = `Comment on ${locationOf(comment)}`;
    field.value = saved()[key]?.text ?? "";
    field.oninput = () => save(key, { ...comment, text: field.value });
    editor.querySelector("button").onclick = () => {
      save(key, undefined);
      editor.remove();
      button.focus();
    };
    row.after(editor);
  }
  return row.nextElementSibling.querySelector("textarea");
}

const discardWarning = (count) => `Comments are sent only with a rejection. Approving discards your ${counted(count, "line comment")}.`;

function renderComments() {
  const comments = unsentComments();
  const item = (comment) => make("li", {}, make("code", {}, locationOf(comment)), " ", comment.text);
  document.getElementById("line-comments")?.replaceChildren(...comments.map(item));
  document.getElementById("line-comment-count")?.replaceChildren(comments.length ? counted(comments.length, "line comment") : "");
  document.getElementById("discarded-comments")?.replaceChildren(...(comments.length ? [make("p", {}, discardWarning(comments.length))] : []));
}

let shownReview = reviewKey();

onRender(() => {
  // The editors belong to the lines of one commit.
  if (shownReview !== reviewKey()) for (const editor of all("tr.line-comment")) editor.remove();
  shownReview = reviewKey();
  if (!rejectForm()) return;
  const comments = saved();
  if (Object.keys(comments).length) all("button[data-line]").filter((b) => comments[lineOf(b)[0]]).forEach(editorFor);
  renderComments();
});

on("click", "button[data-line]", (button) => editorFor(button).focus());

// Each file has one tab stop. The arrow keys move between its lines.
on("keydown", "button[data-line]", (button, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = all("button[data-line]", button.closest("table"));
  buttons[buttons.indexOf(button) + step]?.focus();
});

// Return what the agents get: the user's comment, and then their line comments on that review.
export function rejectionText(comment, review) {
  const quoted = unsentComments(review).map((c) => `${locationOf(c)}\n> ${c.code.trim().slice(0, 200)}\n${c.text.trim()}`);
  return [comment?.trim(), ...quoted].filter(Boolean).join("\n\n");
}

submitHandlers.reject = async (values, form) => {
  const review = reviewKey();
  const result = await sendAction({ type: "reject_task", ...values, comment: rejectionText(values.comment, review) }, form);
  discardComments(review);
  return result;
};

on("click", "#take-up", () => {
  const unsent = rejectionText("", reviewKey());
  if (unsent) toastOnNextPage("Your line comments on the earlier review have not been sent. You had written:", unsent);
});

submitHandlers.approve = async (values, form, options) => {
  const [review, unsent] = [reviewKey(), unsentComments().length];
  // A button that has a dialog of its own has said this already.
  if (unsent && !options.confirm && !(await confirmed("Approve without your comments?", discardWarning(unsent), "Approve"))) return false;
  if ("land" in options && !(await confirmedMessage())) return false;
  if (!(await confirmedWithoutEdits("Approve", [values]))) return false;
  const result = await sendAction({ type: "approve_task", ...values });
  discardComments(review);
  const approved = { task_id: values.task_id, seen: values.seen };
  if ("land" in options) await land(approved);
  if ("thenPush" in options) await push(approved);
  return result;
};
