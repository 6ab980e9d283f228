// Warnings before unsaved work is lost.

import { useLayoutEffect } from "preact/hooks";
import { confirmAction } from "./prompts.js";

/** What each mounted component would lose, as a sentence. @type {Set<{message: string}>} */
const warnings = new Set();

export const hasUnsavedWork = () => warnings.size > 0;

/**
 * While `isUnsaved`, ask before the user leaves the screen, reloads or closes the tab.
 * @param {boolean} isUnsaved @param {string} message
 */
export function useUnsavedWork(isUnsaved, message) {
  useLayoutEffect(() => {
    const warning = { message };
    if (isUnsaved) warnings.add(warning);
    return () => void warnings.delete(warning);
  }, [isUnsaved, message]);
}

/** Resolve to true if the user agrees to lose the unsaved work. */
export function confirmDiscard() {
  const message = [...warnings].map((warning) => warning.message).join(" ");
  return confirmAction({ title: "Leave without saving?", message, action: "Discard and leave", cancel: "Stay" });
}

addEventListener("beforeunload", (event) => {
  if (hasUnsavedWork()) event.preventDefault();
});
