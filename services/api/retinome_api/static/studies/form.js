// The parts that the forms of a study, an association and a reference range share.

import { useState } from "preact/hooks";
import { countUnfinished } from "../cohorts/summary.js";
import { Checkbox, Form, SelectField } from "../components/fields.js";
import { fetchJson } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { useAction } from "../core/resource.js";
import { captureView, formatAddress, navigate } from "../core/router.js";
import { isUnsent, uploads } from "../worklist/upload_queue.js";
import { JOB_KINDS } from "./kinds.js";
import { toStudyText } from "./messages.js";

/** @import { Cohort, LabelColumn } from "api-types" */
/** @typedef {{cohort: Cohort, columns: LabelColumn[]}} FormProps */

const SUBJECT_NAME_PATTERN = /^(patient|subject|participant)[ _]?(id)?$/i;

/**
 * Hold the text of each field. `bind(name, ...dependentNames)` returns the properties of a field, whose change clears
 * the fields `dependentNames`. The patient column starts as the one that is named like it.
 * @param {LabelColumn[]} columns
 */
export function useFormValues(columns) {
  const subject = columns.find(({ name }) => SUBJECT_NAME_PATTERN.test(name))?.name ?? "";
  const [values, setValues] = useState(/** @type {Record<string, string | undefined>} */ ({ subject }));
  /** @param {string} name @param {string[]} dependentNames */
  const bind = (name, ...dependentNames) => ({
    value: values[name] ?? "",
    onChange: (/** @type {string} */ value) =>
      setValues((old) => ({
        ...old,
        ...Object.fromEntries(dependentNames.map((other) => [other, ""])),
        [name]: value,
      })),
  });
  return { values, bind };
}

/**
 * A form that submits `request`, without its empty values, as a job of the kind `kindName`.
 * @param {{kindName: string, cohort: Cohort, request: Record<string, unknown>, isValid?: boolean,
 *   children: import("../core/html.js").Children}} props
 */
export function JobForm({ kindName, cohort, request, isValid = true, children }) {
  const { noun, path, purpose } = JOB_KINDS[kindName];
  const submitJob = async () => {
    const isViewShown = captureView();
    const fields = Object.fromEntries(Object.entries(request).filter(([, value]) => value));
    const job = await fetchJson(path, { method: "POST", json: { ...fields, cohort: cohort.id } });
    if (isViewShown()) navigate(formatAddress(kindName, job.id));
  };
  const { run, isBusy, error } = useAction(submitJob, { isErrorInline: true });
  const unsentUploads = uploads.value.filter(
    (upload) => isUnsent(upload) && upload.cohortPath === cohort.links.analyses,
  );
  const pendingCount = countUnfinished(cohort) + unsentUploads.length;
  return html`
    <${Form} class="card stack job-form" onSubmit=${run}>
      <h2>New ${noun}</h2>
      <p class="muted">${purpose}</p>
      ${children}
      ${pendingCount > 0 && html`<p class="notice">It can start when the remaining ${formatCount(pendingCount, "image is", "images are")} analysed.</p>`}
      ${error && html`<p class="notice error" role="alert">${toStudyText(error.message)}</p>`}
      <div class="row end">
        <a class="button" href=${formatAddress("cohorts", cohort.id, { tab: "studies" })}>Cancel</a>
        <button class="primary" disabled=${!isValid || pendingCount > 0} aria-busy=${isBusy}>Run ${noun}</button>
      </div>
    <//>
  `;
}

/** A list of `columns`. Without `emptyLabel`, a choice is required. @param {{columns: LabelColumn[], emptyLabel?: string}} props */
export function ColumnField({ columns, emptyLabel, ...properties }) {
  const options = [["", emptyLabel ?? "Choose a column"], ...columns.map(({ name }) => [name, name])];
  return html`<${SelectField} options=${options} required=${!emptyLabel} ...${properties} />`;
}

/** A list of the classes of `column`, except `omitted`. @param {{column: LabelColumn, omitted?: string, firstOptions?: string[][]}} props */
export function ClassField({ column, omitted, firstOptions, ...properties }) {
  const classOptions = column.values
    .filter(({ value }) => value !== omitted)
    .map(({ value, row_count }) => [value, `${value} (${formatCount(row_count, "image")})`]);
  return html`<${SelectField} options=${[...(firstOptions ?? [["", "Choose a class"]]), ...classOptions]} required=${!firstOptions} ...${properties} />`;
}

/** Hold the covariates that are ticked. @param {LabelColumn[]} columns @param {(string | undefined)[]} usedNames Columns with another role. */
export function useCovariates(columns, usedNames) {
  const [selectedNames, setSelectedNames] = useState(/** @type {Set<string>} */ (new Set()));
  const names = listOutcomes(columns)
    .map(({ name }) => name)
    .filter((name) => !usedNames.includes(name));
  const checkboxes = names.map(
    (name) => html`
      <${Checkbox} checked=${selectedNames.has(name)} onChange=${() => setSelectedNames(selectedNames.symmetricDifference(new Set([name])))}>${name}<//>
    `,
  );
  const covariateField = names.length > 0 && html`<fieldset><legend>Covariates</legend>${checkboxes}</fieldset>`;
  return { covariates: names.filter((name) => selectedNames.has(name)), covariateField };
}

/** Return the columns that vary, and that hold numbers or a few classes. @param {LabelColumn[]} columns */
export const listOutcomes = (columns) =>
  columns.filter(
    ({ name, is_numeric, values, distinct_count }) =>
      name !== "file" && distinct_count > 1 && (is_numeric || values.length),
  );
