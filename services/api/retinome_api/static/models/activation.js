// The activation of a study's classifier or of a fitted reference range, and its retirement.

import { useState } from "preact/hooks";
import { Loaded } from "../components/feedback.js";
import { ActionButton, Form, TextField } from "../components/fields.js";
import { sendRequest } from "../core/api.js";
import { MODALITY_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { confirmAction } from "../core/prompts.js";
import { useAction, useJson } from "../core/resource.js";
import { isAdmin } from "../core/session.js";

/** @typedef {import("api-types").ClassifierEntry | import("api-types").RangeEntry} Entry */

/** `source` is the field that names the job. */
const MODEL_KINDS = {
  classifiers: { noun: "classifier", path: "/v1/classifiers", source: "study", output: "its prediction" },
  ranges: { noun: "reference range", path: "/v1/reference-ranges", source: "fit", output: "its percentiles" },
};
const NAME_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._-]*$/;

/** @param {{kindName: keyof typeof MODEL_KINDS, jobId: string, modality: string}} props */
export function Activation({ kindName, jobId, modality }) {
  const { noun, path, source, output } = MODEL_KINDS[kindName];
  const entries = useJson(path);
  const [text, setText] = useState("");
  const name = text.trim().replaceAll(/\s+/g, "-");
  const isValid = NAME_PATTERN.test(name);
  const activate = async () => {
    await sendRequest(path, { method: "POST", json: { [source]: jobId, name } });
    entries.reload();
  };
  const { run, isBusy, error } = useAction(activate, { isErrorInline: true });
  /** @param {{items: Entry[]}} page */
  const renderState = ({ items }) => {
    const entry = items.find((item) => Reflect.get(item, source) === jobId);
    if (entry) {
      return html`
        <div class="row">
          <strong>${entry.name}</strong><${ModelStatus} entry=${entry} /><${StatusButton} kindName=${kindName} entry=${entry} onChange=${entries.reload} />
        </div>
      `;
    }
    if (!isAdmin.value) return html`<p>It is not active. Only an administrator can activate it.</p>`;
    const isTaken = items.some((item) => item.name === name);
    const nameError = isTaken
      ? `Another ${noun} has this name.`
      : name && !isValid && "Use only A to Z, digits, spaces, dots and hyphens.";
    return html`
      <${Form} class="row inline-form" onSubmit=${run}>
        <${TextField} label="Name on reports" value=${text} onChange=${setText} required maxlength="64" error=${nameError || error?.message} />
        <button class="primary" disabled=${Boolean(nameError)} aria-busy=${isBusy}>Activate ${noun}</button>
      <//>
    `;
  };
  return html`
    <section class="card stack" aria-label="Use on new images">
      <h2>Use on new images</h2>
      <p class="muted">While it is active, each new image of the type “${MODALITY_LABELS[modality]}” gets ${output}, for all users. Stored results do not change.</p>
      <${Loaded} resource=${entries}>${renderState}<//>
    </section>
  `;
}

/** @param {{entry: Entry}} props */
export function ModelStatus({ entry }) {
  return entry.status === "active"
    ? html`<span class="badge info">Active</span>`
    : html`<span class="badge">Retired</span>`;
}

/**
 * Retires an active entry, and activates a retired one. Only an administrator sees it.
 * @param {{kindName: keyof typeof MODEL_KINDS, entry: Entry, title?: string, onChange: () => void}} props
 */
export function StatusButton({ kindName, entry, title = entry.name, onChange }) {
  const { path, output } = MODEL_KINDS[kindName];
  const action = entry.status === "active" ? "Retire" : "Activate";
  const updateStatus = async () => {
    const message = `New images will ${action === "Retire" ? "no longer " : ""}get ${output}, for all users. Stored results do not change.`;
    if (!(await confirmAction({ title: `${action} “${title}”?`, message, action }))) return;
    await sendRequest(`${path}/${entry.name}/${action.toLowerCase()}`, { method: "POST" });
    onChange();
  };
  return isAdmin.value && html`<${ActionButton} action=${updateStatus} aria-label="${action} ${title}">${action}<//>`;
}

/** Deletes a retired entry. @param {{kindName: keyof typeof MODEL_KINDS, entry: Entry, onChange: () => void}} props */
export function DeleteModelButton({ kindName, entry, onChange }) {
  const deleteModel = async () => {
    const message = "It will be deleted permanently. Stored results do not change.";
    if (!(await confirmAction({ title: `Delete “${entry.name}”?`, message, action: "Delete" }))) return;
    await sendRequest(`${MODEL_KINDS[kindName].path}/${entry.name}`, { method: "DELETE" });
    onChange();
  };
  const canDelete = isAdmin.value && entry.status === "retired" && !Reflect.get(entry, "bundled");
  return (
    canDelete &&
    html`<${ActionButton} class="danger" action=${deleteModel} aria-label="Delete ${entry.name}">Delete<//>`
  );
}
