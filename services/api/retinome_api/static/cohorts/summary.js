// Display text for a cohort.

import { formatCount, formatDateTime } from "../core/format.js";

/** @import { Cohort } from "api-types" */

/** @param {Cohort} cohort */
export const getCohortName = ({ name, created_at }) => name || `Cohort of ${formatDateTime(created_at)}`;

/** Return the number of images that are waiting or being analyzed. @param {Cohort} cohort */
export const countUnfinished = ({ counts }) => counts.queued + counts.running;

/** Return the number of images, and of those in each state that needs attention. @param {Cohort} cohort */
export function formatCounts(cohort) {
  const { total, ungradable, failed, canceled, excluded, failed_revisions } = cohort.counts;
  const countsByState = {
    "in progress": countUnfinished(cohort),
    ungradable,
    "refused or failed": failed,
    canceled,
    "kept an earlier result": failed_revisions,
    excluded,
  };
  const parts = Object.entries(countsByState).flatMap(([state, count]) =>
    count ? `${count.toLocaleString("en")} ${state}` : [],
  );
  return [formatCount(total + excluded, "image"), ...parts].join(" · ");
}
