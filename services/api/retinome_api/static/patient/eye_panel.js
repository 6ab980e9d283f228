// One eye: its visits, the image of the selected one, and the way to compare two.

import { useState } from "preact/hooks";
import { ErrorNotice } from "../components/feedback.js";
import { SelectField } from "../components/fields.js";
import { EyeLabel } from "../components/identity.js";
import { getPixelAspect } from "../components/image_stage.js";
import { Thumbnail } from "../components/thumbnail.js";
import { getAnalysisPath } from "../core/api.js";
import { toClinicalText } from "../core/errors.js";
import { formatEye } from "../core/format.js";
import { html } from "../core/html.js";
import { useImageUrl, useJson } from "../core/resource.js";
import { formatAddress, updateQuery } from "../core/router.js";
import { formatVisit } from "./protocols.js";

/** @import { Series, TimelineVisit } from "api-types" */

/** The parameter of the address that selects each eye's visit. @type {Record<string, string>} */
const PARAMETERS_BY_EYE = { R: "right", L: "left" };

/** @param {{eye: string | null, series?: Series, query: Record<string, string>}} props */
export function EyePanel({ eye, series, query }) {
  const label = formatEye(eye);
  const parameter = eye ? PARAMETERS_BY_EYE[eye] : "unknown";
  const visits = series?.visits ?? [];
  const visit =
    visits.find(({ analysis_id }) => analysis_id === query[parameter]) ??
    visits.findLast(({ acquired_at, gradable }) => acquired_at && gradable) ??
    visits.at(-1);
  const visitButtons = visits.map(
    (item) => html`
      <button key=${item.analysis_id} aria-pressed=${item === visit} onClick=${() => updateQuery({ [parameter]: item.analysis_id })}>
        <${Thumbnail} analysis=${{ id: item.analysis_id, status: "succeeded" }} />
        <span>${formatVisit(item, visits)}${!item.gradable && html`<small class="warning-text">Ungradable</small>`}</span>
      </button>
    `,
  );
  return html`
    <section class="card stack eye-panel" aria-label=${label}>
      <div class="row"><${EyeLabel} eye=${eye} />${visit && html`<span>${formatVisit(visit, visits)}</span>`}</div>
      ${
        visit
          ? html`
            <${VisitImage} visit=${visit} label=${label} hasOverlay=${Boolean(query.overlay)} />
            <div class="visit-strip" role="group" aria-label="Visits">${visitButtons}</div>
            ${visits.length > 1 && html`<${ComparisonPicker} visit=${visit} visits=${visits} />`}
          `
          : html`<p class="visit-image muted">No image of this eye</p>`
      }
    </section>
  `;
}

/** @param {{visit: TimelineVisit, label: string, hasOverlay: boolean}} props */
function VisitImage({ visit, label, hasOverlay }) {
  const path = getAnalysisPath(visit.analysis_id);
  const analysis = useJson(path);
  const image = useImageUrl(`${path}/${hasOverlay ? "overlay" : "image"}.jpg`);
  const aspect = analysis.data ? getPixelAspect(analysis.data.result.image) : 1;
  const style = { scale: aspect > 1 ? `${1 / aspect} 1` : `1 ${aspect}` };
  const warnings = [...(visit.gradable ? [] : [`Ungradable: ${visit.reasons.join("; ")}`]), ...visit.warnings];
  return html`
    <a class="visit-image" href=${formatAddress("analyses", visit.analysis_id)} title="Open in the viewer" aria-label="${label}: open in the viewer">
      ${image.data && html`<img src=${image.data} alt="" style=${style} />`}
    </a>
    <${ErrorNotice} subject="The image" ...${image} />
    ${warnings.map((warning) => html`<small class="warning-text">${toClinicalText(warning)}</small>`)}
  `;
}

/** `visits` are oldest first. @param {{visit: TimelineVisit, visits: TimelineVisit[]}} props */
function ComparisonPicker({ visit, visits }) {
  const [selectedId, setSelectedId] = useState("");
  const otherVisits = visits.filter((item) => item !== visit);
  const otherVisit =
    otherVisits.find(({ analysis_id }) => analysis_id === selectedId) ??
    otherVisits.find(({ gradable }) => gradable) ??
    otherVisits[0];
  const [baseline, follow_up] = visits
    .filter((item) => item === visit || item === otherVisit)
    .map(({ analysis_id }) => analysis_id);
  return html`
    <div class="row comparison-picker">
      <${SelectField} label="Compare with" value=${otherVisit.analysis_id} onChange=${setSelectedId}
        options=${otherVisits.map((item) => [item.analysis_id, formatVisit(item, visits)])} />
      <a class="button primary" href=${formatAddress("comparison", "", { baseline, follow_up })}>Compare</a>
    </div>
  `;
}
