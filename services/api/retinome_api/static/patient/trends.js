// The biomarkers and the predictions of both eyes over visits, as plots and as tables.

import { DataTable } from "../components/data_table.js";
import { ErrorNotice } from "../components/feedback.js";
import { formatEye } from "../core/format.js";
import { html } from "../core/html.js";
import {
  formatChange,
  formatChangeAndLimit,
  formatLabelWithUnit,
  formatQuantity,
  getClassifierTitle,
  getClassLabel,
  useClassifiers,
} from "../core/labels.js";
import { formatVisit } from "./protocols.js";
import { listSamples, TrendLegend, TrendPlot } from "./trend_plot.js";

/** @import { BiomarkerTrend, Classifiers, Series } from "api-types" */
/** @import { Trend } from "./trend_plot.js" */
/** A quantity, with its trend in each eye that has one.
 * @typedef {{title: string, unit: string, trends: Map<Series, Trend & Partial<BiomarkerTrend>>}} Quantity */

const PERCENTAGE_RANGE = [-6, 106];

/** `names` are those of the biomarkers to show. @param {{allSeries: Series[], names: string[]}} props */
export function Trends({ allSeries, names }) {
  const classifiers = useClassifiers();
  const quantities = [
    ...listBiomarkers(allSeries, names),
    ...(classifiers.data ? listPredictions(allSeries, classifiers.data) : []),
  ];
  const hasHistory = allSeries.some(({ visits }) => visits.filter(({ acquired_at }) => acquired_at).length > 1);
  return html`
    ${
      hasHistory
        ? html`<${TrendLegend} /><div class="trends">${quantities.map((quantity) => html`<${TrendCard} key=${quantity.title} allSeries=${allSeries} ...${quantity} />`)}</div>`
        : html`<p class="muted">Trends appear when an eye has two images with an examination date.</p>`
    }
    <${ErrorNotice} subject="The predictions" ...${classifiers} />
    <details class="card" open=${!hasHistory}>
      <summary>Values by visit</summary>
      <div class="value-tables">${allSeries.map((series) => renderValueTable(series, quantities))}</div>
    </details>
  `;
}

/** @param {Series[]} allSeries @param {string[]} names @returns {Quantity[]} */
function listBiomarkers(allSeries, names) {
  return names.map((name) => {
    const trends = new Map(
      allSeries.filter(({ biomarkers }) => name in biomarkers).map((series) => [series, series.biomarkers[name]]),
    );
    const [trend] = trends.values();
    return { title: formatLabelWithUnit(trend), unit: trend.unit, trends };
  });
}

/** Return a quantity for each class but the control, and for each estimate. @param {Series[]} allSeries @param {Classifiers} classifiers */
function listPredictions(allSeries, classifiers) {
  /** @type {Map<string, Quantity>} */
  const quantities = new Map();
  const models = allSeries.flatMap(({ predictions, estimates }) => [...predictions, ...estimates]);
  /** @param {{classifier: string, version: string | null}} model @param {string} subject @param {string} unit */
  const getTrends = ({ classifier, version }, subject, unit) => {
    const hasOtherVersion = models.some((model) => model.classifier === classifier && model.version !== version);
    const title = `${getClassifierTitle(classifiers, classifier)}${hasOtherVersion ? `, version ${version}` : ""}: ${subject}`;
    const quantity = quantities.get(title) ?? { title, unit, trends: new Map() };
    quantities.set(title, quantity);
    return quantity.trends;
  };
  for (const series of allSeries) {
    for (const prediction of series.predictions) {
      const entry = classifiers.items.find(({ name }) => name === prediction.classifier);
      const control = entry?.classes[0] ?? Object.keys(prediction.probabilities)[0];
      for (const [name, probabilities] of Object.entries(prediction.probabilities)) {
        if (name === control) continue;
        const values = probabilities.map((probability) => probability && probability * 100);
        getTrends(prediction, `probability of ${getClassLabel(classifiers, name)} (%)`, "%").set(series, { values });
      }
    }
    for (const estimate of series.estimates)
      getTrends(estimate, `estimated ${estimate.outcome}`, "").set(series, estimate);
  }
  return [...quantities.values()];
}

/** @param {Quantity & {allSeries: Series[]}} props */
function TrendCard({ title, unit, trends, allSeries }) {
  const eyes = allSeries.map((series) => {
    const trend = trends.get(series) ?? { values: series.visits.map(() => null) };
    return { series, trend, samples: listSamples(trend, series.visits) };
  });
  const allSamples = eyes.flatMap(({ samples }) => samples);
  const figures = eyes.map(({ series, trend, samples }) => {
    const latest = samples.findLast(({ isGradable }) => isGradable);
    return html`
      <figure aria-label=${formatEye(series.eye)}>
        <div class="row"><span class="grow muted">${formatEye(series.eye)}</span><strong>${latest && formatValue(latest.value, unit)}</strong></div>
        ${
          samples.length
            ? html`<${TrendPlot} label="${title}, ${formatEye(series.eye)}" samples=${samples} allSamples=${allSamples}
            isLine=${trend.change !== null} valueRange=${unit === "%" ? PERCENTAGE_RANGE : undefined} />`
            : html`<p class="empty-state">No dated value</p>`
        }
        <figcaption>${describeChange(trend, unit)}${latest?.range && describeRange(latest.value, latest.range, unit)}</figcaption>
      </figure>
    `;
  });
  return html`<article class="card trend" aria-label=${title}><h3>${title}</h3>${figures}</article>`;
}

/** @param {Partial<BiomarkerTrend>} trend @param {string} unit */
function describeChange({ change, smallest_detectable_change: threshold, is_significant, reason }, unit) {
  if (typeof change !== "number") return reason && html`<small>No change is given: ${reason}.</small>`;
  if (typeof threshold !== "number") return html`<small>${formatChange(change, unit)}; ${reason}.</small>`;
  const [amount, limit] = formatChangeAndLimit(change, threshold, unit);
  return is_significant
    ? html`<small class="warning-text">${change > 0 ? "▲ Increased" : "▼ Decreased"}: ${amount}, beyond ${limit}</small>`
    : html`<small>No detectable change: ${amount}, within ${limit}</small>`;
}

/** @param {number} value @param {import("api-types").NormalRange} range @param {string} unit */
function describeRange(value, { low, high }, unit) {
  const position = (value < low && "Below") || (value > high && "Above") || "Within";
  const text = `${position} the reference range, ${formatQuantity(low)} to ${formatQuantity(high, unit)}`;
  return html`<small class=${position !== "Within" && "warning-text"}>${text}</small>`;
}

/** A probability is never shown as 0% or 100%, which would imply certainty. @param {number | null} value @param {string} unit */
function formatValue(value, unit) {
  if (value === null) return "–";
  if (unit !== "%") return formatQuantity(value, unit);
  return (value < 0.5 && "under 1%") || (value >= 99.5 && "over 99%") || `${Math.round(value)}%`;
}

/** @param {Series} series @param {Quantity[]} quantities */
function renderValueTable(series, quantities) {
  const { visits } = series;
  const headings = visits.map((visit) => `${formatVisit(visit, visits)}${visit.gradable ? "" : ", ungradable"}`);
  const rows = quantities.flatMap(({ title, unit, trends }) => {
    const values = trends.get(series)?.values;
    return values ? [[title, ...values.map((value) => formatValue(value, unit))]] : [];
  });
  const label = formatEye(series.eye);
  return html`<${DataTable} label="Values, ${label}" headings=${[html`<strong>${label}</strong>`, ...headings]} rows=${rows} firstNumberIndex=${1} />`;
}
