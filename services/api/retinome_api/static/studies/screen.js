// One study, association or reference range: its progress, its result and its report.

import { getCohortName } from "../cohorts/summary.js";
import { EmptyState, ErrorNotice, Loaded } from "../components/feedback.js";
import { ActionButton } from "../components/fields.js";
import { StatusBadge } from "../components/identity.js";
import { fetchJson, sendRequest } from "../core/api.js";
import { openSignedLink } from "../core/downloads.js";
import { formatCount, formatDateTime } from "../core/format.js";
import { html } from "../core/html.js";
import { formatPercentage, useCatalog } from "../core/labels.js";
import { confirmAction } from "../core/prompts.js";
import { isUnfinished, useJson } from "../core/resource.js";
import { captureView, formatAddress, navigate } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { AssociationResult } from "./association_result.js";
import { JobList } from "./job_list.js";
import { JOB_KINDS } from "./kinds.js";
import { toStudyText } from "./messages.js";
import { RangeResult } from "./range_result.js";
import { StudyResult } from "./study_result.js";

/** @import { AssociationJob, ReferenceFitJob, StudyJob } from "api-types" */
/** @typedef {Map<string, import("../core/labels.js").BiomarkerLabel>} Labels */

const RESULT_VIEWS = new Map(
  Object.entries({ studies: StudyResult, associations: AssociationResult, ranges: RangeResult }),
);

/** @param {import("../core/router.js").Route} props */
export function StudiesScreen({ screen, id }) {
  return id
    ? html`<${JobScreen} kindName=${screen} id=${id} />`
    : html`<div class="page"><h1>Studies</h1><${JobList} /></div>`;
}

/** @param {{kindName: string, id: string}} props */
function JobScreen({ kindName, id }) {
  const { noun, path: collectionPath, describe } = JOB_KINDS[kindName];
  const path = `${collectionPath}/${id}`;
  /** @type {import("../core/resource.js").Resource<StudyJob | AssociationJob | ReferenceFitJob>} */
  const resource = useJson(path, {
    pollWhile: (/** @type {StudyJob | AssociationJob | ReferenceFitJob} */ job) => isUnfinished(job),
  });
  const job = resource.data;
  const cohort = useJson(job?.cohort ? `/v1/cohorts/${job.cohort}` : null).data;
  const labels = useCatalog();
  if (resource.error?.status === 404) {
    return html`<${EmptyState} title="This ${noun} is not here">It may have been deleted. <a href="#/studies">Open the studies</a><//>`;
  }
  if (!job) return html`<${Loaded} resource=${resource} />`;

  const { result } = job;
  const listAddress = job.cohort ? formatAddress("cohorts", job.cohort, { tab: "studies" }) : "#/studies";
  const cancelJob = async () => {
    const question = {
      title: `Stop this ${noun}?`,
      message: "Its progress will be lost.",
      action: "Stop",
      cancel: "Continue",
    };
    if (await confirmAction(question)) await sendRequest(`${path}/cancel`, { method: "POST" }).finally(resource.reload);
  };
  const deleteJob = async () => {
    const isViewShown = captureView();
    const message = "Its result and its report will be deleted permanently. Anything activated from it stays in use.";
    if (!(await confirmAction({ title: `Delete this ${noun}?`, message, action: "Delete" }))) return;
    await sendRequest(path, { method: "DELETE" });
    if (isViewShown()) navigate(listAddress, { replace: true });
  };
  const openReport = () => openSignedLink(async () => (await fetchJson(path)).links.report);
  const renderResult = (/** @type {Labels} */ labelsByName) => html`
    ${
      result?.warnings.length
        ? html`<ul class="notice warning warnings" aria-label="Warnings">
            ${result.warnings.map((warning) => html`<li>${toStudyText(warning, labelsByName)}</li>`)}
          </ul>`
        : null
    }
    <${RESULT_VIEWS.get(kindName)} job=${job} result=${result} labels=${labelsByName} />
    <ul class="notes">${result?.notes.map((note) => html`<li>${toStudyText(note, labelsByName)}</li>`)}</ul>
  `;
  const action = isUnfinished(job)
    ? html`<${ActionButton} key="stop" action=${cancelJob}>Stop ${noun}<//>`
    : html`<${ActionButton} key="delete" class="danger" action=${deleteJob}>Delete ${noun}<//>`;
  return html`
    <header class="patient-banner">
      <h1>${describe(job.design)}</h1>
      <${StatusBadge} job=${{ status: job.status }} />
      <span class="details">${[cohort && getCohortName(cohort), formatDateTime(job.created_at)].filter(Boolean).join(" · ")}</span>
      <nav class="row" aria-label="This ${noun}">
        <a class="button" href=${listAddress}>${job.cohort ? "Cohort" : "List"}</a>
        ${result && html`<${ActionButton} class="primary" action=${openReport}>Open report<//>`}
      </nav>
    </header>
    <div class="page">
      <${ErrorNotice} ...${resource} />
      ${isUnfinished(job) && html`<${JobProgress} progress=${job.progress} />`}
      ${job.error && html`<p class="notice error" role="alert">${toStudyText(job.error.detail, labels.data)}</p>`}
      ${job.status === "canceled" && html`<p class="notice">It was stopped before it had a result.</p>`}
      ${result && html`<${Loaded} resource=${labels}>${renderResult}<//>`}
      ${canWrite.value && html`<div class="row end">${action}</div>`}
    </div>
  `;
}

/** @param {{progress: import("api-types").Progress | null}} props */
function JobProgress({ progress }) {
  const secondsLeft = progress?.seconds_left;
  const timeLeft =
    secondsLeft &&
    (secondsLeft < 60 ? "under a minute" : `about ${formatCount(Math.round(secondsLeft / 60), "minute")}`);
  return html`
    <section class="card stack">
      <div class="row">
        <strong class="grow" role="status">${progress?.stage ?? "Waiting to start"}</strong>
        ${progress && html`<span>${formatPercentage(progress.done)}${timeLeft ? `, ${timeLeft} left` : ""}</span>`}
      </div>
      <progress aria-label="Progress" value=${progress?.done ?? 0} />
      <small>You can leave this page. It continues on the server.</small>
    </section>
  `;
}
