// The patient screen: both eyes side by side, over all visits.

import { useState } from "preact/hooks";
import { EmptyState, Loaded } from "../components/feedback.js";
import { ActionButton, Checkbox, SelectField } from "../components/fields.js";
import { getAnalysisPath } from "../core/api.js";
import { downloadFile } from "../core/downloads.js";
import { toClinicalText } from "../core/errors.js";
import { formatCount, formatDate, formatPatientId } from "../core/format.js";
import { html } from "../core/html.js";
import { formatLabelWithUnit } from "../core/labels.js";
import { useJson } from "../core/resource.js";
import { formatAddress, updateQuery } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { Asymmetry } from "./asymmetry.js";
import { DeletionDialog, DeletionReport } from "./deletion.js";
import { EyePanel } from "./eye_panel.js";
import { listProtocols, listVisits } from "./protocols.js";
import { Trends } from "./trends.js";

/** @import { PatientDeletion, Timeline } from "api-types" */
/** @import { Protocol } from "./protocols.js" */
/** @typedef {{patient_id: string, patient_id_issuer?: string}} PatientQuery */

/** @param {import("../core/router.js").Route} props */
export function PatientScreen({ query }) {
  const { patient_id, patient_id_issuer } = query;
  if (!patient_id) return html`<${MissingPatient} />`;
  const patient = { patient_id, patient_id_issuer };
  // The key discards an open dialog when the address names another patient.
  return html`<${Patient} key=${JSON.stringify(patient)} patient=${patient} query=${query} />`;
}

function MissingPatient() {
  return html`<${EmptyState} title="This patient has no images">They may have been deleted. <a href="#/worklist">Open the worklist</a><//>`;
}

/** @param {{patient: PatientQuery, query: Record<string, string>}} props */
function Patient({ patient, query }) {
  /** @type {import("../core/resource.js").Resource<Timeline>} */
  const timeline = useJson("/v1/timeline", { query: patient });
  const [isDeleting, setIsDeleting] = useState(false);
  const [deletion, setDeletion] = useState(/** @type {PatientDeletion | null} */ (null));
  const visits = listVisits(timeline.data?.series ?? []);
  const report = useJson(visits.length ? `${getAnalysisPath(visits[0].analysis_id)}/report.json` : null);
  if (deletion) return html`<${DeletionReport} deletion=${deletion} />`;
  if (timeline.error?.status === 404) return html`<${MissingPatient} />`;

  const protocols = listProtocols(timeline.data?.series ?? []);
  const protocol = protocols.find(({ id }) => id === query.protocol) ?? protocols[0];
  const names = protocol ? selectBiomarkers(protocol, query.plot) : [];
  const title = [report.data?.facts.Patient, formatPatientId(timeline.data ?? { patient_id: patient.patient_id })]
    .filter(Boolean)
    .join(" · ");
  const dates = [...new Set(visits.flatMap(({ acquired_at }) => acquired_at?.slice(0, 10) ?? []))].sort();
  const period = dates
    .filter((_, index) => index === 0 || index === dates.length - 1)
    .map(formatDate)
    .join(" to ");
  const downloadPdf = () =>
    downloadFile("/v1/timeline.pdf", { ...patient, biomarkers: query.plot && names.join(",") }, patient.patient_id);
  const renderTimeline = (/** @type {Timeline} */ data) => html`
    ${protocol && html`<${ProtocolView} timeline=${data} protocols=${protocols} protocol=${protocol} names=${names} query=${query} />`}
    ${!protocol && html`<${EmptyState} title="No results yet">None of this patient’s images has a result.<//>`}
    <ul class="notes">${data.notes.map((note) => html`<li>${toClinicalText(note)}</li>`)}</ul>
    ${canWrite.value && html`<div class="row end"><button class="danger" onClick=${() => setIsDeleting(true)}>Delete patient</button></div>`}
  `;
  return html`
    <header class="patient-banner">
      <h1 title=${title}><bdi>${title}</bdi></h1>
      <span class="details">${timeline.data && [formatCount(visits.length, "image"), period].filter(Boolean).join(" · ")}</span>
      <nav class="row" aria-label="This patient">
        <a class="button" href=${formatAddress("worklist", "", patient)}>All images</a>
        ${protocol && html`<${ActionButton} action=${downloadPdf}>Timeline PDF<//>`}
      </nav>
    </header>
    <div class="page"><${Loaded} resource=${timeline}>${renderTimeline}<//></div>
    ${isDeleting && html`<${DeletionDialog} patient=${patient} title=${title} onDeleted=${setDeletion} onClose=${() => setIsDeleting(false)} />`}
  `;
}

/** @param {{timeline: Timeline, protocols: Protocol[], protocol: Protocol, names: string[], query: Record<string, string>}} props */
function ProtocolView({ timeline, protocols, protocol, names, query }) {
  const hasKnownEye = protocol.series.some(({ eye }) => eye);
  const eyes = [...(hasKnownEye ? ["R", "L"] : []), ...protocol.series.filter(({ eye }) => !eye).map(() => null)];
  const protocolOptions = protocols.map(({ id, label, series }) => [id, `${label} (${listVisits(series).length})`]);
  const trends = new Map(protocol.series.flatMap(({ biomarkers }) => Object.entries(biomarkers)));
  const biomarkerOptions = [...trends]
    .map(([name, trend]) => [name, formatLabelWithUnit(trend)])
    .sort(([, a], [, b]) => a.localeCompare(b));
  return html`
    <div class="row section-heading">
      ${
        protocols.length > 1
          ? html`<${SelectField} label="Image type" value=${protocol.id} options=${protocolOptions}
              onChange=${(/** @type {string} */ id) => updateQuery({ protocol: id }, { replace: false })} />`
          : html`<h2>${protocol.label}</h2>`
      }
      <${Checkbox} checked=${Boolean(query.overlay)} onChange=${(/** @type {boolean} */ isOn) => updateQuery({ overlay: isOn ? "1" : "" })}>
        Show segmentation
      <//>
    </div>
    <div class="eye-panels">
      ${eyes.map((eye) => html`<${EyePanel} eye=${eye} series=${protocol.series.find((series) => series.eye === eye)} query=${query} />`)}
    </div>
    <div class="row section-heading">
      <h2>Measurements over time</h2>
      <${SelectField} label="Another biomarker" value=${trends.has(query.plot) ? query.plot : ""}
        options=${[["", "None"], ...biomarkerOptions]} onChange=${(/** @type {string} */ plot) => updateQuery({ plot })} />
    </div>
    <${Trends} allSeries=${protocol.series} names=${names} />
    <${Asymmetry} asymmetries=${timeline.asymmetry} allSeries=${protocol.series} names=${names} selectedDate=${query.asymmetry} />
  `;
}

/** Return the names of the key biomarkers, after `requestedName` if it was measured. @param {Protocol} protocol */
function selectBiomarkers({ series }, requestedName = "") {
  const isMeasured = series.some(({ biomarkers }) => Object.hasOwn(biomarkers, requestedName));
  return [
    ...new Set([...(isMeasured ? [requestedName] : []), ...series.flatMap(({ key_biomarkers }) => key_biomarkers)]),
  ];
}
