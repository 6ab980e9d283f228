// The sheet of a cohort: its upload, and how its columns were read.

import { DataTable } from "../components/data_table.js";
import { ErrorNotice, Loaded } from "../components/feedback.js";
import { FileButton } from "../components/fields.js";
import { uploadForm } from "../core/api.js";
import { useFileDrop } from "../core/files.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { confirmAction, showToast } from "../core/prompts.js";
import { useAction, useJson } from "../core/resource.js";
import { canWrite } from "../core/session.js";

/** @import { Cohort, LabelColumn } from "api-types" */

export const SHEET_EXTENSIONS = [".csv", ".tsv", ".xlsx", ".parquet"];

/** @param {Cohort} cohort @returns {import("../core/resource.js").Resource<{items: LabelColumn[]}>} */
export const useLabelColumns = (cohort) => useJson(`${cohort.links.self}/labels/columns`);

/** @param {import("./screen.js").TabProps} props */
export function LabelSheet({ cohort, reloadCohort }) {
  const { labels } = cohort;
  const columns = useLabelColumns(cohort);
  /** @param {File[]} files */
  const uploadSheet = async ([file]) => {
    const message = `${file?.name} will replace ${labels?.file_name}. Finished studies do not change.`;
    if (!file || (labels && !(await confirmAction({ title: "Replace the sheet?", message, action: "Replace" }))))
      return;
    const form = new FormData();
    form.append("labels", file);
    await uploadForm(`${cohort.links.self}/labels`, form, { method: "PUT" });
    showToast(`${file.name} was added.`);
    reloadCohort();
    columns.reload();
  };
  const { run, isBusy, error } = useAction(uploadSheet, { isErrorInline: true });
  useFileDrop((files) => run(files.map(({ file }) => file)), canWrite.value);
  /** @param {{items: LabelColumn[]}} page */
  const renderColumns = ({ items }) => {
    const rows = items.map((column) => [column.name, describeValues(column), column.blank_count.toLocaleString("en")]);
    return html`<div class="card"><${DataTable} label="Columns" headings=${["Column", "Values", "Blank"]} rows=${rows} firstNumberIndex=${2} /></div>`;
  };
  return html`
    <div class="row section-heading">
      <h2>${labels ? html`<bdi>${labels.file_name}</bdi>, ${formatCount(labels.rows, "row")}` : "No sheet yet"}</h2>
      ${
        canWrite.value &&
        html`<${FileButton} isPrimary=${!labels} accept=${SHEET_EXTENSIONS.join()} onChange=${run}>${labels ? "Replace sheet" : "Add sheet"}<//>`
      }
    </div>
    <p class="muted">
      A sheet is a CSV, Excel or Parquet table with one row per image. Its column “file” names the image. Other columns
      give the patient and the clinical data, such as a diagnosis, age and sex. Add the images first.
    </p>
    ${isBusy && html`<p role="status">Reading the sheet</p>`}
    <${ErrorNotice} error=${error} />
    ${labels && html`<${Loaded} resource=${columns}>${renderColumns}<//>`}
  `;
}

/** @param {LabelColumn} column */
function describeValues({ values, is_numeric, distinct_count }) {
  if (values.length) return values.map(({ value, row_count }) => `${value} (${row_count})`).join(", ");
  return formatCount(distinct_count, is_numeric ? "different number" : "different value");
}
