// The re-analysis and the deletion of a cohort.

import { ActionButton } from "../components/fields.js";
import { fetchJson, sendRequest } from "../core/api.js";
import { formatCount, formatDateTime } from "../core/format.js";
import { html } from "../core/html.js";
import { confirmAction, showToast } from "../core/prompts.js";
import { captureView, navigate } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { getCohortName } from "./summary.js";

/** @param {import("./screen.js").TabProps} props */
export function Management({ cohort, reloadCohort }) {
  const { links, expires_at } = cohort;
  const name = getCohortName(cohort);
  const reanalyze = async () => {
    const message =
      "Each image gets a new result, and keeps its corrections and its row in the sheet. Studies wait until all have finished.";
    if (!(await confirmAction({ title: "Analyse every image again?", message, action: "Analyse again" }))) return;
    const { items } = await fetchJson(`${links.self}/reanalyze`, { method: "POST" });
    showToast(`${formatCount(items.length, "image")} will be analysed again.`);
    reloadCohort();
  };
  const deleteCohort = async () => {
    const isViewShown = captureView();
    const message = `“${name}” will be deleted permanently, with its sheet, its studies, and the images that were uploaded to it.`;
    if (!(await confirmAction({ title: "Delete this cohort?", message, action: "Delete" }))) return;
    await sendRequest(links.self, { method: "DELETE" });
    showToast(`“${name}” was deleted.`);
    if (isViewShown()) navigate("#/cohorts", { replace: true });
  };
  return html`
    ${expires_at && html`<p class="notice warning">Unless it is used again, this cohort will be deleted on ${formatDateTime(expires_at)}.</p>`}
    ${
      canWrite.value &&
      html`
        <section class="card stack">
          <h2>Analyse again</h2>
          <p class="muted">After an update of Retinome, this measures all images in the same way, with the active classifiers and reference ranges.</p>
          <div class="row"><${ActionButton} action=${reanalyze}>Analyse all again<//></div>
        </section>
        <section class="card stack">
          <h2>Delete</h2>
          <p class="muted">Images that were added from the worklist, or that another cohort has, are kept. So are activated classifiers and reference ranges.</p>
          <div class="row"><${ActionButton} class="danger" action=${deleteCohort}>Delete cohort<//></div>
        </section>
      `
    }
  `;
}
