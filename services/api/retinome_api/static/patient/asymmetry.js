// The differences between the eyes on one day.

import { DataTable } from "../components/data_table.js";
import { SelectField } from "../components/fields.js";
import { EYE_LABELS, formatDate } from "../core/format.js";
import { html } from "../core/html.js";
import { formatChange, formatLabelWithUnit, formatPercentage, formatQuantity } from "../core/labels.js";
import { updateQuery } from "../core/router.js";

/**
 * @param {{asymmetries: import("api-types").Asymmetry[], allSeries: import("api-types").Series[], names: string[],
 *   selectedDate?: string}} props
 */
export function Asymmetry({ asymmetries, allSeries, names, selectedDate }) {
  const rightSeries = allSeries.find(({ eye }) => eye === "R");
  const candidates = asymmetries.filter((item) =>
    rightSeries?.visits.some(({ analysis_id }) => analysis_id === item.right_analysis_id),
  );
  const asymmetry = candidates.find(({ date }) => date === selectedDate) ?? candidates.at(-1);
  if (!asymmetry || !rightSeries) {
    return html`<h2>Asymmetry</h2><p class="muted">It needs a gradable image of each eye from the same day.</p>`;
  }
  const rows = names
    .filter((name) => name in asymmetry.biomarkers)
    .map((name) => {
      const { right, left, difference, relative_difference } = asymmetry.biomarkers[name];
      const trend = rightSeries.biomarkers[name];
      const unit = trend.unit === "count" ? trend.unit : "";
      const relativeText = relative_difference === null ? "–" : formatPercentage(relative_difference);
      return [
        formatLabelWithUnit(trend),
        formatQuantity(right, unit),
        formatQuantity(left, unit),
        formatChange(difference, unit, Math.max(Math.abs(right), Math.abs(left))),
        relativeText,
      ];
    });
  return html`
    <div class="row section-heading">
      <h2>Asymmetry</h2>
      <${SelectField} label="Day" value=${asymmetry.date} options=${candidates.map(({ date }) => [date, formatDate(date)])}
        onChange=${(/** @type {string} */ date) => updateQuery({ asymmetry: date })} />
    </div>
    <div class="card">
      <${DataTable} label="Asymmetry" rows=${rows} firstNumberIndex=${1}
        headings=${["Biomarker", EYE_LABELS.R, EYE_LABELS.L, "Right minus left", "Of their mean"]} />
    </div>
  `;
}
