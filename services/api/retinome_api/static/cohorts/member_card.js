// One image on the contact sheet.

import { ActionButton } from "../components/fields.js";
import { StatusBadge } from "../components/identity.js";
import { Thumbnail } from "../components/thumbnail.js";
import { toClinicalText } from "../core/errors.js";
import { EYE_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { formatAddress } from "../core/router.js";
import { canWrite } from "../core/session.js";

/**
 * @param {{member: import("api-types").CohortAnalysis, labels?: Map<string, import("../core/labels.js").BiomarkerLabel>,
 *   onToggle: () => Promise<void>}} props
 */
export function MemberCard({ member, labels, onToggle }) {
  const {
    id,
    name,
    patient_id,
    eye,
    excluded,
    gradable,
    quality_score,
    is_outlier,
    outlier_score,
    outlier_biomarker,
    error,
  } = member;
  const identity = [patient_id && `ID ${patient_id}`, eye && EYE_LABELS[eye]].filter(Boolean).join(" · ");
  const action = excluded ? "Include" : "Exclude";
  const outlierLabel = labels?.get(outlier_biomarker ?? "")?.label;
  return html`
    <li class="card ${excluded ? "excluded" : ""}">
      <a href=${formatAddress("analyses", id)} title=${name}><${Thumbnail} analysis=${member} /><bdi>${name}</bdi></a>
      <div class="badges">
        ${excluded && html`<span class="badge info">Excluded</span>`}
        ${!gradable && html`<${StatusBadge} job=${member} />`}
        ${is_outlier && html`<span class="badge warning">Outlier</span>`}
      </div>
      ${identity && html`<small>${identity}</small>`}
      ${is_outlier && outlierLabel && html`<small class="warning-text">${outlierLabel}: ${outlier_score?.toFixed(1)} SD from the median</small>`}
      ${error && html`<small class="error-text">${toClinicalText(error.detail)}</small>`}
      <div class="row">
        <small class="grow">${quality_score !== null && `Quality ${quality_score.toFixed(2)}`}</small>
        ${canWrite.value && html`<${ActionButton} action=${onToggle} aria-label="${action} ${name}">${action}<//>`}
      </div>
    </li>
  `;
}
