// The uploads of this tab. They continue on every screen, and those that were not sent are listed after a reload.

import { computed, effect, signal } from "@preact/signals";
import { parseImageDetails } from "../components/image_details.js";
import { createIdempotencyKey, isOffline, uploadForm } from "../core/api.js";
import { toApiError } from "../core/errors.js";
import { apiKey } from "../core/session.js";

const STORAGE_NAME = "retinome-uploads";
const MAX_CONCURRENT_UPLOADS = 2;
const MAX_AUTOMATIC_ATTEMPTS = 3;
const MAX_NAMED_FILES = 7;
const RETRY_DELAY_MS = 2000;
const INTERRUPTED_MESSAGE = "The page was closed before this file was sent. Add it again.";

/** @import { FileGroup } from "./scan_groups.js" */
/** @import { ImageDetails } from "../components/image_details.js" */
/**
 * @typedef {object} Upload
 * @property {string} id Also the idempotency key, so that a retry creates no second analysis.
 * @property {string} name
 * @property {string} [cohortPath] The API path that adds it to a cohort. It may then hold several images.
 * @property {"waiting" | "sending" | "sent" | "refused" | "failed"} state
 * @property {{group: FileGroup, details: ImageDetails}} [content] Absent after a reload.
 * @property {number} [progress] From 0 to 1.
 * @property {number} [failureCount]
 * @property {string} [message]
 * @property {string} [analysisId]
 */

export const uploads = signal(/** @type {Upload[]} */ (JSON.parse(sessionStorage.getItem(STORAGE_NAME) ?? "[]")));
/** The number of uploads that closing the tab would lose. */
export const unsentCount = computed(() => uploads.value.filter(isUnsent).length);
export const sentCount = computed(() => uploads.value.filter(({ state }) => state === "sent").length);

/** @param {Upload} upload */
export const isUnsent = ({ state, content }) => Boolean(content) && state !== "refused";
/** @param {Upload} upload */
export const isActive = ({ state }) => state === "waiting" || state === "sending";

/**
 * Queue one upload for each of `groups`, and return their ids.
 * @param {FileGroup[]} groups @param {ImageDetails} details @param {string} [cohortPath]
 */
export function enqueueUploads(groups, details, cohortPath) {
  /** @type {Upload[]} */
  const added = groups.map((group) => ({
    id: createIdempotencyKey(),
    name: group.length > MAX_NAMED_FILES ? `${group.length} files` : group.map(({ path }) => path).join(", "),
    cohortPath,
    state: "waiting",
    content: { group, details },
  }));
  const isBatchRunning = uploads.peek().some(isActive);
  uploads.value = [...uploads.peek().filter(({ state }) => isBatchRunning || state !== "sent"), ...added];
  return added.map(({ id }) => id);
}

/** @param {Upload} upload */
export const retryUpload = ({ id }) => updateUpload(id, { state: "waiting", failureCount: 0 });

/** Forget the uploads that match `predicate`. @param {(upload: Upload) => boolean} [predicate] */
export function clearUploads(predicate = () => true) {
  uploads.value = uploads.peek().filter((upload) => !predicate(upload));
}

/** @param {string} id @param {Partial<Upload>} changes */
function updateUpload(id, changes) {
  uploads.value = uploads.peek().map((upload) => (upload.id === id ? { ...upload, ...changes } : upload));
}

/** @param {Upload} upload */
async function sendUpload({ id, content, cohortPath, failureCount = 0 }) {
  updateUpload(id, { state: "sending", progress: 0 });
  const form = new FormData();
  for (const [name, value] of Object.entries(parseImageDetails(content?.details ?? {}).parts)) form.append(name, value);
  for (const { part, file, path } of content?.group ?? []) form.append(part, file, path);
  try {
    const analysis = await uploadForm(cohortPath ?? "/v1/analyses", form, {
      headers: { "Idempotency-Key": id },
      onProgress: (progress) => updateUpload(id, { progress }),
    });
    updateUpload(id, { state: "sent", analysisId: analysis.id, content: undefined });
  } catch (cause) {
    const { status, message, isTransient } = toApiError(cause);
    // A full queue and a replaced key are no fault of this upload.
    const newFailureCount = failureCount + Number(status !== 429 && status !== 401);
    if (isTransient && newFailureCount < MAX_AUTOMATIC_ATTEMPTS) {
      setTimeout(() => updateUpload(id, { state: "waiting", failureCount: newFailureCount }), RETRY_DELAY_MS);
    } else updateUpload(id, { state: isTransient || status === 403 ? "failed" : "refused", message });
  }
}

effect(() => {
  const sendingCount = uploads.value.filter(({ state }) => state === "sending").length;
  const next = uploads.value.find(({ state }) => state === "waiting");
  if (next && sendingCount < MAX_CONCURRENT_UPLOADS && apiKey.value && !isOffline.value) {
    // An effect may not write to its own signal more than 100 times in a row.
    queueMicrotask(() => uploads.peek().includes(next) && sendUpload(next));
  }
});

addEventListener("pagehide", () => {
  const problems = uploads.peek().filter(({ state }) => state !== "sent");
  const records = problems.map(({ id, name, state, message }) =>
    state === "refused" ? { id, name, state, message } : { id, name, state: "failed", message: INTERRUPTED_MESSAGE },
  );
  sessionStorage.setItem(STORAGE_NAME, JSON.stringify(records));
});

addEventListener("beforeunload", (event) => {
  if (unsentCount.peek()) event.preventDefault();
});
