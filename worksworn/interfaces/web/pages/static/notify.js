// Browser notifications for new inbox items, if the user has turned them on. Items from before that are skipped.
import { call } from "./api.js";
import { toast } from "./dom.js";
import { browserStorage } from "./storage.js";

const NEWEST = 50;
const BACKGROUND_POLL_MS = 5000;
const TITLES = {
  review: "Ready for review",
  approval: "An agent needs permission",
  confirmation: "A task is waiting for you",
  blocked: "A task is blocked and needs your input",
  conflict: "A merge has a conflict",
  pull_request: "A pull request needs you",
};

const isOn = () => browserStorage.get("notified") !== null && window.Notification?.permission === "granted";

// Return the permission requests, however old their tasks are, and the items of the newest tasks.
async function newest() {
  const { total, items } = await call("GET", `/api/inbox?limit=${NEWEST}&requests_first=true`);
  if (total <= NEWEST) return items;
  const requests = items.filter((item) => item.kind === "approval");
  const last = await call("GET", `/api/inbox?limit=${NEWEST}&requests_first=true&offset=${Math.max(total - NEWEST, requests.length)}`);
  return [...requests, ...last.items];
}

const remember = (ids) => browserStorage.set("notified", [...new Set(ids)].slice(-10 * NEWEST));

async function notifyOfNewItems() {
  if (!isOn()) return;
  // Ignore a failed request: the page already shows that it is disconnected.
  const items = await newest().catch(() => []);
  if (!isOn()) return;
  const known = browserStorage.get("notified");
  remember([...known, ...items.map((item) => item.id)]);
  for (const item of items.filter((item) => TITLES[item.kind] && !known.includes(item.id))) {
    new Notification(TITLES[item.kind], { body: item.summary.slice(0, 200), tag: item.id }).onclick = () => {
      focus();
      location.assign(item.task_id ? `/tasks/${item.task_id}` : "/inbox");
    };
  }
}

async function switchOn() {
  if (!window.Notification || (await Notification.requestPermission()) !== "granted") {
    throw new Error("This browser does not allow notifications from the board. Allow them in its settings for this site.");
  }
  remember((await newest()).map((item) => item.id));
  toast("Notifications are on.");
}

const box = document.getElementById("notify");
if (box) {
  box.checked = isOn();
  box.onchange = () => {
    if (!box.checked) return browserStorage.remove("notified");
    switchOn().catch((error) => {
      box.checked = false;
      toast(error.message, { persistent: true });
    });
  };
}

document.addEventListener("rendered", notifyOfNewItems);
// A background tab has no event stream, so it polls.
setInterval(() => document.hidden && notifyOfNewItems(), BACKGROUND_POLL_MS);
