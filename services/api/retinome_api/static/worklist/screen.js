// The worklist: the analyses that match the address, and the way to add more.

import { useEffect, useRef, useState } from "preact/hooks";
import { EmptyState, Loaded } from "../components/feedback.js";
import { ActionButton, FileButton } from "../components/fields.js";
import { downloadFile } from "../core/downloads.js";
import { listChosenFiles, useFileDrop } from "../core/files.js";
import { html } from "../core/html.js";
import { showToast } from "../core/prompts.js";
import { isUnfinished, usePagedList } from "../core/resource.js";
import { formatAddress, navigate } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { useShortcuts } from "../core/shortcuts.js";
import { Filters, toApiQuery } from "./filters.js";
import { getReturnPosition, saveListPosition } from "./position.js";
import { suggestGroups } from "./scan_groups.js";
import { AnalysisTable, focusRow } from "./table.js";
import { UploadDialog } from "./upload_dialog.js";
import { UploadProgress } from "./upload_progress.js";
import { clearUploads, enqueueUploads, sentCount, uploads } from "./upload_queue.js";

/** @import { AnalysisSummary } from "api-types" */
/** @import { Draft } from "./upload_dialog.js" */

const POLL_INTERVAL_MS = 1500;

/** @param {import("../core/router.js").Route} props */
export function WorklistScreen({ query }) {
  const apiQuery = toApiQuery(query);
  const [position] = useState(getReturnPosition);
  const list = usePagedList("/v1/analyses", apiQuery, {
    pollWhile: (/** @type {AnalysisSummary[]} */ items) => items.some(isUnfinished),
    intervalMs: POLL_INTERVAL_MS,
    minItemCount: position?.itemCount,
  });
  const { draft, addFiles, editUpload, dialog } = useUploadDraft();
  const isDragging = useFileDrop(addFiles, canWrite.value);
  const isPolling = !list.error && list.data?.items.some(isUnfinished);
  useEffect(() => {
    if (sentCount.value && !isPolling) list.reload();
  }, [sentCount.value, Boolean(isPolling)]); // The last poll may have started before the last upload ended.
  useEffect(() => list.data && saveListPosition(list.data.items.map(({ id }) => id)), [list.data]);
  const isLoaded = Boolean(list.data);
  const hasReturned = useRef(false);
  useEffect(() => {
    if (!isLoaded || hasReturned.current) return;
    hasReturned.current = true;
    if (position) focusRow(position.id);
  }, [isLoaded]);
  useShortcuts({ "/": () => /** @type {HTMLElement | null} */ (document.querySelector("[type=search]"))?.focus() });

  const chooseFiles = (/** @type {File[]} */ files) => addFiles(listChosenFiles(files));
  /** @param {{items: AnalysisSummary[], hasMore: boolean}} page */
  const renderList = ({ items, hasMore }) => {
    if (items.length) {
      return html`<${AnalysisTable} analyses=${items} />${hasMore && html`<button onClick=${list.loadMore}>Show older</button>`}`;
    }
    if (Object.keys(query).length)
      return html`<${EmptyState} title="No images match">Change the search or the filters.<//>`;
    return html`<${EmptyState} title="No images yet">
      ${canWrite.value && "Drop fundus, infrared SLO or OCTA images here, as image files or DICOM."}
    <//>`;
  };
  return html`
    <div class="page">
      <div class="row">
        <h1 class="grow worklist-title">Worklist</h1>
        <button onClick=${list.reload}>Refresh</button>
        <${ActionButton} action=${() => downloadFile("/v1/analyses.csv", apiQuery)}
          title="The measurements of every image that matches">Export CSV<//>
        ${
          canWrite.value &&
          html`
            <${FileButton} isDirectory onChange=${chooseFiles}>Add directory<//>
            <${FileButton} isPrimary multiple onChange=${chooseFiles}>Add images<//>
          `
        }
      </div>
      <${UploadProgress} onEdit=${editUpload} />
      <${Filters} query=${query} />
      <${Loaded} resource=${list}>${renderList}<//>
      ${isDragging && !draft && html`<div class="drop-target">Drop images or directories</div>`}
      ${dialog}
    </div>
  `;
}

/** Hold the files that are chosen but not yet queued. A single image opens in the viewer once it is sent. */
function useUploadDraft() {
  const [draft, setDraft] = useState(/** @type {(Draft & {replacedId?: string}) | null} */ (null));
  const [singleUploadId, setSingleUploadId] = useState("");
  const analysisId = uploads.value.find(({ id }) => id === singleUploadId)?.analysisId;
  useEffect(() => {
    if (analysisId && !draft) navigate(formatAddress("analyses", analysisId));
    if (analysisId) setSingleUploadId("");
  }, [analysisId]);

  /** @param {import("../core/files.js").ChosenFile[]} files */
  const addFiles = (files) => {
    if (!files.length) return showToast("There are no files to add.", { isError: true });
    setDraft({ details: {}, ...draft, groups: [...(draft?.groups ?? []), ...suggestGroups(files)] });
  };
  /** @param {import("./upload_queue.js").Upload} upload */
  const editUpload = ({ id, content }) =>
    content && setDraft({ groups: [content.group], details: content.details, replacedId: id });
  const submit = () => {
    if (!draft) return;
    clearUploads(({ id }) => id === draft.replacedId);
    const ids = enqueueUploads(draft.groups, draft.details);
    setSingleUploadId(ids.length === 1 ? ids[0] : "");
    setDraft(null);
  };
  const dialog =
    draft &&
    html`<${UploadDialog} draft=${draft} onSubmit=${submit} onClose=${() => setDraft(null)}
      onChange=${(/** @type {Draft} */ changes) => setDraft({ ...draft, ...changes })} />`;
  return { draft, addFiles, editUpload, dialog };
}
