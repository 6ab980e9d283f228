// The progress of the uploads, and those that were refused or failed.

import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { confirmAction } from "../core/prompts.js";
import { clearUploads, isActive, isUnsent, retryUpload, sentCount, uploads } from "./upload_queue.js";

/** @import { Upload } from "./upload_queue.js" */

/** `onEdit` reopens a refused upload. @param {{onEdit?: (upload: Upload) => void}} props */
export function UploadProgress({ onEdit }) {
  const allUploads = uploads.value;
  if (!allUploads.length) return null;
  const isRunning = allUploads.some(isActive);
  const problems = allUploads.filter(({ state }) => state === "refused" || state === "failed");
  const retryable = problems.filter(({ state, content }) => state === "failed" && content);
  const progress = allUploads.reduce((sum, upload) => sum + (isActive(upload) ? (upload.progress ?? 0) : 1), 0);
  const noun = allUploads.some(({ cohortPath }) => cohortPath) ? "upload" : "image";
  const rows = problems.map(
    (upload) => html`
      <li class="row" key=${upload.id}>
        <span class="badge error">${upload.state === "refused" ? "Refused" : "Not sent"}</span>
        <span class="grow"><strong><bdi>${upload.name}</bdi></strong> ${upload.message}</span>
        ${retryable.includes(upload) && html`<button onClick=${() => retryUpload(upload)}>Retry</button>`}
        ${upload.state === "refused" && upload.content && !upload.cohortPath && onEdit && html`<button onClick=${() => onEdit(upload)}>Edit details</button>`}
      </li>
    `,
  );
  return html`
    <section class="card stack uploads" aria-label="Uploads">
      <div class="row">
        <strong role="status">${sentCount.value} of ${formatCount(allUploads.length, noun)} sent</strong>
        ${isRunning ? html`<progress class="grow" aria-label="Upload progress" max=${allUploads.length} value=${progress} />` : html`<span class="grow" />`}
        ${retryable.length > 1 && html`<button onClick=${() => retryable.forEach(retryUpload)}>Retry all</button>`}
        <button onClick=${() => discardUploads(isRunning ? ({ state }) => state === "waiting" : () => true)}>
          ${isRunning ? "Stop" : "Clear"}
        </button>
      </div>
      ${rows.length > 0 && html`<ul>${rows}</ul>`}
    </section>
  `;
}

/** @param {(upload: Upload) => boolean} predicate */
async function discardUploads(predicate) {
  const lostCount = uploads.peek().filter((upload) => predicate(upload) && isUnsent(upload)).length;
  const message = `${formatCount(lostCount, "image")} will not be sent.`;
  if (!lostCount || (await confirmAction({ title: "Discard unsent images?", message, action: "Discard" }))) {
    clearUploads(predicate);
  }
}
