// This script runs before the first paint, so that the page never flashes in the wrong theme.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
} catch {
  // The browser forbids storage.
  document.documentElement.dataset.theme = "system";
}

// Without this, submitting a form before the modules have loaded would reload the page and lose the typed text.
document.addEventListener("submit", (event) => event.target.matches("[data-action]") && event.preventDefault());
