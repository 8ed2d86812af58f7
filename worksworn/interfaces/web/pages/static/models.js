// Makes each Model field suggest the models of the agent that is chosen beside it.
import { call } from "./api.js";
import { all, counted, fill, on, onRender, toast } from "./dom.js";
import { refresh } from "./live.js";

const typedByUser = new WeakSet();
const asking = new Set();
const modelsIn = (list) => [...(list?.options ?? [])].map((option) => option.value);

function partsOf(control) {
  const input = control.querySelector("input");
  const agent = input.form.elements[control.dataset.modelOf].value || control.dataset.defaultAgent;
  return { input, agent, list: all("datalist[data-agent]").find((list) => list.dataset.agent === agent) };
}

function describe({ input, agent, list }) {
  const models = modelsIn(list);
  if (asking.has(agent)) return [`Asking ${agent}…`, ""];
  if (list?.dataset.source === "unasked") return ["", `Ask ${agent} what it offers`];
  if (list?.dataset.source !== "agent") return ["", ""];
  const isListed = !input.value.trim() || models.includes(input.value.trim());
  return [isListed ? `${agent} offers ${counted(models.length, "model")}.` : `${agent} did not list this name.`, "Ask again"];
}

function showModels() {
  for (const control of all("[data-model-of]")) {
    const parts = partsOf(control);
    const [status, button] = control.querySelector(".model-source").children;
    const [text, action] = describe(parts);
    if (parts.list) parts.input.setAttribute("list", parts.list.id);
    else parts.input.removeAttribute("list");
    if (status.textContent !== text) status.textContent = text;
    button.textContent = action;
    button.hidden = !action;
  }
}

// A model belongs to its agent. Only a name that the user has just typed, and that is not the old agent's, stays.
on("change", "select[name$=agent]", (menu) => {
  const control = all("[data-model-of]", menu.form).find(({ dataset }) => dataset.modelOf === menu.name);
  if (!control) return;
  const { input, list } = partsOf(control);
  const isOldAgents = !typedByUser.has(input) || modelsIn(input.list).includes(input.value);
  if (input.value && isOldAgents && list !== input.list && !modelsIn(list).includes(input.value)) fill(input, "");
  showModels();
});

on("input", "[data-model-of] input", (input) => {
  typedByUser.add(input);
  showModels();
});

on("click", ".model-source button", async (button) => {
  const { input, agent } = partsOf(button.closest("[data-model-of]"));
  asking.add(agent);
  input.focus();
  showModels();
  try {
    const { models } = await call("POST", "/api/models", { agent });
    if (!models.length) toast(`${agent} lists no models to choose from.`, { persistent: true });
    await refresh();
  } catch (error) {
    toast(error.message, { persistent: true });
  }
  asking.delete(agent);
  showModels();
});

on("restored", "form", showModels);
onRender(showModels);
