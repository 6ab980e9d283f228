// The form of a reference range.

import { html } from "../core/html.js";
import { ClassField, ColumnField, JobForm, useFormValues } from "./form.js";

/** @param {import("./form.js").FormProps} props */
export function RangeForm({ cohort, columns }) {
  const { values, bind } = useFormValues(columns);
  const classColumns = columns.filter((column) => column.values.length > 0 && column.name !== "file");
  const labelColumn = columns.find(({ name }) => name === values.label);
  return html`
    <${JobForm} kindName="ranges" cohort=${cohort} request=${values}>
      <div class="field-grid">
        <${ColumnField} label="Patient column" columns=${columns} ...${bind("subject")} />
        <${ColumnField} label="Age column" emptyLabel="Automatic" columns=${columns.filter(({ is_numeric }) => is_numeric)} ...${bind("age")} />
        <${ColumnField} label="Sex column" emptyLabel="Automatic" columns=${classColumns} ...${bind("sex")} />
        <${ColumnField} label="Diagnosis column" emptyLabel="None: all are controls" columns=${classColumns} ...${bind("label", "control")} />
        ${labelColumn && html`<${ClassField} label="Control class" column=${labelColumn} ...${bind("control")} />`}
      </div>
    <//>
  `;
}
