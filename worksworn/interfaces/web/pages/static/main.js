// The keys that work on every page, and the scripts behind each kind of form.
import "./board.js";
import "./new_task.js";
import "./notify.js";
import "./review.js";
import { all, on } from "./dom.js";

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    const fold = event.target.closest("details[data-closes][open]");
    fold?.removeAttribute("open");
    fold?.querySelector("summary").focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("a")) target.click();
  else target.focus();
});

on("click", "details[data-closes]:not([open]) > summary", (summary) => {
  requestAnimationFrame(() => summary.parentElement.querySelector("textarea, input[type=text]")?.focus());
});

const node = document.querySelector(".node[aria-current]");
if (node) {
  const [canvas, box] = [node.closest(".canvas"), node.closest("foreignObject")];
  canvas.scrollLeft = box.x.baseVal.value + (box.width.baseVal.value - canvas.clientWidth) / 2;
}

// Until a node is chosen, the flow follows the work. Reading one is choosing it.
for (const type of ["pointerdown", "focusin"]) {
  on(type, "[data-pin]", ({ dataset }) => location.search || history.replaceState(null, "", dataset.pin));
}

on("change", "#theme input", (choice) => {
  localStorage.setItem("theme", choice.value);
  document.documentElement.dataset.theme = choice.value;
});
for (const choice of all("#theme input")) choice.checked = choice.value === document.documentElement.dataset.theme;
