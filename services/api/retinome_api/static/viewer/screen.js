// The viewer: one analysis, under the name of its patient.

import { useEffect } from "preact/hooks";
import { EmptyState, ErrorNotice, Loaded, Loading } from "../components/feedback.js";
import { PatientBanner } from "../components/identity.js";
import { toClinicalText } from "../core/errors.js";
import { describeStatus, getPatientQuery } from "../core/format.js";
import { html } from "../core/html.js";
import { useCatalog } from "../core/labels.js";
import { isUnfinished } from "../core/resource.js";
import { formatAddress, navigate, updateQuery } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { useShortcuts } from "../core/shortcuts.js";
import { getListPosition, saveOpenedId } from "../worklist/position.js";
import { DeleteButton, ReanalyzeButton } from "./actions.js";
import { useAnalysis } from "./analysis_data.js";
import { Details } from "./details.js";
import { Downloads } from "./downloads.js";
import { Findings } from "./findings.js";
import { ImagePanel } from "./image_panel.js";

/** @import { Analysis, Wording } from "api-types" */

const TABS = new Map(
  Object.entries({
    findings: { label: "Findings", component: Findings },
    downloads: { label: "Downloads", component: Downloads },
    details: { label: "Details", component: Details },
  }),
);

/** @param {import("../core/router.js").Route} props */
export function ViewerScreen({ id, query }) {
  const { analysis: resource, report } = useAnalysis(id);
  const analysis = resource.data;
  if (!analysis) return html`<${MissingAnalysis} resource=${resource} />`;
  return html`
    <${PatientBanner} analysis=${analysis} patientName=${report.data?.facts.Patient}><${Navigation} analysis=${analysis} /><//>
    <${ErrorNotice} ...${resource} />
    ${
      analysis.superseded_by &&
      html`<p class="notice warning">
        A later revision replaces this result. <a href=${formatAddress("analyses", analysis.superseded_by)}>Open it</a>
      </p>`
    }
    ${analysis.result ? html`<${ResultView} analysis=${analysis} report=${report} query=${query} />` : html`<${JobState} analysis=${analysis} />`}
  `;
}

/** The state of an analysis that has not loaded. @param {{resource: import("../core/resource.js").Resource<unknown>}} props */
export function MissingAnalysis({ resource }) {
  if (resource.error?.status !== 404)
    return resource.error ? html`<${ErrorNotice} ...${resource} />` : html`<${Loading} />`;
  return html`<${EmptyState} title="This image is not here">It may have been deleted. <a href="#/worklist">Open the worklist</a><//>`;
}

/** @param {{analysis: Analysis}} props */
function Navigation({ analysis }) {
  const { address, previousId, nextId } = getListPosition(analysis.id, analysis.supersedes);
  useEffect(() => saveOpenedId(analysis.id), [analysis.id]);
  const canCorrect = canWrite.value && analysis.result && !analysis.superseded_by;
  const correctionsAddress = formatAddress("corrections", analysis.id);
  /** @param {string | undefined} id */
  const makeOpener = (id) => (id ? () => navigate(formatAddress("analyses", id)) : undefined);
  useShortcuts({
    p: makeOpener(previousId),
    n: makeOpener(nextId),
    w: () => navigate(address),
    c: canCorrect ? () => navigate(correctionsAddress) : undefined,
  });
  return html`
    <nav class="row" aria-label="This image">
      <a class="button" href=${address} title="Return to the list (W)">List</a>
      <button aria-label="Previous image" title="Previous image (P)" disabled=${!previousId} onClick=${makeOpener(previousId)}>‹</button>
      <button aria-label="Next image" title="Next image (N)" disabled=${!nextId} onClick=${makeOpener(nextId)}>›</button>
      ${analysis.patient_id && html`<a class="button" href=${formatAddress("patient", "", getPatientQuery(analysis))}>Patient</a>`}
      ${canCorrect && html`<a class="button primary" href=${correctionsAddress} title="Correct this result (C)">Correct</a>`}
    </nav>
  `;
}

/**
 * @param {{analysis: import("./analysis_data.js").SucceededAnalysis, query: Record<string, string>,
 *   report: import("../core/resource.js").Resource<Wording>}} props
 */
function ResultView({ analysis, report, query }) {
  const catalog = useCatalog();
  const { predictions, estimates, biomarkers } = analysis.result;
  // A contribution also locates a biomarker that the catalog no longer has.
  const contribution = [...predictions, ...estimates]
    .flatMap(({ explanation }) => explanation.contributions)
    .find(({ biomarker }) => biomarker === query.show);
  const definition = query.show in biomarkers ? catalog.data?.get(query.show) : undefined;
  const target = definition ?? (contribution && { ...contribution, name: query.show });
  const tabName = TABS.has(query.tab) ? query.tab : "findings";
  return html`
    <div class="workspace">
      <${ImagePanel} analysis=${analysis} report=${report.data} target=${target} requestedProjection=${query.projection} />
      <aside class="side-panel">
        <div class="tabs" role="group" aria-label="Panel">
          ${[...TABS].map(
            ([name, { label }]) =>
              html`<button aria-pressed=${name === tabName} onClick=${() => updateQuery({ tab: name === "findings" ? "" : name })}>${label}</button>`,
          )}
        </div>
        <div class="panel-content" key=${tabName}>
          <${Loaded} resource=${report}>
            ${(/** @type {Wording} */ wording) =>
              html`<${TABS.get(tabName)?.component} analysis=${analysis} report=${wording} catalog=${catalog} selectedName=${query.show} />`}
          <//>
        </div>
      </aside>
    </div>
  `;
}

/** @param {{analysis: Analysis}} props */
function JobState({ analysis }) {
  const [label] = describeStatus(analysis);
  const { error, supersedes } = analysis;
  let message = error ? toClinicalText(error.detail) : "It was canceled before it had a result.";
  if (isUnfinished(analysis)) message = "The result appears here when it is ready.";
  const canRetry = !isUnfinished(analysis) && label !== "Refused";
  const actions = html`${canRetry && html`<${ReanalyzeButton} analysis=${analysis} />`}<${DeleteButton} analysis=${analysis} />`;
  return html`
    <div class="job-state" role="status">
      <${EmptyState} title=${label}>${message}<//>
      <div class="row">
        ${supersedes ? html`<a class="button" href=${formatAddress("analyses", supersedes)}>Open the earlier result</a>` : canWrite.value && actions}
      </div>
    </div>
  `;
}
