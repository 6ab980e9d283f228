// The changes that a comparison found: in biomarkers, vessels and lesions.

import { useState } from "preact/hooks";
import { DataTable } from "../components/data_table.js";
import { Loaded } from "../components/feedback.js";
import { SelectField } from "../components/fields.js";
import { toClinicalText } from "../core/errors.js";
import { formatCount, formatNumber } from "../core/format.js";
import { html } from "../core/html.js";
import {
  formatChange,
  formatChangeAndLimit,
  formatLabelWithUnit,
  formatPercentage,
  formatQuantity,
  useCatalog,
} from "../core/labels.js";

/** @import { StoredComparison } from "api-types" */
/** @import { Finding } from "./screen.js" */

/** @type {Record<string, string>} */
const STRUCTURE_LABELS = { artery: "Artery", vein: "Vein", red_lesions: "Red lesion", bright_lesions: "Bright lesion" };

/**
 * `keyNames` are the biomarkers that are listed by default.
 * @param {{comparison: StoredComparison, keyNames: string[], finding: Finding | null, onSelect: (finding: Finding | null) => void}} props
 */
export function Changes({ comparison, keyNames, finding, onSelect }) {
  const { registration, vessels, lesions, notes } = comparison;
  const changedVessels = vessels.filter(({ width_px }) => width_px.is_significant);
  const changedLesions = lesions.filter(({ status }) => status === "new" || status === "resolved");
  const uncertainCount = lesions.filter(({ status }) => status === "indeterminate").length;
  /** @param {Finding & {structure: string}} item @param {string} text @param {string} [details] */
  const renderFinding = (item, text, details) => html`
    <li>
      <button aria-pressed=${item === finding} onClick=${() => onSelect(item === finding ? null : item)}>
        <span>${STRUCTURE_LABELS[item.structure] ?? "Vessel"}, ${text}</span><span class="number">${details}</span>
      </button>
    </li>
  `;
  return html`
    <p class="notice">
      Aligned with an error of ${formatNumber(registration.residual_px ?? 0, 2)} px. Only the retina that both images show is compared: ${formatPercentage(registration.overlap_fraction ?? 0)} of the field.
    </p>
    <${BiomarkerChanges} comparison=${comparison} keyNames=${keyNames} />
    <section class="stack biomarkers" aria-label="Vessels and lesions">
      <h3>Vessels and lesions</h3>
      <p class="muted">
        ${changedVessels.length} of ${formatCount(vessels.length, "vessel segment")} changed in width.
        ${lesions.length > 0 && ` ${changedLesions.length} of ${formatCount(lesions.length, "lesion")} appeared or resolved.`}
        ${uncertainCount > 0 && ` ${formatCount(uncertainCount, "lesion")} could not be judged.`}
      </p>
      <ul>
        ${changedVessels.map((vessel) => {
          const { baseline, follow_up, change } = vessel.width_px;
          return renderFinding(
            vessel,
            change > 0 ? "wider" : "narrower",
            `${formatQuantity(baseline)} to ${formatQuantity(follow_up, "px")}`,
          );
        })}
        ${changedLesions.map((lesion) => renderFinding(lesion, lesion.status, formatQuantity(lesion.area_px, "px²")))}
      </ul>
    </section>
    <ul class="notes">${notes.map((note) => html`<li>${toClinicalText(note)}</li>`)}</ul>
  `;
}

/** @param {{comparison: StoredComparison, keyNames: string[]}} props */
function BiomarkerChanges({ comparison, keyNames }) {
  const labels = useCatalog();
  const [requestedFilter, setFilter] = useState("key");
  const allNames = Object.keys(comparison.biomarkers);
  /** @type {Record<string, [label: string, names: string[]]>} */
  const filters = {
    key: ["Key biomarkers", keyNames.filter((name) => name in comparison.biomarkers)],
    changed: ["Changed", allNames.filter((name) => comparison.biomarkers[name].is_significant)],
    all: ["All", allNames],
  };
  const filter = requestedFilter === "key" && !filters.key[1].length ? "changed" : requestedFilter;
  const renderTable = (/** @type {NonNullable<typeof labels.data>} */ labelsByName) => {
    const rows = filters[filter][1].map((name) => {
      const {
        baseline,
        follow_up,
        change,
        smallest_detectable_change: threshold,
        is_significant,
      } = comparison.biomarkers[name];
      const biomarker = labelsByName.get(name) ?? { label: name, unit: "" };
      const unit = biomarker.unit === "count" ? biomarker.unit : "";
      const [amount, limit] =
        threshold === null
          ? [formatChange(change, unit, baseline || change)]
          : formatChangeAndLimit(change, threshold, unit);
      const changeCell = html`
        <span class=${is_significant && "warning-text"}>${is_significant && (change > 0 ? "▲ " : "▼ ")}${amount}</span>
        <small>${limit ? `${is_significant ? "beyond" : "within"} ${limit}` : "no limit known"}</small>
      `;
      return [
        formatLabelWithUnit(biomarker),
        formatQuantity(baseline, unit),
        formatQuantity(follow_up, unit),
        changeCell,
      ];
    });
    return html`<${DataTable} label="Changes" headings=${["Biomarker", "Baseline", "Follow-up", "Change"]} rows=${rows} firstNumberIndex=${1} />`;
  };
  return html`
    <section class="stack change-table">
      <${SelectField} label="Biomarkers" value=${filter} onChange=${setFilter}
        options=${Object.entries(filters).map(([name, [label, names]]) => [name, `${label} (${names.length})`])} />
      <${Loaded} resource=${labels}>${renderTable}<//>
      <small>The limit (±) is the smallest detectable change. Among many biomarkers, a few exceed it by chance.</small>
    </section>
  `;
}
