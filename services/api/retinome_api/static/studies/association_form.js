// The form of an association.

import { SelectField, TextField } from "../components/fields.js";
import { parseQuantity } from "../core/format.js";
import { html } from "../core/html.js";
import { ClassField, ColumnField, JobForm, listOutcomes, useCovariates, useFormValues } from "./form.js";

/** @param {import("./form.js").FormProps} props */
export function AssociationForm({ cohort, columns }) {
  const { values, bind } = useFormValues(columns);
  const { outcome, subject, control, positive, time } = values;
  const { covariates, covariateField } = useCovariates(columns, [outcome, subject, time]);
  const column = columns.find(({ name }) => name === outcome);
  const isChoiceNeeded = column?.is_numeric && column.values.length > 2;
  const hasClasses = Boolean(column?.values.length) && (!isChoiceNeeded || Boolean(values.task));
  const per = values.per?.trim() ? parseQuantity(values.per) : 1;
  const isValid = hasClasses || per > 0;
  const request = { outcome, subject, adjust: covariates, ...(hasClasses ? { control, positive, time } : { per }) };
  const timeColumns = columns.filter(
    ({ name, is_numeric }) => is_numeric && ![outcome, subject, "file"].includes(name),
  );
  const taskOptions = Object.entries({ "": "A continuous quantity", classes: "Classes" });
  return html`
    <${JobForm} kindName="associations" cohort=${cohort} request=${request} isValid=${isValid}>
      <div class="field-grid">
        <${ColumnField} label="Outcome column" columns=${listOutcomes(columns)} ...${bind("outcome", "task", "control", "positive", "time")} />
        <${ColumnField} label="Patient column" columns=${columns} ...${bind("subject")} />
        ${isChoiceNeeded && html`<${SelectField} label="Its numbers are" options=${taskOptions} ...${bind("task", "time")} />`}
        ${
          hasClasses &&
          html`
            <${ClassField} label="Control class" column=${column} ...${bind("control", "positive")} />
            <${ClassField} label="Class to detect" column=${column} omitted=${control} ...${bind("positive")} />
            <${ColumnField} label="Follow-up time" emptyLabel="None" columns=${timeColumns} ...${bind("time")} />
          `
        }
        ${
          column &&
          !hasClasses &&
          html`<${TextField} label="Step of the outcome" inputmode="decimal" placeholder="1" ...${bind("per")}
            hint="10 gives each biomarker’s change per 10 units." error=${isValid ? undefined : "Enter a number above 0."} />`
        }
      </div>
      ${hasClasses && html`<small>It gives odds ratios; with a follow-up time, the class to detect is the event, and it gives hazard ratios.</small>`}
      ${covariateField}
    <//>
  `;
}
