// The ways to add images to a cohort: files, directories, and images that are already analyzed.

import { useState } from "preact/hooks";
import { FileButton } from "../components/fields.js";
import { listChosenFiles, useFileDrop } from "../core/files.js";
import { html } from "../core/html.js";
import { showToast } from "../core/prompts.js";
import { suggestGroups } from "../worklist/scan_groups.js";
import { UploadDialog } from "../worklist/upload_dialog.js";
import { enqueueUploads } from "../worklist/upload_queue.js";
import { ExistingImagesDialog } from "./existing_images.js";
import { SHEET_EXTENSIONS } from "./label_sheet.js";
import { buildRequests } from "./upload_requests.js";

/** @import { Draft } from "../worklist/upload_dialog.js" */

/** @param {{cohort: import("api-types").Cohort, onJoined: () => void}} props */
export function AddImageButtons({ cohort, onJoined }) {
  const [draft, setDraft] = useState(/** @type {Draft | null} */ (null));
  const [isChoosingExisting, setIsChoosingExisting] = useState(false);
  /** @param {import("../core/files.js").ChosenFile[]} files */
  const addFiles = (files) => {
    const images = files.filter(
      ({ path }) => !SHEET_EXTENSIONS.some((extension) => path.toLowerCase().endsWith(extension)),
    );
    if (images.length < files.length) showToast("Tables are not images. Add the sheet under “Sheet”.");
    else if (!files.length) showToast("There are no files to add.", { isError: true });
    if (images.length)
      setDraft({ details: {}, ...draft, groups: [...(draft?.groups ?? []), ...suggestGroups(images)] });
  };
  const isDragging = useFileDrop(addFiles);
  const chooseFiles = (/** @type {File[]} */ files) => addFiles(listChosenFiles(files));
  const submit = async () => {
    if (!draft) return;
    setDraft(null);
    enqueueUploads(await buildRequests(draft.groups), draft.details, cohort.links.analyses);
  };
  return html`
    <div class="row">
      <${FileButton} isPrimary multiple onChange=${chooseFiles}>Add images<//>
      <${FileButton} isDirectory onChange=${chooseFiles}>Add directory<//>
      <button onClick=${() => setIsChoosingExisting(true)}>Add from the worklist</button>
    </div>
    ${isDragging && !draft && html`<div class="drop-target">Drop images or directories</div>`}
    ${draft && html`<${UploadDialog} draft=${draft} onChange=${setDraft} onSubmit=${submit} onClose=${() => setDraft(null)} />`}
    ${isChoosingExisting && html`<${ExistingImagesDialog} cohort=${cohort} onJoined=${onJoined} onClose=${() => setIsChoosingExisting(false)} />`}
  `;
}
