// Addresses, of the form `#/SCREEN/ID?QUERY`. A browser never sends the fragment to a server.

import { signal } from "@preact/signals";
import { formatQuery } from "./api.js";
import { answerQuestion } from "./prompts.js";
import { confirmDiscard, hasUnsavedWork } from "./unsaved_work.js";

/** @typedef {{screen: string, id: string, query: Record<string, string>}} Route */

export const route = signal(parseAddress());
/** The position of the displayed route in this tab's history. */
let historyIndex = stampHistoryEntry(0);

/** Return the `href` of a view. @param {string} screen @param {string} [id] @param {import("./api.js").Query} [query] */
export function formatAddress(screen, id = "", query = {}) {
  return `#/${screen}${id && `/${encodeURIComponent(id)}`}${formatQuery(query)}`;
}

/** Show the view at `address`. With `replace`, Back skips the current view. @param {string} address */
export function navigate(address, { replace = false } = {}) {
  if (replace) {
    history.replaceState(history.state, "", address);
    route.value = parseAddress();
  } else location.hash = address;
}

/** Change parameters of the current address; an empty value removes one. @param {import("./api.js").Query} changes */
export function updateQuery(changes, { replace = true } = {}) {
  const { screen, id, query } = route.peek();
  navigate(formatAddress(screen, id, { ...query, ...changes }), { replace });
}

/** Return a test of whether the current view is still shown, so that a late response does not replace another one. */
export function captureView() {
  const capturedRoute = route.peek();
  return () => isCurrentView(capturedRoute);
}

/** @param {Route} other */
const isCurrentView = ({ screen, id }) => screen === route.peek().screen && id === route.peek().id;

/** @returns {Route} */
function parseAddress() {
  const [, screen, id = "", search] = /^#\/([^/?]*)(?:\/([\w-]*))?[^?]*(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { screen: screen || "worklist", id, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** Return the index of the current history entry. A new entry gets `newIndex`. @param {number} newIndex */
function stampHistoryEntry(newIndex) {
  if (history.state === null) history.replaceState(newIndex, "");
  return Number(history.state);
}

addEventListener("hashchange", async () => {
  const index = stampHistoryEntry(historyIndex + 1);
  const nextRoute = parseAddress();
  answerQuestion(false); // It was about the previous view, and Back is not blocked by a modal dialog.
  if (!isCurrentView(nextRoute) && hasUnsavedWork() && !(await confirmDiscard())) {
    if (history.state !== historyIndex) history.go(historyIndex - history.state);
    return;
  }
  historyIndex = index;
  route.value = nextRoute;
});
