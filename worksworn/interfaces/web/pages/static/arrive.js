// Runs on the "signed out" page. A browser leaves the cookie out when a link on another site leads here, even a sign-in
// link that has just set it. So ask whether this page has the cookie, and if it does, open the address again from here.
// The other site cannot frame or read this window, and requesting a page changes nothing. It could put the page under a
// click, so click_guard.js looks for the referrer that this sets.
document.documentElement.hidden = true;
fetch("/static/icon.svg", { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(5000) })
  .then((response) => response.ok, () => false)
  .then((isSignedIn) => {
    if (!isSignedIn) return (document.documentElement.hidden = false);
    const address = location.href;
    // Going to the current address would only scroll, if it has a fragment.
    history.replaceState(null, "", "/?arriving");
    location.replace(address);
  });
