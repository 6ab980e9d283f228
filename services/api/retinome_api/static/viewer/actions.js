// The buttons that delete an analysis or analyze it again.

import { useMemo } from "preact/hooks";
import { ActionButton } from "../components/fields.js";
import { createIdempotencyKey, fetchJson, getAnalysisPath, sendRequest } from "../core/api.js";
import { getImageName } from "../core/format.js";
import { html } from "../core/html.js";
import { confirmAction, showToast } from "../core/prompts.js";
import { captureView, formatAddress, navigate } from "../core/router.js";
import { getListPosition, replaceListedId } from "../worklist/position.js";

/** @import { Analysis } from "api-types" */

/** @param {{analysis: Analysis}} props */
export function DeleteButton({ analysis }) {
  const deleteImage = async () => {
    const isViewShown = captureView();
    const path = getAnalysisPath(analysis.id);
    /** @type {{items: {id: string, name: string | null}[]}} */
    const { items: cohorts } = await fetchJson(`${path}/cohorts`);
    const cohortNames = new Intl.ListFormat("en").format(
      cohorts.map(({ name }) => (name ? `“${name}”` : "without a name")),
    );
    const patient = analysis.patient_id ? ` of patient ${analysis.patient_id}` : "";
    const message = html`
      <div class="stack">
        <p><strong>${getImageName(analysis)}</strong>${patient} will be deleted permanently, with its results and all its revisions.</p>
        ${
          cohorts.length > 0 &&
          html`<p class="notice warning">
            It is in the ${cohorts.length > 1 ? "cohorts" : "cohort"} ${cohortNames}, and will be missing from later studies.
          </p>`
        }
      </div>
    `;
    if (!isViewShown() || !(await confirmAction({ title: "Delete this image?", message, action: "Delete" }))) return;
    await sendRequest(path, { method: "DELETE", query: { all_revisions: true } });
    replaceListedId(analysis.id);
    showToast(`${getImageName(analysis)} was deleted.`);
    if (isViewShown()) navigate(getListPosition().address, { replace: true });
  };
  return html`<${ActionButton} class="danger" action=${deleteImage}>Delete image<//>`;
}

/** Deletes only this revision, which makes its predecessor current. @param {{analysis: Analysis & {supersedes: string}}} props */
export function UndoRevisionButton({ analysis: { id, supersedes } }) {
  const undoRevision = async () => {
    const isViewShown = captureView();
    const path = getAnalysisPath(id);
    await fetchJson(getAnalysisPath(supersedes)); // Without its predecessor, this would delete the image.
    const message = "This revision will be deleted permanently, and the one before it becomes current.";
    if (!isViewShown() || !(await confirmAction({ title: "Withdraw this revision?", message, action: "Withdraw" })))
      return;
    await sendRequest(path, { method: "DELETE" });
    replaceListedId(id, supersedes);
    if (isViewShown()) navigate(formatAddress("analyses", supersedes), { replace: true });
  };
  return html`<${ActionButton} action=${undoRevision}>Withdraw this revision<//>`;
}

/** @param {{analysis: Analysis}} props */
export function ReanalyzeButton({ analysis: { id } }) {
  const headers = useMemo(() => ({ "Idempotency-Key": createIdempotencyKey() }), [id]);
  const reanalyze = async () => {
    const isViewShown = captureView();
    const revision = await fetchJson(`${getAnalysisPath(id)}/revisions`, { method: "POST", headers });
    replaceListedId(id, revision.id);
    if (isViewShown()) navigate(formatAddress("analyses", revision.id));
  };
  return html`<${ActionButton} action=${reanalyze} title="With the current version of Retinome. Corrections are kept.">Analyse again<//>`;
}
