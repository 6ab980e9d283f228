// The list of studies, associations and reference ranges, of one cohort or of all.

import { DataTable } from "../components/data_table.js";
import { EmptyState, ErrorNotice, Loading } from "../components/feedback.js";
import { StatusBadge } from "../components/identity.js";
import { formatDateTime } from "../core/format.js";
import { html } from "../core/html.js";
import { formatPercentage } from "../core/labels.js";
import { isUnfinished, usePagedList } from "../core/resource.js";
import { formatAddress } from "../core/router.js";
import { JOB_KINDS } from "./kinds.js";

/** @import { Job } from "./kinds.js" */

const POLL_INTERVAL_MS = 2000;

/** @param {{cohortId?: string}} props */
export function JobList({ cohortId }) {
  const options = { pollWhile: (/** @type {Job[]} */ jobs) => jobs.some(isUnfinished), intervalMs: POLL_INTERVAL_MS };
  const lists = Object.entries(JOB_KINDS).map(([screen, { path }]) => ({
    screen,
    ...usePagedList(path, { cohort: cohortId }, options),
  }));
  const failedLists = lists.filter(({ error }) => error);
  const reload = () => failedLists.map((list) => list.reload());
  const errorNotice = html`<${ErrorNotice} error=${failedLists[0]?.error} reload=${reload} />`;
  if (lists.some(({ data }) => !data)) return failedLists.length ? errorNotice : html`<${Loading} />`;
  const rows = lists
    .flatMap(({ screen, data }) => (data?.items ?? []).map((job) => ({ screen, job })))
    .sort((a, b) => b.job.id.localeCompare(a.job.id))
    .map(({ screen, job }) => [
      html`<a href=${formatAddress(screen, job.id)}>${JOB_KINDS[screen].describe(job.design)}</a>`,
      html`<${StatusBadge} job=${{ status: job.status }} /> ${job.progress && formatPercentage(job.progress.done)}`,
      "adjust" in job.design ? job.design.adjust.join(", ") : "",
      formatDateTime(job.created_at),
    ]);
  if (!rows.length)
    return html`<${EmptyState} title="No studies yet">${!cohortId && html`Start one from a <a href="#/cohorts">cohort</a>.`}<//>`;
  const incompleteLists = lists.filter(({ data }) => data?.hasMore);
  return html`
    ${errorNotice}
    <${DataTable} label="Studies" headings=${["Study", "Status", "Covariates", "Started"]} rows=${rows} />
    ${incompleteLists.length > 0 && html`<button onClick=${() => incompleteLists.map((list) => list.loadMore())}>Show older</button>`}
  `;
}
