// The user's own edits are not in the log, so the page may not know of them yet. Ask git before approving or landing.
import { call } from "./api.js";
import { counted, make } from "./dom.js";
import { confirmed } from "./forms.js";
import { refresh } from "./live.js";

const LISTED = 8;

function describe(title, { files, stat, left_out }) {
  const listed = [...files, ...left_out].slice(0, LISTED);
  const list = make("ul", { className: "names" }, ...listed.map(({ path }) => make("li", {}, make("code", {}, path))));
  const more = stat.files + left_out.length - listed.length;
  if (more > 0) list.append(make("li", { className: "muted" }, `and ${counted(more, "more file")}`));
  return title ? [make("h3", {}, title), list] : [list];
}

// Return whether to go on: true if none of the tasks has edits to adopt, or if the user chooses to leave them out.
export async function confirmedWithoutEdits(verb, tasks) {
  const details = [];
  for (const { task_id, title } of tasks) {
    const { edits } = await call("GET", `/api/tasks/${task_id}/edits`);
    if (edits) details.push(...describe(title, edits));
  }
  if (!details.length) return true;
  const consequence = "You have edits that are not adopted, so they are left out. They stay where they are. To include them, go back and adopt them.";
  if (await confirmed(`${verb} without your edits?`, consequence, `${verb} without them`, details)) return true;
  await refresh();
  return false;
}
