// The forms with choices: a new task's templates, folder and parents, and the settings.
import { act, call } from "./api.js";
import { all, make, on, stamp } from "./dom.js";
import { senders } from "./forms.js";
import { visit } from "./live.js";

function fill(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

const fromTemplate = new WeakMap();

// A template fills what is empty, or was filled by another template. What the person typed stays.
on("click", "[data-template]", ({ form, dataset }) => {
  const template = JSON.parse(dataset.template);
  const texts = { title: template.title, description: template.description, acceptance: template.acceptance.join("\n") };
  for (const [name, text] of Object.entries(texts)) {
    const field = form.elements[name];
    if (field.value && field.value !== fromTemplate.get(field)) continue;
    fill(field, text);
    fromTemplate.set(field, field.value);
  }
  form.elements.capability.value = template.capability ?? "";
  for (const name of ["permission", "workspace"]) if (template[name]) fill(form.elements[name], template[name]);
  form.elements.title.focus();
});

// The parents that are ticked go into the address, so that a search cannot lose them.
on("input", "#among", (search) => {
  const parents = all("[name=parents]:checked").map((box) => ["ticked", box.value]);
  const kept = [...new URLSearchParams(location.search)].filter(([name]) => !["ticked", "among"].includes(name));
  visit(`?${new URLSearchParams([...kept, ...parents, ["among", search.value]])}`);
});

on("keydown", "#among", (_, event) => event.key === "Enter" && event.preventDefault());

// A follow-up that names no folder inherits its first parent's. Any other task gets the folder on screen.
senders.create = (values, form, { parent }) => {
  const inherits = parent && values.parents?.[0] === parent;
  const workspace = inherits ? values.workspace : form.elements.workspace.value || undefined;
  return act({ type: "create_task", ...values, workspace });
};

async function browse(path) {
  const [list, shown] = [document.getElementById("folders"), document.getElementById("picker-path")];
  const entry = (name, target) => {
    const item = stamp("folder");
    item.querySelector("span").textContent = name;
    item.querySelector("button").onclick = () => browse(target);
    return item;
  };
  const note = (text, className = "soft") => make("li", { className, textContent: text });
  list.replaceChildren(note("Looking…"));
  list.focus();
  try {
    const found = await call("GET", `/api/dirs?${new URLSearchParams({ path })}`);
    shown.textContent = found.path;
    list.replaceChildren(
      ...(found.parent ? [entry("Up one folder", found.parent)] : []),
      ...(found.parent ? [] : found.roots.filter((root) => root !== found.path).map((root) => entry(root, root))),
      ...found.dirs.map((folder) => entry(folder.name + (folder.is_repository ? " (repository)" : ""), folder.path)),
      ...(found.dirs.length ? [] : [note("It has no subfolders.")]),
      ...(found.truncated ? [note("It has more. Type the path of any that is not listed.")] : []),
    );
  } catch (error) {
    list.replaceChildren(note(error.message, "refusal"), entry("Go to the board's own folder", "."));
  }
}

on("click", "[data-browse]", ({ form }) => {
  const [picker, shown] = [document.getElementById("picker"), document.getElementById("picker-path")];
  picker.returnValue = shown.textContent = "";
  picker.onclose = () => picker.returnValue === "yes" && shown.textContent && fill(form.elements.workspace, shown.textContent);
  picker.showModal();
  browse(form.elements.workspace.value || ".");
});

senders.save_settings = (values) => call("PUT", "/api/settings", values);

// The list is stored whole, so it is read just before, to keep what another tab has changed.
async function replaceTemplate({ was }, ...others) {
  const { templates } = await call("GET", "/api/templates");
  const at = templates.findIndex((template) => template.name === JSON.parse(was ?? "null"));
  templates.splice(at < 0 ? templates.length : at, 1, ...others);
  return call("PUT", "/api/templates", { templates });
}

senders.save_template = (template, form, asked) => replaceTemplate(asked, template);
senders.delete_template = (template, form, asked) => replaceTemplate(asked);
senders.restore_templates = () => call("PUT", "/api/templates", { templates: null });
