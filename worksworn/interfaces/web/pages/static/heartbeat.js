// Notices a server that accepts connections but does not answer. A request's duration cannot tell that from a slow
// page, so this listens for the heartbeat that a live server sends on the event stream every 2 seconds.
const SILENCE_S = 7;

let requests = new AbortController();
let quietS = 0;
let silent = false;

// Return the signal for a new request. It aborts once the server is found to be silent, however long that takes.
export const whileServerAnswers = () => requests.signal;

export const isServerSilent = () => silent;

export function heardServer() {
  quietS = 0;
  silent = false;
}

// Call the callback after each period of silence.
export function onSilence(callback) {
  // Count ticks, not time: a tab that was busy or asleep has yet to read what the server sent meanwhile.
  setInterval(() => {
    // A background tab has no event stream.
    quietS = document.hidden ? 0 : quietS + 1;
    if (quietS < SILENCE_S) return;
    quietS = 0;
    silent = true;
    requests.abort();
    requests = new AbortController();
    callback();
  }, 1000);
}
