// Keeps the page current. Any server-sent event makes the browser fetch the page again and patch it, so the page
// only ever shows state that the engine has stored.
import { codeSpans, on } from "./dom.js";
import { heardServer, isServerSilent, onSilence, whileServerAnswers } from "./heartbeat.js";
import { patch } from "./patch.js";

const MIN_REFRESH_GAP_MS = 200;
const RETRY_MS = 1000;
const TIMESTAMP_REFRESH_MS = 30000;
const TRANSCRIPT_POLL_MS = 1500;
const SLOW_MS = 15000;
const FETCH_TIMEOUT_MS = 120000;

const DISCONNECTED = "Disconnected. This page may be out of date. Trying to reconnect…";
const SILENT = "Disconnected: the server is not responding. This page may be out of date. Trying to reconnect…";
const SLOW = "The server is taking long to update this page, so it may be out of date.";
const FAILING = "The server cannot show this page at the moment, so it may be out of date. Trying again…";
const SIGNED_OUT = "You are signed out. Open the link that `worksworn serve` printed, and this page will update.";

const notice = document.getElementById("connection");
const waiters = [];
let status = "";
let stream, retryTimer, refreshLoop, refreshRequested;

function showStatus(text) {
  if (status !== text) notice.replaceChildren(...(text ? codeSpans(text) : []));
  status = text;
  document.documentElement.dataset.live = text || stream?.readyState !== EventSource.OPEN ? "no" : "yes";
}

function reconnectLater(text = DISCONNECTED) {
  stream?.close();
  showStatus(text);
  clearTimeout(retryTimer);
  retryTimer = setTimeout(connect, RETRY_MS);
}

// A freshly loaded page passes its position in the log. Without a position, the page refreshes once it is connected.
function connect(position) {
  stream?.close();
  // A browser allows only six connections to a server, so a background tab closes its stream.
  if (document.hidden) return;
  stream = new EventSource(`/api/events?heartbeat=true${position ? `&after=${position}` : ""}`);
  // An error is an answer too, and has its own notice.
  for (const type of ["open", "message", "heartbeat", "error"]) stream.addEventListener(type, heardServer);
  stream.onopen = position ? () => showStatus("") : refresh;
  stream.onmessage = refresh;
  stream.onerror = () => {
    reconnectLater([SIGNED_OUT, FAILING].includes(status) ? status : DISCONNECTED);
    refresh();
  };
}

// Return a promise that resolves when the page is at least as new as this call, or when the fetch has failed.
export function refresh() {
  const shown = new Promise((resolve) => waiters.push(resolve));
  refreshRequested = true;
  refreshLoop ??= (async () => {
    while (refreshRequested) {
      refreshRequested = false;
      await fetchAndRender();
      if (refreshRequested) await new Promise((resolve) => setTimeout(resolve, MIN_REFRESH_GAP_MS));
    }
    refreshLoop = null;
  })();
  return shown;
}

async function fetchAndRender() {
  const [address, resolvers] = [location.href, waiters.splice(0)];
  try {
    const page = await fetchPage(address);
    if (!page || address !== location.href) return;
    if (stream?.readyState === EventSource.OPEN) showStatus("");
    render(page);
  } catch (error) {
    reportError(error);
  } finally {
    for (const resolve of resolvers) resolve();
  }
}

// Return the page's new document, or show why there is none.
async function fetchPage(address) {
  // The stream asks for a refresh when the server answers again.
  if (isServerSilent()) return null;
  const signal = AbortSignal.any([whileServerAnswers(), AbortSignal.timeout(FETCH_TIMEOUT_MS)]);
  const slow = setTimeout(() => status || showStatus(SLOW), SLOW_MS);
  let response, text;
  try {
    response = await fetch(address, { headers: { "X-Live-Update": "1" }, signal });
    text = await response.text();
  } catch {
    if (!isServerSilent()) reconnectLater(signal.aborted ? SLOW : DISCONNECTED);
    return null;
  } finally {
    clearTimeout(slow);
  }
  const page = new DOMParser().parseFromString(text, "text/html");
  if (response.status === 401) reconnectLater(SIGNED_OUT);
  else if (response.status >= 500 || !page.getElementById("page")) reconnectLater(FAILING);
  else return page;
  return null;
}

function render(page) {
  const focused = document.activeElement;
  // A listener cancels this event to keep what the user is reading.
  if (!document.dispatchEvent(new CustomEvent("rendering", { cancelable: true, detail: page }))) return;
  document.title = page.title;
  patchOrReplace(document.getElementById("page"), page.getElementById("page"));
  if (focused !== document.activeElement) {
    // A card that changed columns is a new element with the old id.
    const replacement = focused.isConnected ? focused : document.getElementById(focused.getAttribute("id"));
    (replacement ?? document.getElementById("main")).focus({ preventScroll: true });
  }
  document.dispatchEvent(new Event("rendered"));
}

// A patch that fails would leave a mix of two states, and would fail again on each later update.
function patchOrReplace(old, fresh) {
  try {
    patch(old, fresh.cloneNode(true));
  } catch (error) {
    old.replaceWith(fresh);
    reportError(error);
  }
}

const withoutHash = () => location.pathname + location.search;
let shownAddress = withoutHash();

// Show the URL that is now in the address bar. The event "navigated" follows, unless another URL has replaced it.
async function showAddress({ restored }) {
  const address = (shownAddress = withoutHash());
  const main = document.getElementById("main");
  main.setAttribute("aria-busy", "true");
  await refresh();
  if (address !== shownAddress) return;
  main.removeAttribute("aria-busy");
  document.dispatchEvent(new CustomEvent("navigated", { detail: { restored } }));
}

// Show another URL of this page without a reload or a new history entry.
export function replaceUrl(address) {
  history.replaceState(null, "", address);
  return showAddress({ restored: false });
}

// Show another URL of this page without a reload, as a new history entry. The page does not scroll.
export function pushUrl(address) {
  if (new URL(address, location.href).href !== location.href) history.pushState(null, "", address);
  return showAddress({ restored: false });
}

on("click", "a[data-in-page]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  pushUrl(link.getAttribute("href"));
});
// A link to a part of the page also fires this event.
addEventListener("popstate", () => withoutHash() === shownAddress || showAddress({ restored: true }));

onSilence(() => {
  // The old stream may be dead although the server is not, as after a change of network.
  connect();
  showStatus(SILENT);
});
document.addEventListener("visibilitychange", () => connect());
// The user may come back from a terminal or an editor, where they changed files or branches.
addEventListener("focus", () => refresh());
addEventListener("offline", () => reconnectLater());
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && connect());
setInterval(() => document.hidden || refresh(), TIMESTAMP_REFRESH_MS);
// Transcripts and workers' files are not in the log, so no event announces a change to them.
setInterval(() => !document.hidden && document.querySelector("[data-poll]") && refresh(), TRANSCRIPT_POLL_MS);
connect(document.body.dataset.position);
