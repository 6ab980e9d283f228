// The comparison screen: two visits of one eye, aligned.

import { useState } from "preact/hooks";
import { EmptyState, ErrorNotice, Loading } from "../components/feedback.js";
import { PatientBanner } from "../components/identity.js";
import { Thumbnail } from "../components/thumbnail.js";
import { fetchJson, getAnalysisPath } from "../core/api.js";
import { toClinicalText } from "../core/errors.js";
import { formatDate, getImageName, getPatientQuery } from "../core/format.js";
import { html } from "../core/html.js";
import { useJson, useResource } from "../core/resource.js";
import { formatAddress } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { MissingAnalysis } from "../viewer/screen.js";
import { AlignedImages } from "./aligned_images.js";
import { Changes } from "./changes.js";

/** @import { Analysis, ComparisonSummary, StoredComparison } from "api-types" */
/** @typedef {{x: number, y: number, points?: number[][]}} Finding */

/** @param {import("../core/router.js").Route} props */
export function ComparisonScreen({ query }) {
  const { baseline: baselineId, follow_up: followUpId, view } = query;
  if (!baselineId || !followUpId) {
    return html`<${EmptyState} title="There is nothing to compare">Choose two visits on the screen of a patient.<//>`;
  }
  return html`<${Comparison} key="${baselineId}/${followUpId}" baselineId=${baselineId} followUpId=${followUpId} view=${view} />`;
}

/** @param {{baselineId: string, followUpId: string, view?: string}} props */
function Comparison({ baselineId, followUpId, view }) {
  /** @type {import("../core/resource.js").Resource<Analysis>[]} */
  const analyses = [useJson(getAnalysisPath(baselineId)), useJson(getAnalysisPath(followUpId))];
  const report = useJson(`${getAnalysisPath(baselineId)}/report.json`);
  const resource = useResource((signal) => loadComparison(baselineId, followUpId, signal), []);
  const [finding, setFinding] = useState(/** @type {Finding | null} */ (null));
  const [baseline, followUp] = analyses.map(({ data }) => data);
  if (!baseline || !followUp) return html`<${MissingAnalysis} resource=${analyses[baseline ? 1 : 0]} />`;

  const captions = [formatCaption("Baseline", baseline), formatCaption("Follow-up", followUp)];
  const visitLinks = [baseline, followUp].map(
    (analysis, index) =>
      html`<a href=${formatAddress("analyses", analysis.id)}><${Thumbnail} analysis=${analysis} />${captions[index]}</a>`,
  );
  const renderContent = () => {
    const comparison = resource.data;
    if (comparison === undefined)
      return resource.error ? html`<${ErrorNotice} ...${resource} />` : html`<${Loading}>Aligning the images<//>`;
    if (!comparison?.registration.succeeded) {
      const title = comparison ? "These images could not be aligned" : "These visits have not been compared yet";
      const reason = comparison?.registration.reason ?? "A read-only key can open a comparison, but cannot make one.";
      return html`<div role="status"><${EmptyState} title=${title}>${toClinicalText(reason)}<//></div><div class="visit-links large">${visitLinks}</div>`;
    }
    return html`
      <div class="workspace">
        <${AlignedImages} comparison=${comparison} image=${baseline.result?.image} captions=${captions} requestedView=${view} finding=${finding} />
        <aside class="side-panel">
          <div class="panel-content">
            <${Changes} comparison=${comparison} keyNames=${report.data?.key_biomarkers ?? []} finding=${finding} onSelect=${setFinding} />
            <div class="visit-links">${visitLinks}</div>
          </div>
        </aside>
      </div>
    `;
  };
  return html`
    <${PatientBanner} analysis=${baseline} patientName=${report.data?.facts.Patient} details=${captions.join(" · ")}>
      ${baseline.patient_id && html`<a class="button" href=${formatAddress("patient", "", getPatientQuery(baseline))}>Patient</a>`}
    <//>
    ${listWarnings(baseline, followUp).map((warning) => html`<p class="notice warning">${warning}</p>`)}
    ${renderContent()}
  `;
}

/**
 * Return the stored comparison of two analyses, or else make it. Returns null if the key may not make one.
 * @param {string} baseline @param {string} follow_up @param {AbortSignal} signal @returns {Promise<StoredComparison | null>}
 */
async function loadComparison(baseline, follow_up, signal) {
  /** @type {{items: ComparisonSummary[]}} */
  const { items } = await fetchJson("/v1/comparisons", { query: { analysis: follow_up, limit: 1000 }, signal });
  const stored = items.find((item) => item.baseline === baseline && item.follow_up === follow_up);
  if (stored) return fetchJson(`/v1/comparisons/${stored.id}`, { signal });
  return canWrite.peek()
    ? fetchJson("/v1/comparisons", { method: "POST", json: { baseline, follow_up }, signal })
    : null;
}

/** @param {string} role @param {Analysis} analysis */
const formatCaption = (role, analysis) =>
  `${role}: ${analysis.acquired_at ? formatDate(analysis.acquired_at) : getImageName(analysis)}`;

/** @param {Analysis} baseline @param {Analysis} followUp */
function listWarnings(baseline, followUp) {
  const [patient, otherPatient] = [baseline, followUp].map((analysis) => JSON.stringify(getPatientQuery(analysis)));
  return [
    patient !== otherPatient &&
      `The follow-up is not filed under this patient. Its patient ID is ${followUp.patient_id ?? "missing"}.`,
    baseline.eye && followUp.eye && baseline.eye !== followUp.eye && "The follow-up is filed as the other eye.",
    (baseline.superseded_by || followUp.superseded_by) &&
      "One of these results has been revised since. Compare the visits again from the patient’s screen.",
  ].filter(Boolean);
}
