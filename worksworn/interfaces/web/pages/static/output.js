// Opens each output at its failure, once. After that, the place is the reader's, and live updates leave it alone.
import { all, onRender } from "./dom.js";

const opened = new WeakMap();

// An output in a closed fold or dialog has no size until that opens.
const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => open(target)));

function open(box) {
  const start = box.querySelector("[data-start]");
  if (!start || !box.clientHeight || opened.get(box) === box.dataset.output) return;
  opened.set(box, box.dataset.output);
  box.scrollTop = start.offsetTop - box.clientHeight / 3;
}

function openAll() {
  sizes.disconnect();
  for (const box of all("[data-output]")) sizes.observe(box);
}

onRender(openAll);
// A confirmation gets copies of outputs, and takes the focus when it opens.
document.addEventListener("focusin", ({ target }) => target.closest?.("dialog") && openAll());
