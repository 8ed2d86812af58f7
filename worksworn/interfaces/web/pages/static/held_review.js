// Keeps a review on screen when another replaces it, until the user takes that up. Meanwhile the page decides nothing.
//
// A tab that can show a review describes it in the data- attributes of #tab:
//   data-task         the task's id
//   data-fingerprint  what the task's decisions must name as `seen`
//   data-reading      the review that it shows, in words; absent if there is none to keep
//   data-closed       set if the task is cancelled or archived
//   data-news         what to tell a user who is reading an earlier review
//   data-round        the task's round; data-in-review is set while that waits for a decision
import { all, make, on, onRender } from "./dom.js";
import { patch } from "./patch.js";
import { tabStorage } from "./storage.js";

const KEEP_THE_REVIEW = ["approve_task", "land_task"];
const shown = (page = document) => page.getElementById("tab")?.dataset ?? {};

const [news, kept] = [make("b"), make("span")];
const button = make("button", { type: "button", id: "take-up", className: "primary push" });
const notice = make("div", { id: "superseded", className: "row attention" }, make("p", { role: "alert" }, news, " ", kept), button);
notice.dataset.clientOnly = "";

const forget = (task) => tabStorage.remove(`read/${task}`);

// The fingerprint that the user's own action has ended, so that they expect what follows it.
let ended;
// Only an action's answer tells whether a change is its own or another window's. Its form refreshes the page then.
let unanswered = 0;
document.addEventListener("acting", ({ detail: { action, answer } }) => {
  if (!action.seen || KEEP_THE_REVIEW.includes(action.type)) return;
  unanswered++;
  const accepted = () => {
    ended = action.seen;
    forget(action.task_id);
  };
  answer.then(accepted, () => {}).then(() => unanswered--);
});

function hold(page) {
  const [old, fresh] = [shown(), shown(page)];
  if (news.textContent !== fresh.news) {
    news.textContent = fresh.news;
    kept.textContent = `You are still reading ${old.reading}, and cannot decide on it.`;
    button.textContent = !("inReview" in fresh) ? "Show the task as it is now" : fresh.round === old.round ? "Show the new review" : `Show round ${fresh.round}`;
  }
  if (!notice.isConnected) {
    document.getElementById("replaced")?.remove();
    const bar = document.getElementById("decision");
    notice.classList.toggle("dock", !bar);
    if (bar) bar.prepend(notice);
    else document.getElementById("main").append(notice);
  }
  for (const control of all("#main form[data-action] button:not([type=button]), #main [data-push]")) control.disabled = true;
  // The count of the inbox is no part of the review.
  document.title = page.title;
  patch(document.querySelector(".top"), page.querySelector(".top"));
}

document.addEventListener("rendering", (event) => {
  const [old, fresh] = [shown(), shown(event.detail)];
  if (!old.reading || !fresh.fingerprint || old.fingerprint === ended) return;
  // A recheck withdraws the review at once, but changes the fingerprint only when it ends.
  if (old.fingerprint === fresh.fingerprint && (fresh.reading || "closed" in fresh)) return;
  event.preventDefault();
  if (!unanswered) hold(event.detail);
});

// Back, a reload and a link all load the newest review. Say so if this tab had shown another.
function compareWithLastRead() {
  const { task, fingerprint, reading, news } = shown();
  if (!reading || fingerprint === ended) return;
  const last = tabStorage.get(`read/${task}`);
  tabStorage.set(`read/${task}`, { fingerprint, reading });
  if (!last || last.fingerprint === fingerprint) return;
  const text = make("p", { role: "alert" }, make("b", {}, news), ` This is that review. Earlier you read ${last.reading}.`);
  const note = make("div", { id: "replaced", className: "row attention" }, text);
  note.dataset.clientOnly = "";
  document.getElementById("decision")?.prepend(note);
}

onRender(() => {
  notice.remove();
  compareWithLastRead();
});

// Load the page anew: the old review's open sections, page numbers and scroll position mean nothing in the new one.
on("click", "#take-up", () => {
  forget(shown().task);
  location.replace(location.pathname);
});
