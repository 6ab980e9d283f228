// The table of analyses.

import { StatusBadge } from "../components/identity.js";
import { Thumbnail } from "../components/thumbnail.js";
import { toClinicalText } from "../core/errors.js";
import { EYE_LABELS, formatDate, formatDateTime, getImageName, MODALITY_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { formatAddress } from "../core/router.js";

/** @import { AnalysisSummary } from "api-types" */

const HEADINGS = ["Patient", "Eye", "Image type", "Examined", "Reference", "Status", "Received"];

/** @param {{analyses: AnalysisSummary[]}} props */
export function AnalysisTable({ analyses }) {
  return html`
    <table class="worklist" aria-label="Analyses" onKeyDown=${moveFocus}>
      <thead>
        <tr>
          <th><span class="visually-hidden">Preview</span></th>
          ${HEADINGS.map((heading) => html`<th>${heading}</th>`)}
        </tr>
      </thead>
      <tbody>${analyses.map((analysis) => html`<${AnalysisRow} key=${analysis.id} analysis=${analysis} />`)}</tbody>
    </table>
  `;
}

/** @param {{analysis: AnalysisSummary}} props */
function AnalysisRow({ analysis }) {
  const { id, patient_id, patient_id_issuer, eye, modality, acquired_at, error } = analysis;
  return html`
    <tr>
      <td class="preview"><${Thumbnail} analysis=${analysis} /></td>
      <th scope="row">
        <a href=${formatAddress("analyses", id)}>
          <strong><bdi>${patient_id ?? getImageName(analysis)}</bdi>${patient_id_issuer && ` (${patient_id_issuer})`}</strong>
          <small><bdi>${patient_id ? getImageName(analysis) : "No patient ID"}</bdi></small>
        </a>
      </th>
      <td>${eye && EYE_LABELS[eye]}</td>
      <td>${modality && MODALITY_LABELS[modality]}</td>
      <td>${acquired_at && formatDate(acquired_at)}</td>
      <td class="reference">${analysis.reference}</td>
      <td>
        <${StatusBadge} job=${analysis} /> ${analysis.supersedes && html`<span class="badge info">Revised</span>`}
        ${error && html`<small class="reason">${toClinicalText(error.detail)}</small>`}
      </td>
      <td class="muted received">${formatDateTime(analysis.created_at)}</td>
    </tr>
  `;
}

/** Focus the row of the analysis `id`, which scrolls it into view. @param {string} id */
export function focusRow(id) {
  const selector = `.worklist a[href="${formatAddress("analyses", id)}"]`;
  /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();
}

/** Move the focus to the next or previous row on an arrow key. @param {KeyboardEvent} event */
function moveFocus(event) {
  if (!["ArrowDown", "ArrowUp"].includes(event.key) || !(event.target instanceof Element)) return;
  const row = event.target.closest("tr");
  event.preventDefault();
  (event.key === "ArrowDown" ? row?.nextElementSibling : row?.previousElementSibling)?.querySelector("a")?.focus();
}
