// The deletion of a patient: its confirmation, and the report of what remains.

import { useState } from "preact/hooks";
import { ErrorNotice } from "../components/feedback.js";
import { Form, TextField } from "../components/fields.js";
import { Dialog } from "../components/prompts.js";
import { fetchJson } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { useAction } from "../core/resource.js";
import { formatAddress } from "../core/router.js";

/** @import { PatientDeletion, RetainedItem } from "api-types" */

/** @type {Record<string, [label: string, screen: string]>} */
const LINKS_BY_KIND = {
  study: ["Study", "studies"],
  association: ["Association", "associations"],
  reference_fit: ["Reference range", "ranges"],
  cohort_labels: ["Sheet of a cohort", "cohorts"],
  analysis: ["Image", "analyses"],
};

/**
 * @param {{patient: import("./screen.js").PatientQuery, title: string, onDeleted: (deletion: PatientDeletion) => void,
 *   onClose: () => void}} props
 */
export function DeletionDialog({ patient, title, onDeleted, onClose }) {
  const [typedId, setTypedId] = useState("");
  const isConfirmed = typedId.trim() === patient.patient_id.trim();
  const { run, isBusy, error } = useAction(
    async () => onDeleted(await fetchJson("/v1/patients", { method: "DELETE", query: patient })),
    { isErrorInline: true },
  );
  return html`
    <${Dialog} title="Delete this patient?" onClose=${onClose}>
      <${Form} class="stack" onSubmit=${() => isConfirmed && run()}>
        <p><strong><bdi>${title}</bdi></strong></p>
        <p class="notice warning">
          Every image of both eyes will be deleted, with its results, corrections and comparisons, and the patient’s rows in
          the sheets of cohorts. This cannot be undone.
        </p>
        <${TextField} label="Type the patient ID to confirm" value=${typedId} onChange=${setTypedId} />
        <${ErrorNotice} error=${error} />
        <div class="row end">
          <button type="button" onClick=${onClose}>Cancel</button>
          <button class="danger" disabled=${!isConfirmed} aria-busy=${isBusy}>Delete permanently</button>
        </div>
      <//>
    <//>
  `;
}

/** @param {{deletion: PatientDeletion}} props */
export function DeletionReport({ deletion: { deleted, retained } }) {
  return html`
    <div class="page" role="status">
      <h1>The patient was deleted</h1>
      <p>Deleted: ${formatCount(deleted.analyses, "analysis", "analyses")} and ${formatCount(deleted.label_rows, "sheet row")}.</p>
      ${retained.length > 0 && html`<h2>These may still hold the patient’s data</h2><ul class="notes">${retained.map(renderRetainedItem)}</ul>`}
      <a href="#/worklist">Open the worklist</a>
    </div>
  `;
}

/** A link opens in a new tab, because this list cannot be loaded again. @param {RetainedItem} item */
function renderRetainedItem({ kind, id, reason }) {
  const [label, screen] = LINKS_BY_KIND[kind] ?? [`Classifier ${id}`];
  const address = screen ? formatAddress(screen, id) : formatAddress("models");
  return html`<li><a href=${address} target="_blank" rel="opener">${label}</a>: ${reason}</li>`;
}
