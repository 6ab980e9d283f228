// The key biomarkers of a result, and a search through the names and definitions of all.

import { useState } from "preact/hooks";
import { ErrorNotice } from "../components/feedback.js";
import { html } from "../core/html.js";

/** @import { Biomarker, Measurement, Wording } from "api-types" */

/**
 * @param {{report: Wording, catalog: import("../core/resource.js").Resource<Map<string, Biomarker>>,
 *   selectedName?: string, onSelect: (name: string) => void}} props
 */
export function BiomarkerList({ report, catalog, selectedName, onSelect }) {
  const [searchText, setSearchText] = useState("");
  const [isComplete, setIsComplete] = useState(false);
  const terms = searchText.toLowerCase().split(/\s+/).filter(Boolean);
  const getDefinition = (/** @type {string} */ name) => catalog.data?.get(name)?.definition ?? "";
  const containsTerms = (/** @type {string} */ text) => terms.every((term) => text.toLowerCase().includes(term));
  // Values come before reasons, and matches in the label before those in the definition.
  const getRank = (/** @type {Measurement} */ { label, reason }) =>
    2 * Number(Boolean(reason)) + Number(!containsTerms(label));
  const measurements =
    terms.length || isComplete
      ? report.biomarkers
          .filter(({ name, label }) => containsTerms(`${label} ${name} ${getDefinition(name)}`))
          .sort((a, b) => getRank(a) - getRank(b))
      : report.key_biomarkers.flatMap((keyName) => report.biomarkers.filter(({ name }) => name === keyName));
  const rows = measurements.map(
    ({ name, label, value, reason, reference, is_outside_range }) => html`
      <li key=${name}>
        <button aria-pressed=${name === selectedName} onClick=${() => onSelect(name)}>
          <span class="label">${label}</span>
          <span class="number ${reason ? "muted" : ""}">${value}</span>
          ${reason && html`<small>${reason}</small>`}
          ${reference && html`<small>${is_outside_range && html`<span class="badge warning">Outside range</span> `}${reference}</small>`}
        </button>
        ${name === selectedName && html`<small class="definition">${formatDefinition(getDefinition(name))}</small>`}
      </li>
    `,
  );
  const heading = isComplete ? "All biomarkers" : "Key biomarkers";
  return html`
    <section class="stack biomarkers" aria-label="Biomarkers">
      <div class="row">
        <h3 class="grow" aria-live="polite">${terms.length ? `${measurements.length} found` : heading}</h3>
        <input type="search" aria-label="Search biomarkers" placeholder="Search all ${report.biomarkers.length}" value=${searchText}
          onInput=${(/** @type {import("../core/html.js").InputChange} */ event) => setSearchText(event.currentTarget.value)} />
      </div>
      <${ErrorNotice} subject="The definitions" ...${catalog} />
      <ul>${rows}</ul>
      ${!terms.length && html`<button onClick=${() => setIsComplete(!isComplete)}>${isComplete ? "List key biomarkers" : "List all biomarkers"}</button>`}
    </section>
  `;
}

/** Return a definition of the catalog without its programmer's terms. @param {string} definition */
function formatDefinition(definition) {
  return definition
    .replace(/`(\w+)`/g, (_, name) => `“${name.replaceAll("_", " ")}”`)
    .replace(/\bNull\b/g, "Not measured")
    .replace(/\bnull\b/g, "not measured");
}
