// The search field and the filters of the worklist. Their values are the query of the address.

import { useEffect, useState } from "preact/hooks";
import { SelectField, TextField } from "../components/fields.js";
import { EYE_LABELS, MODALITY_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { navigate, updateQuery } from "../core/router.js";

const SEARCH_DELAY_MS = 250;
const DAY_MS = 86_400_000;
/** @type {Record<string, [label: string, options: Record<string, string>]>} */
const CHOICE_FILTERS = {
  modality: ["Image type", MODALITY_LABELS],
  eye: ["Eye", EYE_LABELS],
  gradable: ["Quality", { true: "Gradable", false: "Ungradable" }],
  status: [
    "Status",
    { succeeded: "Done", queued: "Waiting", running: "Analysing", failed: "Refused or failed", canceled: "Canceled" },
  ],
};
const DATE_FILTERS = { from: "Examined from", to: "Examined to" };
const API_FILTER_NAMES = ["q", "patient_id", "patient_id_issuer", ...Object.keys(CHOICE_FILTERS)];

/** Return the query of /v1/analyses for the query of the address. @param {Record<string, string>} query */
export function toApiQuery(query) {
  const lastDayMs = Date.parse(query.to);
  return {
    ...Object.fromEntries(API_FILTER_NAMES.map((name) => [name, query[name]?.trim()])),
    acquired_after: query.from,
    // The API excludes this date.
    acquired_before: Number.isNaN(lastDayMs) ? "" : new Date(lastDayMs + DAY_MS).toISOString().slice(0, 10),
  };
}

/** @param {{query: Record<string, string>}} props */
export function Filters({ query }) {
  const [searchText, setSearchText] = useState(query.q ?? "");
  const [isExpanded, setIsExpanded] = useState(false);
  useEffect(() => setSearchText(query.q ?? ""), [query.q]);
  useEffect(() => {
    if (searchText === (query.q ?? "")) return;
    const timer = setTimeout(() => updateQuery({ q: searchText }), SEARCH_DELAY_MS);
    return () => clearTimeout(timer);
  }, [searchText]);
  const filterCount = Object.keys(query).filter((name) => name !== "q").length;
  /** @param {string} name @param {boolean} replace Whether Back skips the previous value. */
  const bindFilter = (name, replace) => ({
    value: query[name] ?? "",
    onChange: (/** @type {string} */ value) => updateQuery({ [name]: value }, { replace }),
  });
  return html`
    <search class="filters ${isExpanded ? "expanded" : ""}">
      <${TextField} label="Search" type="search" placeholder="Patient ID, reference or file name" maxlength="200"
        value=${searchText} onChange=${setSearchText} />
      <button class="filter-toggle" aria-expanded=${isExpanded} onClick=${() => setIsExpanded(!isExpanded)}>
        Filters${filterCount > 0 && ` (${filterCount})`}
      </button>
      ${Object.entries(CHOICE_FILTERS).map(
        ([name, [label, options]]) =>
          html`<${SelectField} label=${label} options=${[["", "Any"], ...Object.entries(options)]} ...${bindFilter(name, false)} />`,
      )}
      ${Object.entries(DATE_FILTERS).map(
        ([name, label]) =>
          html`<${TextField} label=${label} type="date" max="9998-12-31" ...${bindFilter(name, true)} />`,
      )}
      <button disabled=${!Object.keys(query).length} onClick=${() => navigate("#/worklist")}>Reset</button>
    </search>
    ${
      query.patient_id &&
      html`<p class="notice">
        <span>Only the images of the patient with ID <strong><bdi>${query.patient_id}</bdi></strong> are listed.</span>
        <button onClick=${() => updateQuery({ patient_id: "", patient_id_issuer: "" }, { replace: false })}>List all patients</button>
      </p>`
    }
  `;
}
