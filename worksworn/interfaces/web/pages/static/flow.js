// The Flow tab: brings the chosen node and its panel on screen, and keeps the panel that the user is reading.
import { on, onRender } from "./dom.js";
import { catchUp, isAtEnd } from "./follow.js";
import { replaceUrl } from "./live.js";

let centred;

onRender(() => {
  const box = document.querySelector(".node[aria-current]")?.closest("foreignObject");
  if (!box || box === centred) return;
  const canvas = (centred = box).closest(".canvas");
  const [left, width] = [box.x.baseVal.value, box.width.baseVal.value];
  const isInView = left >= canvas.scrollLeft && left + width <= canvas.scrollLeft + canvas.clientWidth;
  if (!isInView) canvas.scrollLeft = left + (width - canvas.clientWidth) / 2;
});

// Only a click brings a panel on screen. Back restores the old place, and pinning a panel must not move it.
let isClicked = false;
on("click", "#tab a[data-in-page]", (link, event) => (isClicked = event.defaultPrevented));

document.addEventListener("navigated", async ({ detail }) => {
  const panel = isClicked && !detail.restored && document.getElementById(location.hash.slice(1));
  isClicked = false;
  if (!panel) return;
  const log = panel.querySelector("[data-transcript]:not([data-after])");
  if (log) await catchUp(log);
  for (const part of [panel.closest("[data-node]"), panel]) part?.scrollIntoView({ block: "nearest" });
  panel.focus({ preventScroll: true });
});

// The tab follows the active node, and a node follows its latest session, unless the URL names one.
function pin(choices) {
  const address = new URL(location.href);
  for (const [name, value] of Object.entries(choices)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  if (!isClicked && address.href !== location.href) replaceUrl(address);
}

for (const [type, selector] of [["pointerdown", "[data-node]"], ["focusin", "[data-node]"], ["wheel", "[data-node] .log"]]) {
  on(type, selector, (element, event) => event.target.closest("a") || pin({ node: element.closest("[data-node]").dataset.node }));
}

// A reader who scrolls up in a transcript keeps its node, and its session until they are back at the end.
let pinnedByScroll;
document.addEventListener("scroll", ({ target: log }) => {
  const panels = log.dataset?.transcript && log.closest("[data-node]");
  if (!panels) return;
  if (!isAtEnd(log)) {
    if (!new URLSearchParams(location.search).has("session")) pinnedByScroll = log;
    pin({ node: panels.dataset.node, session: log.dataset.transcript });
  } else if (pinnedByScroll === log) {
    pinnedByScroll = null;
    pin({ session: null });
  }
}, true);
