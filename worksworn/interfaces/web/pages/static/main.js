// The entry point. It loads the other modules, and handles keyboard shortcuts and the theme.
import "./script_errors.js";
import "./live.js";
import "./board.js";
import "./click_guard.js";
import "./filters.js";
import "./first_steps.js";
import "./flow.js";
import "./folder_picker.js";
import "./held_review.js";
import "./models.js";
import "./new_task.js";
import "./notify.js";
import "./output.js";
import "./pull_request.js";
import "./review.js";
import "./settings.js";
import "./toast_place.js";
import "./task_templates.js";
import { all, on, toast } from "./dom.js";

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    const details = event.target.closest("details[data-auto-close][open]");
    details?.removeAttribute("open");
    details?.querySelector("summary").focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("a")) target.click();
  else target.focus();
});

on("click", "details[data-auto-close]:not([open]) > summary", (summary) => {
  requestAnimationFrame(() => summary.parentElement.querySelector("textarea, input[type=text]")?.focus());
});

// Without the clipboard, as on a host other than localhost, the text is left selected.
on("click", "[data-copy]", ({ previousElementSibling: text }) => {
  getSelection().selectAllChildren(text);
  navigator.clipboard?.writeText(text.textContent).then(() => toast("Copied."), () => toast("Press Ctrl+C to copy the command."));
});

on("change", "#theme input", (choice) => {
  document.documentElement.dataset.theme = choice.value;
  try {
    localStorage.setItem("theme", choice.value);
  } catch {
    toast("This browser cannot store the theme, so it lasts until you leave the page.");
  }
});
for (const choice of all("#theme input")) choice.checked = choice.value === document.documentElement.dataset.theme;
