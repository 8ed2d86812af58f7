// Tells the user about an uncaught error in the board's own scripts. The error still reaches the browser's console.
import { all, toast } from "./dom.js";

const MESSAGE = "A script on this page failed. If something looks wrong or does not respond, reload the page.";

function show(error) {
  // An error that recurs with each update is shown once.
  if (all("#toasts p").some((note) => note.textContent === MESSAGE)) return;
  toast(MESSAGE, { persistent: true, detail: String(error) });
}

// An event without an error is a browser's warning, or comes from an extension.
addEventListener("error", ({ error }) => error && show(error));
addEventListener("unhandledrejection", ({ reason }) => show(reason));
