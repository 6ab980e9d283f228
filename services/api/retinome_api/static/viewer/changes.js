// The values in which a revision differs from the analysis that it replaces.

import { ErrorNotice } from "../components/feedback.js";
import { getAnalysisPath } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { useJson } from "../core/resource.js";

/** @import { Wording } from "api-types" */
/** @typedef {{label: string, before: string, after: string, isKey: boolean}} Change */

const ABSENT_VALUE = "none";

/** @param {{report: Wording, previousId: string}} props */
export function ChangedValues({ report, previousId }) {
  const previous = useJson(`${getAnalysisPath(previousId)}/report.json`);
  // The earlier analysis may have been deleted, or may have had no result.
  if (!previous.data)
    return previous.error?.isTransient && html`<${ErrorNotice} subject="The earlier values" ...${previous} />`;
  const [before, after] = [previous.data, report].map(listValues);
  const changes = [...new Map([...after, ...before])]
    .map(([name, { label, isKey }]) => ({
      label,
      isKey: after.get(name)?.isKey ?? isKey,
      before: before.get(name)?.value ?? ABSENT_VALUE,
      after: after.get(name)?.value ?? ABSENT_VALUE,
    }))
    .filter((change) => change.before !== change.after);
  const { key = [], other = [] } = Object.groupBy(changes, ({ isKey }) => (isKey ? "key" : "other"));
  return html`
    <section class="card stack changes" aria-label="Changed values">
      <h3>This revision changed ${changes.length ? formatCount(changes.length, "value") : "no value"}</h3>
      ${key.length > 0 && renderTable(key)}
      ${
        other.length > 0 &&
        html`<details open=${!key.length}><summary>${formatCount(other.length, "further biomarker")}</summary>${renderTable(other)}</details>`
      }
    </section>
  `;
}

/** Return every displayed value of `report`, by a name that is the same in each revision. @param {Wording} report */
function listValues({ facts, quality, waterfalls, biomarkers, key_biomarkers }) {
  const { Analysed: _, ...imageFacts } = facts;
  // A headline is "Prediction by NAME: PROBABILITIES".
  const predictions = waterfalls.map(({ headline }) => headline.split(/: (.*)/s));
  const summary = [...Object.entries(imageFacts), ["Image quality", quality.split(/[:.]/)[0]], ...predictions];
  const values = new Map(summary.map(([label, value]) => [label, { label, value, isKey: true }]));
  for (const { name, label, value } of biomarkers)
    values.set(name, { label, value, isKey: key_biomarkers.includes(name) });
  return values;
}

/** @param {Change[]} changes */
function renderTable(changes) {
  return html`
    <table>
      <thead><tr><th>Value</th><th>Before</th><th>Now</th></tr></thead>
      <tbody>
        ${changes.map(({ label, before, after }) => html`<tr><th scope="row">${label}</th><td class="muted">${before}</td><td>${after}</td></tr>`)}
      </tbody>
    </table>
  `;
}
