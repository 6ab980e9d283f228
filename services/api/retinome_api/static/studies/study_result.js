// The result of a study: its performance, its most important biomarkers and its activation.

import { DataTable } from "../components/data_table.js";
import { ActionButton } from "../components/fields.js";
import { downloadFile } from "../core/downloads.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { formatPercentage, getBiomarkerTitle } from "../core/labels.js";
import { Activation } from "../models/activation.js";
import { formatInterval, formatMetric } from "./estimates.js";
import { ReportFigure } from "./figure.js";

/** @import { RegressionStudy, Study, StudyJob } from "api-types" */

const MAX_RANKED_COUNT = 10;
const CLASS_METRICS = { auroc: "AUROC", sensitivity: "Sensitivity", specificity: "Specificity", accuracy: "Accuracy" };
const REGRESSION_METRICS = { r2: "R²", mae: "Mean absolute error", baseline_mae: "That of guessing the mean" };
const FIGURE_TITLES = { "figures/roc.svg": "ROC curve", "figures/estimates.svg": "Held-out estimates" };

/** @param {{job: StudyJob, result: Study | RegressionStudy, labels: import("./screen.js").Labels}} props */
export function StudyResult({ job, result, labels }) {
  const { performance, covariates, importance, classifier } = result;
  const hasClasses = "classes" in result;
  const metrics = Object.entries(hasClasses ? CLASS_METRICS : REGRESSION_METRICS);
  const covariateNames = covariates?.columns.join(", ");
  /** @type {[label: string, performance: Record<string, any> | null | undefined][]} */
  const evaluations = [
    ["Nested cross-validation", performance],
    ["At the decision threshold", hasClasses ? result.operating_point?.performance : null],
    ["Test set", hasClasses ? result.test : null],
    ["External cohort", result.external],
    [`Covariates alone (${covariateNames})`, covariates?.alone],
    ["Covariates and retina", covariates?.with_retina],
  ];
  const rows = evaluations.flatMap(([label, values]) => {
    if (!values) return [];
    const cells = metrics.map(([name]) =>
      (name.endsWith("mae") ? formatInterval : formatMetric)(values[name], values.intervals[name]),
    );
    return [[label, values.subjects, ...cells]];
  });
  const [mainMetric, mainMetricLabel] = metrics[0];
  const gain = covariates?.gains[mainMetric];
  const ranking = importance.ranking
    .slice(0, MAX_RANKED_COUNT)
    .map(({ feature, share }) => [
      getBiomarkerTitle(labels, feature),
      html`<meter value=${share} max=${importance.ranking[0].share} aria-hidden="true" /> <span class="share">${formatPercentage(share)}</span>`,
    ]);
  const figures = Object.entries(FIGURE_TITLES).filter(([name]) => result.files.includes(name));
  return html`
    <section class="card stack">
      <div class="row section-heading">
        <h2>Performance</h2>
        <${ActionButton} action=${() => downloadFile(`${job.links.files_zip}`)}>Tables and figures (zip)<//>
      </div>
      <p class="muted">
        ${hasClasses && `${result.classes.slice(1).join(", ")} against ${result.classes[0]}. `}
        ${formatCount(performance.rows, "image")} of ${formatCount(performance.subjects, "patient")}. 95% confidence intervals are in brackets.
      </p>
      <${DataTable} label="Performance" headings=${["Evaluation", "Patients", ...metrics.map(([, label]) => label)]} rows=${rows} firstNumberIndex=${1} />
      ${gain && html`<p>The retina changes the ${mainMetricLabel} of the covariates by <strong>${formatMetric(gain.value, gain.interval)}</strong>.</p>`}
    </section>
    <div class="result-columns">
      ${figures.map(([name, title]) => html`<${ReportFigure} path="${job.links.files}/${name}" title=${title} />`)}
      <section class="card stack">
        <h2>Most important biomarkers</h2>
        <${DataTable} label="Most important biomarkers" headings=${["Biomarker", "Share"]} rows=${ranking} firstNumberIndex=${1} />
      </section>
    </div>
    ${classifier.modality && html`<${Activation} kindName="classifiers" jobId=${job.id} modality=${classifier.modality} />`}
  `;
}
