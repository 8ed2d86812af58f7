// Keeps a growing log at its end for a reader who is there, and never moves a reader who is not.
//
// data-autoscroll  this element starts at its end, and follows it
// data-failure     inside such an element: it starts here instead
// data-transcript  the id of a session, whose new text is fetched from the position data-after, until data-complete
import { all, make, on, onRender } from "./dom.js";

const POLL_MS = 1000;
const FETCH_TIMEOUT_MS = 30000;
// The text is kept in blocks of whole lines, so that the browser lays out only the last block when text is added.
const BLOCK = 8000;
const LONGEST_LINE = 40000;
const PIECES = new RegExp(`[^]{0,${BLOCK - 1}}\\n|[^]{1,${BLOCK}}`, "gu");
const KEPT_CHARACTERS = 160000;

export const isAtEnd = (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8;
const toEnd = (log) => (log.scrollTop = log.scrollHeight);

// For each log: the id of the failure that it was last opened at, and how far it was scrolled for that.
const openings = new WeakMap();
const requests = new WeakMap();
let following = [];

document.addEventListener("rendering", () => (following = all("[data-autoscroll]").filter(isAtEnd)));
onRender(() => {
  for (const log of all("[data-autoscroll]")) {
    const [opening, failure] = [openings.get(log), log.querySelector("[data-failure]")];
    const isLeftToUs = following.includes(log) || log.scrollTop === opening?.top;
    if (!opening || (isLeftToUs && opening.id !== failure?.id)) {
      log.scrollTop = failure ? failure.offsetTop : log.scrollHeight;
      openings.set(log, { id: failure?.id, top: log.scrollTop });
    } else if (following.includes(log)) {
      toEnd(log);
    }
    if (log.dataset.transcript && !log.dataset.after) catchUp(log);
  }
});

// A log that gets narrower wraps into more lines, which would leave its reader above the end.
const atEndBeforeResize = new WeakMap();
addEventListener("resize", () => all("[data-autoscroll]").filter((log) => atEndBeforeResize.get(log) ?? true).forEach(toEnd));

document.addEventListener("scroll", ({ target: log }) => {
  if (!log.matches?.("[data-autoscroll]")) return;
  atEndBeforeResize.set(log, isAtEnd(log));
  if (log.dataset.transcript) log.parentElement.querySelector(".transcript-end").hidden = isAtEnd(log);
}, true);

on("click", ".transcript-end", (button) => {
  const log = button.parentElement.querySelector("pre");
  toEnd(log);
  log.focus({ preventScroll: true });
});

// Return a promise that resolves when the transcript has the text that the server has, or when the fetch has failed.
export function catchUp(log) {
  if (!("complete" in log.dataset || requests.has(log))) requests.set(log, fetchNewText(log).finally(() => requests.delete(log)));
  return requests.get(log);
}

async function fetchNewText(log) {
  const { transcript, after } = log.dataset;
  const address = `/sessions/${transcript}/text${after ? `?after=${after}` : ""}`;
  // live.js tells the user of a lost server, and the next poll asks again from the same position.
  const answer = await fetch(address, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) })
    .then((response) => response.ok && response.json())
    .catch(() => null);
  if (!answer) return;
  const wasAtEnd = isAtEnd(log);
  append(log, answer.text);
  const isCut = (wasAtEnd && dropOldText(log)) || answer.is_cut;
  if (isCut) log.parentElement.querySelector(".transcript-cut").hidden = false;
  if (!log.querySelector("span")) log.replaceChildren(make("i", {}, answer.has_ended ? "No output." : "No output yet."));
  if (wasAtEnd) toEnd(log);
  log.dataset.after = answer.after;
  if (answer.has_ended) log.dataset.complete = "";
}

function append(log, text) {
  if (text && log.firstElementChild?.matches("i")) log.replaceChildren();
  for (const piece of text.replaceAll("\r\n", "\n").match(PIECES) ?? []) {
    const last = log.lastElementChild?.lastChild;
    const fits = last ? roomFor(piece, last) : 0;
    last?.appendData(piece.slice(0, fits));
    if (fits < piece.length) log.append(make("span", {}, piece.slice(fits)));
  }
}

// Return how much of a piece goes into a block. A full block still takes the rest of its last line, up to a limit.
function roomFor(piece, { data }) {
  if (data.length < BLOCK) return piece.length;
  const line = data.length - data.lastIndexOf("\n") - 1;
  return line === 0 || line > LONGEST_LINE ? 0 : piece.indexOf("\n") + 1 || piece.length;
}

// Drop the oldest blocks, so that a long session does not fill the page's memory. Return whether any was dropped.
function dropOldText(log) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(log, true)) return false;
  let kept = 0;
  const old = all("span", log).reverse().filter((block) => (kept += block.textContent.length) - block.textContent.length >= KEPT_CHARACTERS);
  for (const block of old) block.remove();
  return old.length > 0;
}

setInterval(() => document.hidden || all("[data-transcript]").forEach(catchUp), POLL_MS);
