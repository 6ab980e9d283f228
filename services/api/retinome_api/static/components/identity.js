// Who and what an analysis is of, and its state.

import {
  describeStatus,
  formatDate,
  formatEye,
  formatPatientId,
  getImageName,
  MODALITY_LABELS,
} from "../core/format.js";
import { html } from "../core/html.js";

/** @import { Children } from "../core/html.js" */

/** @param {{job: Parameters<typeof describeStatus>[0]}} props */
export function StatusBadge({ job }) {
  const [label, tone] = describeStatus(job);
  return html`<span class="badge ${tone}">${label}</span>`;
}

/** @param {{eye: string | null}} props */
export function EyeLabel({ eye }) {
  return html`<span class="eye">${formatEye(eye)}</span>`;
}

/**
 * The bar that keeps the patient and the eye in view. `children` are the actions at its end.
 * `details` replaces the image's type, date and name.
 * @param {{analysis: import("api-types").AnalysisSummary, patientName?: string, details?: string, children?: Children}} props
 */
export function PatientBanner({ analysis, patientName, details, children }) {
  const { modality, acquired_at } = analysis;
  const patient = [patientName, formatPatientId(analysis)].filter(Boolean).join(" · ");
  const imageDetails = [
    modality && MODALITY_LABELS[modality],
    acquired_at && formatDate(acquired_at),
    patient ? getImageName(analysis) : "No patient ID",
  ];
  const title = patient || getImageName(analysis);
  return html`
    <header class="patient-banner">
      <h1 title=${title}><bdi>${title}</bdi></h1>
      <${EyeLabel} eye=${analysis.eye} />
      <span class="details">${details ?? imageDetails.filter(Boolean).join(" · ")}</span>
      ${children}
    </header>
  `;
}
