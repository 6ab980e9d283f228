// The findings of a result: its quality, predictions, biomarkers and notes.

import { toClinicalText } from "../core/errors.js";
import { html } from "../core/html.js";
import { updateQuery } from "../core/router.js";
import { BiomarkerList } from "./biomarker_list.js";
import { ChangedValues } from "./changes.js";
import { Waterfall } from "./waterfall.js";

/**
 * @param {{analysis: import("./analysis_data.js").SucceededAnalysis, report: import("api-types").Wording,
 *   catalog: ReturnType<typeof import("../core/labels.js").useCatalog>, selectedName?: string}} props
 */
export function Findings({ analysis, report, catalog, selectedName }) {
  const { gradable } = analysis.result.quality;
  const selection = {
    selectedName,
    onSelect: (/** @type {string} */ name) => updateQuery({ show: name === selectedName ? "" : name }),
  };
  return html`
    <p class="notice ${gradable ? "" : "warning"}">${gradable && "Image quality: "}${toClinicalText(report.quality)}</p>
    ${analysis.supersedes && html`<${ChangedValues} report=${report} previousId=${analysis.supersedes} />`}
    ${report.waterfalls.map((waterfall) => html`<${Waterfall} waterfall=${waterfall} ...${selection} />`)}
    ${gradable && report.without_prediction.map((reason) => html`<p class="muted">${toClinicalText(reason)}</p>`)}
    <${BiomarkerList} report=${report} catalog=${catalog} ...${selection} />
    ${report.sector_tables.map(renderSectorTable)}
    ${
      report.notes.length > 0 &&
      html`<h3>Notes</h3><ul class="notes">${report.notes.map((note) => html`<li>${toClinicalText(note)}</li>`)}</ul>`
    }
  `;
}

/** Return a table with a row for each ETDRS sector and a column for each measure. @param {import("api-types").SectorTable} table */
function renderSectorTable({ title, columns: sectors, rows: valuesByMeasure }) {
  const measures = Object.entries(valuesByMeasure);
  const rows = sectors.map(
    (sector, index) =>
      html`<tr><th scope="row">${sector}</th>${measures.map(([, values]) => html`<td class="number">${values?.[index]}</td>`)}</tr>`,
  );
  return html`
    <article class="scroll-x">
      <h3>${title}</h3>
      <table>
        <thead><tr><th>Sector</th>${measures.map(([name]) => html`<th class="number">${name}</th>`)}</tr></thead>
        <tbody>${rows}</tbody>
      </table>
    </article>
  `;
}
