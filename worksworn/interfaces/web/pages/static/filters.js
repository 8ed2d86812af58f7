// The board's filters, which apply while the user types. Each choice and each search is one entry in the history.
import { all, on } from "./dom.js";
import { pushUrl, replaceUrl } from "./live.js";

const FORM = "form[data-filter]";
const CORRECTION_MS = 1500;

// The search that is being typed, if the current history entry is for it.
let typing = null;

// Typing on, or correcting a character at once, is still the same search. Replacing the text is a new one.
function continuesSearch(text, at) {
  if (!typing) return false;
  const isCorrection = Math.abs(text.length - typing.text.length) === 1 && at - typing.at < CORRECTION_MS;
  return isCorrection || text.startsWith(typing.text);
}

function addressOf(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return query.size ? `?${query}` : location.pathname;
}

on("input", FORM, (form, { target, timeStamp, isComposing }) => {
  const isSearch = target.type === "search";
  const continues = isSearch && ((isComposing && typing) || continuesSearch(target.value, timeStamp));
  typing = isSearch ? { text: target.value, at: timeStamp } : null;
  (continues ? replaceUrl : pushUrl)(addressOf(form));
});

on("submit", FORM, (form, event) => {
  event.preventDefault();
  typing = null;
  pushUrl(addressOf(form));
});

on("focusout", FORM, () => (typing = null));
addEventListener("popstate", () => (typing = null));

// After Back or Forward, the controls' defaults are the filters of the restored URL.
document.addEventListener("navigated", ({ detail }) => {
  if (detail.restored) for (const form of all(FORM)) form.reset();
});
