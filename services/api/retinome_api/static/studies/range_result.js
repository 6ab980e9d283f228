// The result of a reference range: whom it describes, and its activation.

import { formatCount, MODALITY_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { getBiomarkerTitle } from "../core/labels.js";
import { Activation } from "../models/activation.js";
import { formatAgeSpans } from "../models/screen.js";

/** @param {{job: import("api-types").ReferenceFitJob, result: import("api-types").RangeSummary, labels: import("./screen.js").Labels}} props */
export function RangeResult({ job, result, labels }) {
  const biomarkers = result.biomarkers.map((name) => getBiomarkerTitle(labels, name));
  return html`
    <section class="card stack">
      <h2>Controls</h2>
      <dl class="facts">
        <dt>Image type</dt><dd>${MODALITY_LABELS[result.modality]}</dd>
        <dt>Fitted on</dt><dd>${formatCount(result.row_count, "image")} of ${formatCount(result.subject_count, "patient")}</dd>
        <dt>Applies to</dt><dd>${formatAgeSpans(result)}</dd>
        <dt>Biomarkers</dt><dd>${biomarkers.map((label) => html`<div>${label}</div>`)}</dd>
      </dl>
      <small>The report plots each range by age, and gives its calibration.</small>
    </section>
    <${Activation} kindName="ranges" jobId=${job.id} modality=${result.modality} />
  `;
}
