// Stops a click that was meant for something else. A control that decides takes no click for a moment after it
//   - appears, moves or changes its subject in a live update, or
//   - comes to lie where the user has just clicked, as a dialog or another page does under a double click.
// It is dimmed meanwhile, and a click on it is answered with a toast. A key that is held down decides only once.
import { all, toast } from "./dom.js";
import { tabStorage } from "./storage.js";

const CONTROLS = ":is(form[data-action], dialog) button:not([type=button])";
// Longer than a double click, and than the time that a hand needs to stop.
const SETTLE_MS = 700;
const WATCH_MS = 2000;
const SAME_PLACE_PX = 8;

// For each control that takes no click now: its timer, and whether it changed while it had the keyboard's focus.
const settling = new Map();

// Return a text that is equal for two controls only if they decide the same thing.
function meaningOf(control) {
  const subject = all("input[type=hidden][data-as=json]", control.form).map((field) => field.value);
  const question = control.closest("dialog")?.querySelector("h2").textContent;
  return JSON.stringify([control.form.getAttribute("data-action"), subject, question, control.textContent]);
}

function mark(control) {
  control.toggleAttribute("data-settling", settling.has(control));
  control.ariaDisabled = settling.has(control) ? "true" : null;
}

function settle(control, changedInFocus = false) {
  const earlier = settling.get(control);
  clearTimeout(earlier?.timer);
  const timer = setTimeout(() => {
    settling.delete(control);
    mark(control);
  }, SETTLE_MS);
  settling.set(control, { timer, changedInFocus: changedInFocus || earlier?.changedInFocus });
  mark(control);
}

const isNear = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) <= SAME_PLACE_PX;
const covers = (box, { x, y }) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;

function placesOfControls() {
  const places = all(CONTROLS).filter((control) => control.checkVisibility());
  return places.map((control) => ({ control, meaning: meaningOf(control), box: control.getBoundingClientRect() }));
}

document.addEventListener("rendering", () => {
  const before = placesOfControls();
  // This runs once the page is patched and every module has added its part, and before any further input.
  queueMicrotask(() => {
    // The patch has removed their marks.
    for (const control of settling.keys()) mark(control);
    for (const { control, meaning, box } of placesOfControls()) {
      const same = before.filter((earlier) => earlier.meaning === meaning);
      const isInView = box.bottom > 0 && box.top < innerHeight;
      const changedInFocus = !same.length && control === document.activeElement;
      if (changedInFocus || (isInView && !same.some((earlier) => isNear(earlier.box, box)))) settle(control, changedInFocus);
    }
  });
});

// In a narrow window, a notice that comes or goes moves the top of the page.
let noticesHeight = 0;
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.height === noticesHeight) return;
  noticesHeight = contentRect.height;
  for (const { control } of placesOfControls()) settle(control);
}).observe(document.getElementById("notices"));

// Another site opened this page (see arrive.js). It chose the moment, and can also uncover the page between two clicks.
if (document.referrer === `${location.origin}/?arriving`) {
  const settleAll = () => placesOfControls().forEach(({ control }) => settle(control));
  addEventListener("focus", settleAll);
  settleAll();
}

// A settling control lets the pointer through to the element around it.
function controlAt(point) {
  const element = document.elementFromPoint(point.x, point.y);
  const isHit = (control) => element?.contains(control) && covers(control.getBoundingClientRect(), point);
  return element?.closest(CONTROLS) ?? [...settling.keys()].find(isHit);
}

// The last press while the pointer rests there: its place, its time, and the meanings of the controls that it has met.
let rest = tabStorage.get("press");

function checkRest() {
  if (rest && Date.now() - rest.at > WATCH_MS) rest = null;
  const control = rest && controlAt(rest);
  if (!control || rest.met.includes(meaningOf(control))) return;
  rest.met.push(meaningOf(control));
  settle(control);
}

let frame;
function watchRest() {
  cancelAnimationFrame(frame);
  checkRest();
  if (rest) frame = requestAnimationFrame(watchRest);
}

let explainedAt = -Infinity;
function explain({ timeStamp }) {
  if (timeStamp - explainedAt < WATCH_MS) return;
  explainedAt = timeStamp;
  toast("That click was ignored, because the button had only just appeared there. Check what it is for, and click again.");
}

const listen = (type, handle) => document.addEventListener(type, handle, { capture: true });

listen("pointerdown", (event) => {
  if (rest && isNear(rest, event)) checkRest();
  const control = controlAt(event);
  if (settling.has(control)) explain(event);
  rest = { x: event.x, y: event.y, at: Date.now(), met: control ? [meaningOf(control)] : [] };
  watchRest();
});
listen("pointerup", (event) => settling.has(controlAt(event)) && explain(event));
listen("pointermove", (event) => {
  if (rest && !isNear(rest, event)) rest = null;
});
// The second half of a double click can reach the page that the first half opened.
addEventListener("pagehide", () => tabStorage.set("press", rest));
watchRest();

function refuseIfSettling(control, event, isPointer) {
  const state = settling.get(control);
  // The keyboard does not aim at a place, so a move cannot mislead it.
  if (!state || !(isPointer || state.changedInFocus)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  explain(event);
}

listen("click", (event) => refuseIfSettling(event.target.closest?.(CONTROLS), event, event.detail > 0));

listen("keydown", (event) => {
  const { target } = event;
  const isNewLine = target.matches?.("textarea") && !(event.ctrlKey || event.metaKey);
  const activates = event.key === "Enter" ? !isNewLine : event.key === " " && target.matches?.("button");
  if (!event.repeat || !activates || !target.closest?.("form[data-action], dialog")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
});
