// The review of chosen files before they are sent: their details, and their grouping into OCTA scans.

import { useState } from "preact/hooks";
import { Checkbox, Form } from "../components/fields.js";
import { ImageDetailsFields, parseImageDetails } from "../components/image_details.js";
import { Dialog } from "../components/prompts.js";
import { formatCount, PROJECTION_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { useUnsavedWork } from "../core/unsaved_work.js";
import { hasRepeatedPart, IMAGE_PART, mergeFiles, PROJECTIONS, splitGroup } from "./scan_groups.js";

/** @import { FileGroup } from "./scan_groups.js" */
/** @typedef {{groups: FileGroup[], details: import("../components/image_details.js").ImageDetails}} Draft */

/** @param {{draft: Draft, onChange: (draft: Draft) => void, onSubmit: () => void, onClose: () => void}} props */
export function UploadDialog({ draft, onChange, onSubmit, onClose }) {
  const { groups, details } = draft;
  const [selection, setSelection] = useState(/** @type {FileGroup[]} */ ([]));
  const selectedGroups = groups.filter((group) => selection.includes(group));
  const selectedFiles = selectedGroups.flat();
  const isValid = groups.length > 0 && parseImageDetails(details).isValid && !groups.some(hasRepeatedPart);
  useUnsavedWork(true, "The chosen images have not been sent.");

  /** @param {FileGroup[]} oldGroups @param {FileGroup[]} newGroups */
  const replaceGroups = (oldGroups, newGroups) => {
    const replace = (/** @type {FileGroup} */ group) => (oldGroups.includes(group) ? [] : [group]);
    onChange({ details, groups: groups.flatMap((group) => (group === oldGroups[0] ? newGroups : replace(group))) });
  };
  const rows = groups.map(
    (group) => html`
      <${GroupRow} group=${group} isSelected=${selection.includes(group)}
        onSelect=${(/** @type {boolean} */ isSelected) =>
          setSelection(isSelected ? [...selection, group] : selection.filter((other) => other !== group))}
        onReplace=${(/** @type {FileGroup[]} */ newGroups) => replaceGroups([group], newGroups)} />
    `,
  );
  return html`
    <${Dialog} title="Add images" isWide onClose=${onClose}>
      <${Form} class="stack" onSubmit=${() => isValid && onSubmit()}>
        <ul class="file-groups" aria-label="Chosen files">${rows}</ul>
        <div class="row">
          <button type="button" disabled=${!selectedFiles.length || selectedFiles.length > PROJECTIONS.length}
            onClick=${() => replaceGroups(selectedGroups, [mergeFiles(selectedFiles)])}>Group as one OCTA scan</button>
          <small class="grow hint">
            Tick the projections of one scan, so that they get one result. Names that differ only in a word such as
            “superficial” or “deep” are grouped for you.
          </small>
        </div>
        <h3>Details, all optional</h3>
        <small>They apply to ${groups.length > 1 ? `all ${groups.length} images` : "this image"}, and replace what a file says.</small>
        <${ImageDetailsFields} details=${details} emptyLabel="Automatic"
          onChange=${(/** @type {Draft["details"]} */ newDetails) => onChange({ groups, details: newDetails })} />
        <div class="row end dialog-actions">
          <button type="button" onClick=${onClose}>Cancel</button>
          <button class="primary" autofocus disabled=${!isValid}>Analyse ${formatCount(groups.length, "image")}</button>
        </div>
      <//>
    <//>
  `;
}

/**
 * @param {{group: FileGroup, isSelected: boolean, onSelect: (isSelected: boolean) => void,
 *   onReplace: (groups: FileGroup[]) => void}} props
 */
function GroupRow({ group, isSelected, onSelect, onReplace }) {
  const isScan = group[0].part !== IMAGE_PART;
  const projectionRows = group.map(
    (file, index) => html`
      <label class="row projection">
        <bdi class="grow">${file.path}</bdi>
        <select value=${file.part} aria-label="Projection of ${file.path}"
          onChange=${(/** @type {import("../core/html.js").InputChange} */ event) =>
            onReplace([group.with(index, { ...file, part: event.currentTarget.value })])}>
          ${PROJECTIONS.map((name) => html`<option value=${name}>${PROJECTION_LABELS[name]}</option>`)}
        </select>
      </label>
    `,
  );
  return html`
    <li>
      <div class="row">
        <span class="grow">
          <${Checkbox} checked=${isSelected} onChange=${onSelect}>
            ${isScan ? html`<strong>OCTA scan, ${formatCount(group.length, "projection")}</strong>` : html`<bdi>${group[0].path}</bdi>`}
          <//>
        </span>
        ${isScan && html`<button type="button" class="quiet" onClick=${() => onReplace(splitGroup(group))}>Ungroup</button>`}
        <button type="button" class="quiet" aria-label="Remove ${group[0].path}" onClick=${() => onReplace([])}>Remove</button>
      </div>
      ${isScan && projectionRows}
      ${hasRepeatedPart(group) && html`<small class="error-text" role="alert">Each file needs a different projection.</small>`}
    </li>
  `;
}
