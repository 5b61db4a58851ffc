
// Appended to vis-network's own file, and run once in each browser tab.

const [pushState, replaceState] = [history.pushState.bind(history), history.replaceState.bind(history)];
let urlAtLastInput = null;
for (const eventType of ["pointerdown", "keydown"]) {
  addEventListener(eventType, ({ target }) => (urlAtLastInput = target.closest?.("header") ? null : location.href), true);
}
addEventListener("popstate", () => (urlAtLastInput = null));

// Streamlit treats the menu's link to the current page as a plain rerun. A URL without parameters asks the server for
// the latest work instead, and a new history entry keeps the earlier screen for Back.
let isAfterBack = false;
addEventListener("popstate", ({ isTrusted }) => (isAfterBack = isTrusted));
addEventListener("click", (event) => {
  const link = event.target.closest?.("header a");
  if (link?.pathname !== location.pathname || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  event.stopPropagation();
  (isAfterBack ? pushState : replaceState)(history.state, "", location.pathname);
  dispatchEvent(new PopStateEvent("popstate"));
}, true);

history.pushState = (state, title, url) => {
  const next = new URL(url, location);
  // Streamlit adds a history entry whenever the URL changes, so Back would step through every slider move.
  if (next.pathname === location.pathname) return replaceState(state, title, next);
  // When a button opens another page, that page's parameters may arrive first. They are not the old entry's.
  if (urlAtLastInput && urlAtLastInput !== location.href) {
    next.search = location.search;
    replaceState(history.state, "", urlAtLastInput);
  }
  urlAtLastInput = null;
  pushState(state, title, next);
};

export default function dispatchReady(component) {
  window.libraryComponent = component;
  window.dispatchEvent(new Event("vis-ready"));
}
