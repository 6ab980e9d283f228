// The form of a study.

import { getCohortName } from "../cohorts/summary.js";
import { SelectField, TextField } from "../components/fields.js";
import { parseQuantity } from "../core/format.js";
import { html } from "../core/html.js";
import { useJson } from "../core/resource.js";
import { ClassField, ColumnField, JobForm, listOutcomes, useCovariates, useFormValues } from "./form.js";

/** @import { Cohort, Recipe } from "api-types" */

/** The value of "Class to detect" that merges all classes but the control. A cell has no leading space. */
const MERGED_CLASSES = " merged";
const DETECTION_OPTIONS = [
  ["", "Each class separately"],
  [MERGED_CLASSES, "All classes together"],
];
const TASK_OPTIONS = [
  ["", "Classes"],
  ["regression", "A continuous quantity"],
];
const THRESHOLD_OPTIONS = [
  ["", "None: probabilities only"],
  ["youden", "Balanced (Youden’s index)"],
  ...["sensitivity", "specificity"].flatMap((metric) =>
    [80, 90, 95].map((percent) => [`${metric}=${percent / 100}`, `At ${percent}% ${metric}`]),
  ),
];
/** @type {Record<string, string>} */
const RECIPE_LABELS = {
  default: "Standard (fastest)",
  "slo-ms": "As published for MS in infrared SLO",
  "octa-disease": "As published for disease in OCTA",
  "fundus-npdr": "As published for mild retinopathy",
};

/** @param {import("./form.js").FormProps} props */
export function StudyForm({ cohort, columns }) {
  const { values, bind } = useFormValues(columns);
  const { label, subject, control, positive, recipe, external_cohort, operating_point } = values;
  const { covariates, covariateField } = useCovariates(columns, [label, subject]);
  /** @type {Recipe[]} */
  const recipes = useJson("/v1/studies/recipes").data?.items ?? [];
  /** @type {Cohort[]} */
  const cohorts = useJson("/v1/cohorts", { query: { limit: 1000 } }).data?.items ?? [];
  const externalOptions = cohorts
    .filter(({ id, labels }) => labels && id !== cohort.id)
    .map((other) => [other.id, getCohortName(other)]);
  const outcome = columns.find(({ name }) => name === label);
  const hasClasses = Boolean(outcome?.values.length) && !values.task;
  const prevalence = values.prevalence?.trim() ? parseQuantity(values.prevalence, { "%": 1 }) / 100 : undefined;
  const isValid = !hasClasses || prevalence === undefined || (prevalence > 0 && prevalence < 1);
  const classRequest = {
    task: "classification",
    control,
    ...(positive === MERGED_CLASSES ? { merge: ["case=*"] } : { positive }),
    operating_point,
    prevalence,
  };
  const request = {
    label,
    subject,
    adjust: covariates,
    recipe,
    external_cohort,
    ...(hasClasses ? classRequest : { task: "regression" }),
  };
  const canBeContinuous = outcome?.is_numeric && outcome.values.length > 2;
  return html`
    <${JobForm} kindName="studies" cohort=${cohort} request=${request} isValid=${isValid}>
      <div class="field-grid">
        <${ColumnField} label="Outcome column" columns=${listOutcomes(columns)} ...${bind("label", "task", "control", "positive")} />
        <${ColumnField} label="Patient column" columns=${columns} ...${bind("subject")} />
        ${canBeContinuous && html`<${SelectField} label="Its numbers are" options=${TASK_OPTIONS} ...${bind("task")} />`}
        ${hasClasses && html`<${ClassField} label="Control class" column=${outcome} ...${bind("control", "positive")} />`}
        ${
          hasClasses &&
          outcome?.distinct_count !== 2 &&
          html`<${ClassField} label="Class to detect" column=${outcome} omitted=${control} firstOptions=${DETECTION_OPTIONS} ...${bind("positive")} />`
        }
      </div>
      <small>
        ${outcome && !hasClasses && `“${label}” is studied as a continuous quantity. `}
        A patient’s images are never split between training and testing. Covariates show what the retina adds to them.
      </small>
      ${covariateField}
      <div class="field-grid">
        <${SelectField} label="Method" ...${bind("recipe")}
          options=${recipes.map(({ name }) => [name === "default" ? "" : name, RECIPE_LABELS[name] ?? name])} />
        <${SelectField} label="External test cohort" options=${[["", "None"], ...externalOptions]} ...${bind("external_cohort")} />
        ${
          hasClasses &&
          html`
            <${SelectField} label="Decision threshold" options=${THRESHOLD_OPTIONS} ...${bind("operating_point")} />
            <${TextField} label="Prevalence in use (%)" inputmode="decimal" placeholder="As in the cohort" ...${bind("prevalence")}
              error=${isValid ? undefined : "Enter a percentage above 0 and below 100."} />
          `
        }
      </div>
    <//>
  `;
}
