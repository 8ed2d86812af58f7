// Requests to the API. A refusal or a lost connection throws an Error whose message can be shown to the user.
import { draftRequest, setDraftRequest } from "./drafts.js";
import { whileServerAnswers } from "./heartbeat.js";

export async function call(method, path, body) {
  let response;
  try {
    const headers = body === undefined ? {} : { "Content-Type": "application/json" };
    response = await fetch(path, { method, headers, body: JSON.stringify(body), signal: whileServerAnswers() });
  } catch {
    const message = "The server did not respond. You can safely try again: the action will not be applied twice.";
    throw Object.assign(new Error(message), { isUnanswered: true });
  }
  const result = await response.json().catch(() => null);
  if (response.ok && result) return result;
  const message = result?.error?.message ?? `The server responded with status ${response.status}.`;
  throw Object.assign(new Error(message[0].toUpperCase() + message.slice(1)), { code: result?.error?.code, refused: response.status < 500 });
}

export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function post(action, id) {
  const answer = call("POST", "/api/action", { ...action, request_id: id });
  document.dispatchEvent(new CustomEvent("acting", { detail: { action, answer } }));
  return answer;
}

const requestsWithoutDraft = new Map();

// Return an action's unanswered request, and its setter. That of a form with a draft is a part of the draft.
function placeOfRequest(action, form) {
  if (form?.matches("[data-draft]")) return [draftRequest(form), (request) => setDraftRequest(form, request)];
  const key = JSON.stringify(action);
  return [requestsWithoutDraft.get(key), (request) => (request ? requestsWithoutDraft.set(key, request) : requestsWithoutDraft.delete(key))];
}

// The id is taken, so repeating the attempts changes nothing, and the one that took it gets its first answer.
async function firstAnswer({ id, actions }) {
  for (const action of actions) {
    try {
      return await post(action, id);
    } catch (error) {
      if (!error.refused) throw error;
    }
  }
}

function appliedBeforeEdits({ type }, result) {
  const isNew = type === "create_task";
  const outcome = isNew ? "created the task" : "was applied";
  const message = `Your earlier attempt ${outcome}, without the changes that you have made since. Nothing more was done. Send this again only if you want ${isNew ? "a second task" : "both"}.`;
  return Object.assign(new Error(message), { link: isNew && result && { href: `/tasks/${result.task_id}`, text: "Open the task" } });
}

// A request keeps its id until an answer says whether it was applied, so that a retry cannot apply it twice. Pass the
// form if the action is all that it sends. The id then also survives a reload, and an edit of the form.
export async function sendAction(given, form) {
  const [earlier, keep] = placeOfRequest(given, form);
  // A retry is about what the first attempt was. The page may have moved on, perhaps because that was applied.
  const action = earlier ? { ...given, seen: earlier.actions[0].seen } : given;
  const id = earlier?.id ?? `board-${newId()}`;
  const others = (earlier?.actions ?? []).filter((other) => JSON.stringify(other) !== JSON.stringify(action));
  keep({ id, actions: [...others, action] });
  try {
    const result = await post(action, id);
    keep(undefined);
    return result;
  } catch (error) {
    // A refusal of this attempt says nothing about an earlier one, unless it is that both are stale.
    if (error.refused) keep(error.code === "stale_decision" ? undefined : earlier);
    if (error.code !== "request_id_reused" || !earlier) throw error;
    const result = await firstAnswer(earlier);
    keep(undefined);
    throw appliedBeforeEdits(action, result);
  }
}
