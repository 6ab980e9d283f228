// Loading of an analysis and of the documents that describe it.

import { fetchJson, getAnalysisPath } from "../core/api.js";
import { isUnfinished, useJson, useResource } from "../core/resource.js";

/** @import { Analysis, Result, Wording } from "api-types" */
/** @import { Resource } from "../core/resource.js" */
/** @typedef {Analysis & {result: Result}} SucceededAnalysis */
/** A feature of geometry.json. @typedef {import("geojson").Feature<import("geojson").Geometry, Record<string, any>>} Feature */

const POLL_INTERVAL_MS = 500;

/** Load the analysis `id` until it has finished, and then its display text. @param {string} id */
export function useAnalysis(id) {
  const path = getAnalysisPath(id);
  /** @type {Resource<Analysis>} */
  const analysis = useJson(path, {
    pollWhile: (/** @type {Analysis} */ job) => isUnfinished(job),
    intervalMs: POLL_INTERVAL_MS,
  });
  /** @type {Resource<Wording>} */
  const report = useJson(analysis.data?.result ? `${path}/report.json` : null);
  return { analysis, report };
}

/** Load the features of geometry.json once `isEnabled`. @param {string} id @returns {Resource<Feature[] | undefined>} */
export function useFeatures(id, isEnabled = true) {
  const path = `${getAnalysisPath(id)}/geometry.json`;
  return useResource(
    async (signal) => (isEnabled ? (await fetchJson(path, { signal })).features : undefined),
    [id, isEnabled],
  );
}
