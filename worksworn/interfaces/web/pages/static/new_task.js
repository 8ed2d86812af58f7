// The new task form: its issue, the search for parent tasks, and submitting it.
import { sendAction } from "./api.js";
import { all, on, onRender, toastOnNextPage } from "./dom.js";
import { submitHandlers } from "./forms.js";
import { replaceUrl } from "./live.js";

// Put the checked parents in the URL, so that they stay listed whatever the search.
on("input", "#among", (search) => {
  const parents = all("[name=parents]:checked").map((box) => ["ticked", box.value]);
  const kept = [...new URLSearchParams(location.search)].filter(([name]) => !["ticked", "among"].includes(name));
  replaceUrl(`?${new URLSearchParams([...kept, ...parents, ["among", search.value]])}`);
});

on("keydown", "#among", (_, event) => event.key === "Enter" && event.preventDefault());

function requireTitleOrIssue() {
  const { title, issue } = document.getElementById("new")?.elements ?? {};
  if (!title) return;
  title.required = !issue.value.trim();
  title.placeholder = title.required ? "" : "The issue's title";
}

onRender(requireTitleOrIssue);
on("restored", "#new", requireTitleOrIssue);
on("input", "#new [name=issue]", requireTitleOrIssue);

function reuseNotice(ignored) {
  const own = ignored.filter((name) => name !== "issue").map((name) => name.replaceAll("_", " "));
  const sentences = [
    "The issue already has this open task, so no task was created.",
    own.length && `It keeps its own settings, and ignores what you gave for: ${own.join(", ")}.`,
    ignored.includes("issue") && "The issue has changed since, and the task has its old text.",
    ignored.length && "To start again, cancel or archive it, and import the issue again.",
  ];
  return sentences.filter(Boolean).join(" ");
}

// A follow-up whose folder was not edited inherits its first parent's. Any other task gets the folder in the form.
submitHandlers.create = async (values, form, { parent }) => {
  const inherits = parent && values.parents?.[0] === parent;
  const workspace = inherits ? values.workspace : form.elements.workspace.value || undefined;
  const result = await sendAction({ type: "create_task", ...values, issue: values.issue?.trim() || undefined, workspace }, form);
  if (result.existed) {
    const unused = ["title", "description", "acceptance"].filter((name) => result.ignored.includes(name));
    toastOnNextPage(reuseNotice(result.ignored), unused.map((name) => form.elements[name].value).join("\n\n"));
  }
  return result;
};
