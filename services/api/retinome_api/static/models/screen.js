// The classifiers and the reference ranges that new images get.

import { Loaded } from "../components/feedback.js";
import { formatCount, MODALITY_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { getClassifierTitle, getClassLabel, useClassifiers } from "../core/labels.js";
import { useJson } from "../core/resource.js";
import { formatAddress } from "../core/router.js";
import { isAdmin } from "../core/session.js";
import { formatMetric } from "../studies/estimates.js";
import { DeleteModelButton, ModelStatus, StatusButton } from "./activation.js";

/** @import { ClassifierEntry, Classifiers, RangeEntry } from "api-types" */

/** @type {Record<string, string>} */
const SEX_LABELS = { F: "Women", M: "Men" };

export function ModelsScreen() {
  const classifiers = useClassifiers();
  const ranges = useJson("/v1/reference-ranges");
  const renderClassifiers = (/** @type {Classifiers} */ page) =>
    page.items.map(
      (entry) => html`
        <${ModelCard} key=${entry.name} kindName="classifiers" entry=${entry} title=${getClassifierTitle(page, entry.name)}
          lines=${describeClassifier(page, entry)} address=${entry.study && formatAddress("studies", entry.study)} onChange=${classifiers.reload} />
      `,
    );
  /** @param {{items: RangeEntry[]}} page */
  const renderRanges = ({ items }) => {
    if (!items.length)
      return html`<p class="muted">None yet. Fit one on the controls of a <a href="#/cohorts">cohort</a>.</p>`;
    return items.map(
      (entry) => html`
        <${ModelCard} key=${entry.name} kindName="ranges" entry=${entry} title=${entry.name} address=${entry.fit && formatAddress("ranges", entry.fit)}
          lines=${[formatAgeSpans(entry), `Fitted on ${formatCount(entry.subject_count, "patient")}`]} onChange=${ranges.reload} />
      `,
    );
  };
  return html`
    <div class="page">
      <h1>Models</h1>
      <p class="muted">Each new image gets the active ones for its type.${!isAdmin.value && " Only an administrator can activate or retire them."}</p>
      <h2>Classifiers</h2>
      <div class="models"><${Loaded} resource=${classifiers}>${renderClassifiers}<//></div>
      <h2>Reference ranges</h2>
      <div class="models"><${Loaded} resource=${ranges}>${renderRanges}<//></div>
    </div>
  `;
}

/** @param {Pick<RangeEntry, "age_spans">} range */
export const formatAgeSpans = ({ age_spans }) =>
  Object.entries(age_spans)
    .map(([sex, span]) => `${SEX_LABELS[sex]} aged ${span?.map((age) => Math.round(Number(age))).join(" to ")}`)
    .join(" · ");

/**
 * `address` is that of the job that made `entry`.
 * @param {{kindName: string, entry: import("./activation.js").Entry, title: string, lines: string[], address?: string,
 *   onChange: () => void}} props
 */
function ModelCard({ lines, address, ...properties }) {
  const { entry, title } = properties;
  return html`
    <article class="card stack" aria-label=${title}>
      <div class="row"><h3 class="grow">${title}</h3><${ModelStatus} entry=${entry} /></div>
      <div class="grow"><p>${MODALITY_LABELS[entry.modality ?? ""]}</p>${lines.map((line) => html`<p class="muted">${line}</p>`)}</div>
      <div class="row end">
        ${address && html`<a class="grow" href=${address}>Open its result</a>`}
        <${DeleteModelButton} ...${properties} /><${StatusButton} ...${properties} />
      </div>
    </article>
  `;
}

/** @param {Classifiers} classifiers @param {ClassifierEntry} entry */
function describeClassifier(classifiers, { outcome, classes, validation, regression_validation }) {
  const [control, ...cases] = classes.map((name) => getClassLabel(classifiers, name));
  /** @param {string} metric @param {{cohort: string, subjects: number}} item */
  const formatValidation = (metric, { cohort, subjects }) =>
    `${metric} in ${formatCount(subjects, "patient")}: ${cohort}`;
  return [
    outcome ? `Estimates ${outcome}` : `Detects ${cases.join(", ")} against ${control}`,
    ...validation.map((item) => formatValidation(`AUROC ${formatMetric(item.auroc, item.auroc_interval)}`, item)),
    ...regression_validation.map((item) => formatValidation(`R² ${formatMetric(item.r2, item.r2_interval)}`, item)),
  ];
}
