// A table whose rows are headed by their first cell.

import { html } from "../core/html.js";

/** @import { Children } from "../core/html.js" */

/**
 * The columns from `firstNumberIndex` on are aligned as numbers. A table that is too wide scrolls.
 * @param {{label: string, headings: Children[], rows: Children[][], firstNumberIndex?: number}} props
 */
export function DataTable({ label, headings, rows, firstNumberIndex = headings.length }) {
  const getClass = (/** @type {number} */ index) => (index >= firstNumberIndex ? "number" : undefined);
  const renderRow = (/** @type {Children[]} */ [heading, ...cells]) =>
    html`<tr><th scope="row">${heading}</th>${cells.map((cell, index) => html`<td class=${getClass(index + 1)}>${cell}</td>`)}</tr>`;
  return html`
    <div class="scroll-x">
      <table class="data-table" aria-label=${label}>
        <thead><tr>${headings.map((heading, index) => html`<th scope="col" class=${getClass(index)}>${heading}</th>`)}</tr></thead>
        <tbody>${rows.map(renderRow)}</tbody>
      </table>
    </div>
  `;
}
