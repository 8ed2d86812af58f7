// DOM helpers. Text is always inserted as text nodes, never as HTML.
import "./field_names.js";
import { tabStorage } from "./storage.js";

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Handle an event on any element that matches the selector, including elements that are added later.
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Return the nodes for a message, with each span in backticks as <code>. code_spans.py does the same on the server.
export const codeSpans = (text) => text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) => (at % 2 ? make("code", {}, part) : part));

// Set a field as if the user had, so that it is saved in its form's draft. A boolean ticks or unticks it.
// The field may also be a group of radio buttons, as `form.elements` gives it.
export function fill(field, value) {
  if (field instanceof RadioNodeList) return fill([...field].find((radio) => radio.value === value) ?? field[0], true);
  field[typeof value === "boolean" ? "checked" : "value"] = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// Return a copy of a <template>, marked data-client-only so that a live update does not remove it.
export function cloneTemplate(id) {
  const element = document.getElementById(id).content.firstElementChild.cloneNode(true);
  element.dataset.clientOnly = "";
  return element;
}

// Call the callback now and after each live update.
export function onRender(callback) {
  document.addEventListener("rendered", callback);
  callback();
}

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function toast(text, { persistent = false, detail = "" } = {}) {
  const note = cloneTemplate("toast");
  note.querySelector("p").append(...codeSpans(text));
  if (detail) note.querySelector("p").after(make("pre", { textContent: detail, tabIndex: 0 }));
  note.querySelector("button").onclick = () => note.remove();
  document.getElementById("toasts").append(note);
  if (!persistent) setTimeout(() => note.remove(), 5000);
}

// Show a persistent toast on the page that this tab opens next.
export const toastOnNextPage = (text, detail) => tabStorage.set("toast", { text, detail });

const carried = tabStorage.get("toast");
tabStorage.remove("toast");
if (carried) toast(carried.text, { persistent: true, detail: carried.detail });
