// The list of cohorts, and the form that creates one.

import { useState } from "preact/hooks";
import { DataTable } from "../components/data_table.js";
import { EmptyState, ErrorNotice, Loaded } from "../components/feedback.js";
import { Form, TextField } from "../components/fields.js";
import { fetchJson } from "../core/api.js";
import { formatDateTime } from "../core/format.js";
import { html } from "../core/html.js";
import { useAction, usePagedList } from "../core/resource.js";
import { captureView, formatAddress, navigate } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { countUnfinished, formatCounts, getCohortName } from "./summary.js";

/** @import { Cohort } from "api-types" */

const POLL_INTERVAL_MS = 3000;

export function CohortListScreen() {
  const list = usePagedList(
    "/v1/cohorts",
    {},
    {
      pollWhile: (/** @type {Cohort[]} */ cohorts) => cohorts.some(countUnfinished),
      intervalMs: POLL_INTERVAL_MS,
    },
  );
  /** @param {{items: Cohort[], hasMore: boolean}} page */
  const renderList = ({ items, hasMore }) => {
    if (!items.length) {
      return html`<${EmptyState} title="No cohorts yet">A cohort is a set of images with a sheet of clinical data, on which to run studies.<//>`;
    }
    const rows = items.map((cohort) => [
      html`<a href=${formatAddress("cohorts", cohort.id)}><bdi>${getCohortName(cohort)}</bdi></a>`,
      formatCounts(cohort),
      cohort.labels?.file_name ?? "None",
      formatDateTime(cohort.created_at),
    ]);
    return html`
      <${DataTable} label="Cohorts" headings=${["Cohort", "Images", "Sheet", "Created"]} rows=${rows} />
      ${hasMore && html`<button onClick=${list.loadMore}>Show older</button>`}
    `;
  };
  return html`
    <div class="page">
      <div class="row section-heading"><h1>Cohorts</h1>${canWrite.value && html`<${NewCohortForm} />`}</div>
      <${Loaded} resource=${list}>${renderList}<//>
    </div>
  `;
}

function NewCohortForm() {
  const [name, setName] = useState("");
  const createCohort = async () => {
    const isViewShown = captureView();
    const cohort = await fetchJson("/v1/cohorts", { method: "POST", json: { name: name.trim() } });
    if (isViewShown()) navigate(formatAddress("cohorts", cohort.id));
  };
  const { run, isBusy, error } = useAction(createCohort, { isErrorInline: true });
  return html`
    <${Form} class="row inline-form" onSubmit=${run}>
      <${TextField} label="Name of a new cohort" value=${name} onChange=${setName} required maxlength="200" />
      <button class="primary" aria-busy=${isBusy}>Create cohort</button>
      <${ErrorNotice} error=${error} />
    <//>
  `;
}
