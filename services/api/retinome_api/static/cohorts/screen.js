// One cohort: its images, its sheet, its studies and its tables.

import { useEffect } from "preact/hooks";
import { ButtonGroup } from "../components/button_group.js";
import { EmptyState, ErrorNotice, Loaded } from "../components/feedback.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { useJson } from "../core/resource.js";
import { formatAddress, navigate } from "../core/router.js";
import { CohortJobs } from "../studies/cohort_jobs.js";
import { UploadProgress } from "../worklist/upload_progress.js";
import { sentCount } from "../worklist/upload_queue.js";
import { ContactSheet } from "./contact_sheet.js";
import { Downloads } from "./downloads.js";
import { LabelSheet } from "./label_sheet.js";
import { CohortListScreen } from "./list_screen.js";
import { Management } from "./management.js";
import { countUnfinished, formatCounts, getCohortName } from "./summary.js";

/** @import { Cohort } from "api-types" */
/** @typedef {{cohort: Cohort, reloadCohort: () => void, query: Record<string, string>}} TabProps */

const TABS = new Map(
  Object.entries({
    images: { label: "Images", component: ContactSheet },
    sheet: { label: "Sheet", component: LabelSheet },
    studies: { label: "Studies", component: CohortJobs },
    export: { label: "Export", component: Downloads },
    manage: { label: "Manage", component: Management },
  }),
);
const TAB_LABELS = Object.fromEntries([...TABS].map(([name, { label }]) => [name, label]));

/** @param {import("../core/router.js").Route} props */
export function CohortsScreen({ id, query }) {
  return id ? html`<${CohortScreen} id=${id} query=${query} />` : html`<${CohortListScreen} />`;
}

/** @param {{id: string, query: Record<string, string>}} props */
function CohortScreen({ id, query }) {
  /** @type {import("../core/resource.js").Resource<Cohort>} */
  const resource = useJson(`/v1/cohorts/${id}`, {
    pollWhile: (/** @type {Cohort} */ cohort) => countUnfinished(cohort) > 0,
  });
  const cohort = resource.data;
  useEffect(() => {
    if (cohort) resource.reload();
  }, [sentCount.value]);
  if (resource.error?.status === 404) {
    return html`<${EmptyState} title="This cohort is not here">It may have been deleted. <a href="#/cohorts">Open the cohorts</a><//>`;
  }
  if (!cohort) return html`<${Loaded} resource=${resource} />`;
  const tabName = TABS.has(query.tab) ? query.tab : "images";
  const { total } = cohort.counts;
  const finishedCount = total - countUnfinished(cohort);
  return html`
    <header class="patient-banner">
      <h1 title=${getCohortName(cohort)}><bdi>${getCohortName(cohort)}</bdi></h1>
      <span class="details">${formatCounts(cohort)}</span>
      <${ButtonGroup} label="Section" options=${TAB_LABELS} value=${tabName}
        onChange=${(/** @type {string} */ tab) => navigate(formatAddress("cohorts", id, { tab: tab === "images" ? "" : tab }))} />
    </header>
    <div class="page">
      <${ErrorNotice} ...${resource} />
      <${UploadProgress} />
      ${
        finishedCount < total &&
        html`<label class="row card">
          ${finishedCount.toLocaleString("en")} of ${formatCount(total, "image")} analysed<progress class="grow" max=${total} value=${finishedCount} />
        </label>`
      }
      <${TABS.get(tabName)?.component} cohort=${cohort} reloadCohort=${resource.reload} query=${query} />
    </div>
  `;
}
