// Modal dialogs, and the toast.

import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import { html } from "../core/html.js";
import { answerQuestion, pendingQuestion, toast } from "../core/prompts.js";
import { apiKey } from "../core/session.js";

const TOAST_DURATION_MS = 5000;

/**
 * A modal dialog that is open while it is rendered. Escape calls `onClose`.
 * @param {{title: string, onClose: () => void, isWide?: boolean, children: import("../core/html.js").Children}} props
 */
export function Dialog({ title, onClose, isWide, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const titleId = useId();
  const isSignedIn = apiKey.value !== null; // A modal dialog would block the sign-in form.
  useLayoutEffect(() => {
    const element = dialog.current;
    if (isSignedIn) element?.showModal();
    return () => element?.close();
  }, [isSignedIn]);
  /** @param {Event} event */
  const onCancel = (event) => {
    if (event.target !== dialog.current) return; // A file chooser's cancel event bubbles.
    event.preventDefault();
    onClose();
  };
  return html`
    <dialog ref=${dialog} class=${isWide && "wide"} aria-labelledby=${titleId} onCancel=${onCancel}>
      <div class="stack"><h2 id=${titleId}>${title}</h2>${children}</div>
    </dialog>
  `;
}

export function ConfirmationDialog() {
  const question = pendingQuestion.value;
  if (!question) return null;
  return html`
    <${Dialog} title=${question.title} onClose=${() => answerQuestion(false)}>
      <div>${question.message}</div>
      <div class="row end">
        <button onClick=${() => answerQuestion(false)}>${question.cancel ?? "Cancel"}</button>
        <button class="danger" onClick=${() => answerQuestion(true)}>${question.action}</button>
      </div>
    <//>
  `;
}

export function Toast() {
  const current = toast.value;
  const dismiss = () => {
    toast.value = null;
  };
  useEffect(() => {
    if (!current || current.isError) return;
    const timer = setTimeout(dismiss, TOAST_DURATION_MS);
    return () => clearTimeout(timer);
  }, [current]);
  if (!current) return null;
  return html`
    <div class="toast notice ${current.isError ? "error" : ""}" role=${current.isError ? "alert" : "status"}>
      <span>${current.message}</span><button class="quiet" onClick=${dismiss}>Dismiss</button>
    </div>
  `;
}
