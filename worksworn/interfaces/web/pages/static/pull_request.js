// The dialog that pushes approved work, and the form that addresses a pull request's comments.
import { call, sendAction } from "./api.js";
import { all, cloneTemplate, codeSpans, counted, make, on, toast } from "./dom.js";
import { confirmedWithoutEdits } from "./edits.js";
import { valuesOf } from "./fields.js";
import { confirmed, submitHandlers } from "./forms.js";
import { refresh } from "./live.js";

const TYPING_MS = 250;
// For each refusal that an option answers: the part of the dialog that has the option.
const ANSWERS = { secret_in_push: "#push-overrides", unpushed_base: "#push-overrides", pull_request_ended: "#push-new" };

// This has no request id. Repeating a push is harmless, and an id that outlived a failure would skip a later approval's.
export const push = (values) => call("POST", "/api/action", { type: "open_pull_request", ...values });

// For each open dialog's form: the preview that it shows, unless that was refused.
const shown = new WeakMap();

function previewAddress(form) {
  const destination = Object.entries(valuesOf(form)).filter(([name]) => ["into", "remote", "fork", "new"].includes(name));
  return `/api/tasks/${form.dataset.task}/push-preview?${new URLSearchParams(destination)}`;
}

function describe({ commit, host, repository, base, fork, branch, number }, isSquashed) {
  const facts = [
    ["Pushes", `${isSquashed ? "The files of approved" : "Approved"} commit `, make("code", {}, commit.slice(0, 8))],
    ["To", make("code", {}, branch), ` of ${host}/${fork ?? repository}`],
    number ? ["Updates", `Pull request #${number} of ${repository}`] : ["Opens", "A pull request into ", make("code", {}, base), ` of ${repository}`],
  ];
  const rows = facts.flatMap(([term, ...value]) => [make("dt", {}, term), make("dd", {}, ...value)]);
  const note = "The pull request's description gets the task's objective, evidence and flags.";
  return [make("dl", { className: "facts" }, ...rows), make("small", {}, note)];
}

function reveal(form, { code }) {
  const part = ANSWERS[code] && form.querySelector(ANSWERS[code]);
  if (part) Object.assign(part, { hidden: false, open: true });
}

function show(form, preview) {
  const isUpdate = preview.number !== null;
  Object.assign(form.querySelector("#push-opening"), { hidden: isUpdate, disabled: isUpdate });
  form.querySelector("h2").textContent = isUpdate ? "Push the approved work?" : "Open a pull request?";
  form.querySelector(".primary").textContent = isUpdate ? "Push" : "Push and open";
  form.elements.into.placeholder = preview.base;
  form.elements.fork.placeholder = preview.fork ?? "None";
  form.querySelector("#push-plan").replaceChildren(...describe(preview, form.elements.squash.checked));
}

// Ask where the form's options lead, and show that. Return the preview, or nothing if it was refused.
async function showPreview(form) {
  const address = previewAddress(form);
  const { preview, error } = await call("GET", address).then(
    ({ revision, ...preview }) => ({ preview }),
    (error) => ({ error }),
  );
  if (address !== previewAddress(form)) return showPreview(form);
  shown.set(form, preview);
  if (preview) show(form, preview);
  else {
    reveal(form, error);
    form.querySelector("#push-plan").replaceChildren(make("p", { className: "text colored bad" }, ...codeSpans(error.message)));
  }
  return preview;
}

on("click", "[data-push]", async ({ dataset }) => {
  if (document.getElementById("push")) return;
  const dialog = document.body.appendChild(cloneTemplate("push-dialog"));
  const form = dialog.querySelector("form");
  Object.assign(form.dataset, { task: dataset.push, seen: dataset.seen });
  form.elements.new.checked = "new" in dataset;
  form.querySelector("#push-new").hidden = !form.elements.new.checked;
  dialog.onclose = () => dialog.remove();
  await showPreview(form);
  dialog.showModal();
});
on("click", "#push [data-close]", (button) => button.closest("dialog").close());

let typing;
on("input", "#push form", (form) => {
  clearTimeout(typing);
  typing = setTimeout(() => form.isConnected && showPreview(form), TYPING_MS);
});

submitHandlers.push = async (values, form, { task, seen }) => {
  const read = JSON.stringify([shown.get(form), values]);
  if (!(await confirmedWithoutEdits("Push", [{ task_id: task }]))) return false;
  const preview = await showPreview(form);
  if (!preview || !form.closest("dialog").open) return false;
  // Another window may have approved newer work, and the dialog may not have caught up with what was typed.
  if (read !== JSON.stringify([preview, valuesOf(form)])) throw new Error("The commit or its destination has changed, so nothing was pushed. Read it again.");
  try {
    await push({ task_id: task, seen, ...values });
  } catch (error) {
    reveal(form, error);
    throw error;
  }
  form.closest("dialog").close();
  toast(preview.number ? `Pushed to pull request #${preview.number}.` : "Pushed. The task shows its pull request.");
};

submitHandlers.sync_pull_request = async (values, form, { known }) => {
  await sendAction({ type: "sync_pull_request", ...values });
  await refresh();
  const isSame = form.isConnected && form.dataset.known === known;
  toast(isSame ? "Checked. The pull request has nothing new." : "Checked. The pull request has changed.");
};

submitHandlers.address = async (values, form, { failures, commits }) => {
  const count = values.comment_ids.length;
  const work = [count && counted(count, "comment"), Number(failures) && counted(Number(failures), "failed check")].filter(Boolean);
  if (!work.length && commits === undefined) throw new Error("There is nothing to address. Tick at least one comment.");
  const strangers = new Set(all("[data-stranger]:checked", form).map((box) => box.dataset.stranger));
  const consequence = [
    commits !== undefined && "The task takes in the commits that others pushed.",
    work.length && `Its agents start another round on ${work.join(" and ")}.`,
    "Your approval is withdrawn, and nothing is pushed until you approve the result.",
    strangers.size && `\n\nYou ticked comments from people without write access: ${[...strangers].join(", ")}. The agents will read them.`,
  ];
  if (!(await confirmed("Address the pull request?", consequence.filter(Boolean).join(" "), "Address"))) return false;
  return sendAction({ type: "address_pull_request", ...values });
};
