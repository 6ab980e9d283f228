// The dialog that adds images of the worklist to a cohort.

import { useState } from "preact/hooks";
import { ErrorNotice, Loaded } from "../components/feedback.js";
import { Checkbox, TextField } from "../components/fields.js";
import { Dialog } from "../components/prompts.js";
import { Thumbnail } from "../components/thumbnail.js";
import { sendRequest } from "../core/api.js";
import { EYE_LABELS, formatCount, formatDate, formatPatientId, getImageName, MODALITY_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { useAction, usePagedList } from "../core/resource.js";

/** @import { AnalysisSummary, Cohort } from "api-types" */

const MAX_IDS_PER_REQUEST = 1000;

/** @param {{cohort: Cohort, onJoined: () => void, onClose: () => void}} props */
export function ExistingImagesDialog({ cohort, onJoined, onClose }) {
  const [searchText, setSearchText] = useState("");
  const [selectedIds, setSelectedIds] = useState(/** @type {Set<string>} */ (new Set()));
  const list = usePagedList("/v1/analyses", { q: searchText.trim(), status: "succeeded" });
  const addMembers = async () => {
    const ids = [...selectedIds];
    while (ids.length) {
      await sendRequest(`${cohort.links.self}/members`, {
        method: "POST",
        json: { analysis_ids: ids.splice(0, MAX_IDS_PER_REQUEST) },
      });
    }
    onJoined();
    onClose();
  };
  const { run, isBusy, error } = useAction(addMembers, { isErrorInline: true });
  /** Return the properties of a checkbox that selects `analyses`. @param {AnalysisSummary[]} analyses */
  const bindSelection = (analyses) => {
    const ids = new Set(analyses.map(({ id }) => id));
    const onChange = (/** @type {boolean} */ isChecked) =>
      setSelectedIds(isChecked ? selectedIds.union(ids) : selectedIds.difference(ids));
    return { checked: ids.isSubsetOf(selectedIds), onChange };
  };
  /** @param {{items: AnalysisSummary[], hasMore: boolean}} page */
  const renderList = ({ items, hasMore }) => {
    if (!items.length) return html`<p class="muted">No images match.</p>`;
    const rows = items.map(
      (analysis) => html`
        <li key=${analysis.id}>
          <${Checkbox} ...${bindSelection([analysis])}>
            <${Thumbnail} analysis=${analysis} /><span><bdi>${getImageName(analysis)}</bdi><small>${describeImage(analysis)}</small></span>
          <//>
        </li>
      `,
    );
    return html`
      <${Checkbox} ...${bindSelection(items)}>Select the ${formatCount(items.length, "image")} shown<//>
      <ul class="file-groups existing-images">${rows}${hasMore && html`<li><button onClick=${list.loadMore}>Show older</button></li>`}</ul>
    `;
  };
  return html`
    <${Dialog} title="Add from the worklist" isWide onClose=${onClose}>
      <${TextField} label="Search" type="search" placeholder="Patient ID, reference or file name" maxlength="200" value=${searchText} onChange=${setSearchText} />
      <${Loaded} resource=${list}>${renderList}<//>
      <${ErrorNotice} error=${error} />
      <div class="row end">
        <button onClick=${onClose}>Cancel</button>
        <button class="primary" disabled=${!selectedIds.size} aria-busy=${isBusy} onClick=${() => run()}>Add ${formatCount(selectedIds.size, "image")}</button>
      </div>
    <//>
  `;
}

/** @param {AnalysisSummary} analysis */
function describeImage(analysis) {
  const { eye, modality, acquired_at } = analysis;
  const parts = [
    formatPatientId(analysis),
    eye && EYE_LABELS[eye],
    modality && MODALITY_LABELS[modality],
    acquired_at && formatDate(acquired_at),
  ];
  return parts.filter(Boolean).join(" · ");
}
