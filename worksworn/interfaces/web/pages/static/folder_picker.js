// The dialog that the Browse button opens to choose a task's folder.
import { call } from "./api.js";
import { cloneTemplate, codeSpans, fill, make, on } from "./dom.js";

async function browse(path) {
  const [list, shown] = [document.getElementById("folders"), document.getElementById("picker-path")];
  const entry = (name, target) => {
    const item = cloneTemplate("folder");
    item.querySelector("span").textContent = name;
    item.querySelector("button").onclick = () => browse(target);
    return item;
  };
  const note = (text, className = "muted") => make("li", { className }, ...codeSpans(text));
  list.replaceChildren(note("Loading…"));
  list.focus();
  try {
    const found = await call("GET", `/api/dirs?${new URLSearchParams({ path })}`);
    shown.textContent = found.path;
    list.replaceChildren(
      ...(found.parent ? [entry("Up one folder", found.parent)] : []),
      ...(found.parent ? [] : found.roots.filter((root) => root !== found.path).map((root) => entry(root, root))),
      ...found.dirs.map((folder) => entry(folder.name + (folder.is_repository ? " (repository)" : ""), folder.path)),
      ...(found.dirs.length ? [] : [note("This folder has no subfolders.")]),
      ...(found.truncated ? [note("Some subfolders are not listed. To use one of those, type its path.")] : []),
    );
  } catch (error) {
    list.replaceChildren(note(error.message, "refusal"), entry("Go to the default folder", "."));
  }
}

on("click", "[data-browse]", ({ form }) => {
  const [picker, shown] = [document.getElementById("picker"), document.getElementById("picker-path")];
  picker.returnValue = shown.textContent = "";
  picker.onclose = () => picker.returnValue === "yes" && shown.textContent && fill(form.elements.workspace, shown.textContent);
  picker.showModal();
  browse(form.elements.workspace.value || ".");
});
