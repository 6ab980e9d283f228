// The tab of a cohort that lists its studies, and starts one.

import { useLabelColumns } from "../cohorts/label_sheet.js";
import { Loaded } from "../components/feedback.js";
import { html } from "../core/html.js";
import { formatAddress } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { AssociationForm } from "./association_form.js";
import { JobList } from "./job_list.js";
import { JOB_KINDS } from "./kinds.js";
import { RangeForm } from "./range_form.js";
import { StudyForm } from "./study_form.js";

/** @import { Cohort, LabelColumn } from "api-types" */

const FORMS = new Map(Object.entries({ studies: StudyForm, associations: AssociationForm, ranges: RangeForm }));

/** @param {import("../cohorts/screen.js").TabProps} props */
export function CohortJobs({ cohort, query }) {
  const canStart = canWrite.value && cohort.labels;
  if (canStart && FORMS.has(query.new)) return html`<${NewJob} cohort=${cohort} kindName=${query.new} />`;
  const cards = Object.entries(JOB_KINDS).map(
    ([name, { noun, purpose }]) => html`
      <a class="card stack" href=${formatAddress("cohorts", cohort.id, { tab: "studies", new: name })}><h2>New ${noun}</h2><small>${purpose}</small></a>
    `,
  );
  return html`
    ${canStart && html`<div class="job-kinds">${cards}</div>`}
    ${
      !cohort.labels &&
      html`<p class="notice">A study needs a sheet of clinical data. <a href=${formatAddress("cohorts", cohort.id, { tab: "sheet" })}>Open “Sheet”</a></p>`
    }
    <${JobList} cohortId=${cohort.id} />
  `;
}

/** @param {{cohort: Cohort, kindName: string}} props */
function NewJob({ cohort, kindName }) {
  const renderForm = (/** @type {{items: LabelColumn[]}} */ { items }) =>
    html`<${FORMS.get(kindName)} cohort=${cohort} columns=${items} />`;
  return html`<${Loaded} resource=${useLabelColumns(cohort)}>${renderForm}<//>`;
}
