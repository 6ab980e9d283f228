// The state of the confirmation dialog and of the toast, which components/prompts.js displays.

import { signal } from "@preact/signals";

/** @typedef {{title: string, message: import("./html.js").Children, action: string, cancel?: string}} Question */

export const pendingQuestion = signal(
  /** @type {(Question & {resolve: (isConfirmed: boolean) => void}) | null} */ (null),
);
export const toast = signal(/** @type {{message: string, isError: boolean} | null} */ (null));

/** Ask `question` in a modal dialog, and resolve to the answer. @param {Question} question @returns {Promise<boolean>} */
export function confirmAction(question) {
  answerQuestion(false);
  return new Promise((resolve) => {
    pendingQuestion.value = { ...question, resolve };
  });
}

/** Close the open dialog of `confirmAction`, if any. @param {boolean} isConfirmed */
export function answerQuestion(isConfirmed) {
  pendingQuestion.peek()?.resolve(isConfirmed);
  pendingQuestion.value = null;
}

/** Show `message` briefly. An error stays until it is dismissed. @param {string} message */
export function showToast(message, { isError = false } = {}) {
  toast.value = { message, isError };
}
