// What is known about the image of a result, its revisions, and the versions that made it.

import { Loaded } from "../components/feedback.js";
import { StatusBadge } from "../components/identity.js";
import { getAnalysisPath } from "../core/api.js";
import { formatDateTime } from "../core/format.js";
import { html } from "../core/html.js";
import { useJson } from "../core/resource.js";
import { formatAddress } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { DeleteButton, ReanalyzeButton, UndoRevisionButton } from "./actions.js";

/** @import { AnalysisSummary } from "api-types" */

/** @param {{analysis: import("./analysis_data.js").SucceededAnalysis, report: import("api-types").Wording}} props */
export function Details({ analysis, report }) {
  const revisions = useJson(`${getAnalysisPath(analysis.id)}/revisions`);
  // The report gives this time in UTC.
  const facts = { ...report.facts, Analysed: formatDateTime(analysis.finished_at ?? analysis.created_at) };
  const isCurrent = !analysis.superseded_by;
  const hasPredecessor = revisions.data?.items.some(
    (/** @type {AnalysisSummary} */ { id }) => id === analysis.supersedes,
  );
  /** @param {AnalysisSummary} revision */
  const renderRevision = (revision) => html`
    <li class="row">
      <a href=${formatAddress("analyses", revision.id, { tab: "details" })}>
        ${revision.supersedes ? "Revision" : "Original"} of ${formatDateTime(revision.created_at)}
      </a>
      <${StatusBadge} job=${revision} />
      ${revision.id === analysis.id && html`<span class="badge info">Shown</span>`}
    </li>
  `;
  return html`
    <dl class="facts">${Object.entries(facts).map(([name, value]) => html`<dt>${name}</dt><dd><bdi>${value}</bdi></dd>`)}</dl>
    <h3>History</h3>
    <${Loaded} resource=${revisions}>
      ${(/** @type {{items: AnalysisSummary[]}} */ { items }) => html`<ul class="stack history">${items.map(renderRevision)}</ul>`}
    <//>
    ${
      canWrite.value &&
      html`
        <div class="row">
          ${isCurrent && html`<${ReanalyzeButton} analysis=${analysis} />`}
          ${isCurrent && hasPredecessor && html`<${UndoRevisionButton} analysis=${analysis} />`}
          <${DeleteButton} analysis=${analysis} />
        </div>
      `
    }
    <h3>Versions</h3>
    <small>${report.versions}</small>
    <h3>Keyboard</h3>
    <dl class="facts">
      <dt><kbd>+</kbd> <kbd>-</kbd> <kbd>0</kbd></dt><dd>Zoom in, out, and to the whole image</dd>
      <dt><kbd>[</kbd> <kbd>]</kbd></dt><dd>Previous and next vessel</dd>
      <dt><kbd>O</kbd></dt><dd>Show or hide all markings</dd>
      <dt><kbd>P</kbd> <kbd>N</kbd></dt><dd>Previous and next image of the worklist</dd>
      <dt><kbd>C</kbd> <kbd>W</kbd></dt><dd>Correct; return to the worklist</dd>
    </dl>
  `;
}
