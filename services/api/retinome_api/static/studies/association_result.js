// The result of an association: the effect of each biomarker.

import { useState } from "preact/hooks";
import { DataTable } from "../components/data_table.js";
import { ActionButton, TextField } from "../components/fields.js";
import { downloadFile } from "../core/downloads.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { getBiomarkerTitle } from "../core/labels.js";
import { formatInterval, formatPValue } from "./estimates.js";
import { toStudyText } from "./messages.js";

/** @import { Association, AssociationJob, Associations } from "api-types" */

const ROWS_PER_PAGE = 20;
const MAX_FALSE_DISCOVERY_RATE = 0.05;

/** @param {{job: AssociationJob, result: Associations, labels: import("./screen.js").Labels}} props */
export function AssociationResult({ job, result, labels }) {
  const { model, outcome, classes, covariates, per, associations } = result;
  const [searchText, setSearchText] = useState("");
  const [rowCount, setRowCount] = useState(ROWS_PER_PAGE);
  const getLabel = (/** @type {Association} */ { biomarker }) => getBiomarkerTitle(labels, biomarker);
  const isSignificant = (/** @type {Association} */ { q_value }) =>
    q_value !== null && q_value < MAX_FALSE_DISCOVERY_RATE;
  const matches = associations.filter((item) => getLabel(item).toLowerCase().includes(searchText.trim().toLowerCase()));
  const effectHeading = { linear: `Change in ${outcome}`, logistic: "Odds ratio", cox: "Hazard ratio" }[model];
  const reverseHeadings = {
    linear: [`Its change per ${per} of ${outcome}`],
    logistic: ["Cases minus controls"],
    cox: [],
  }[model];
  const rows = matches.slice(0, rowCount).map((item) => {
    const { biomarker_change: change, change_ci_low, change_ci_high, reason } = item;
    return [
      html`${isSignificant(item) ? html`<strong>${getLabel(item)}</strong>` : getLabel(item)}${reason && html`<small>: ${toStudyText(reason, labels)}</small>`}`,
      formatEffect(item),
      formatPValue(item.p_value),
      formatPValue(item.q_value),
      ...reverseHeadings.map(() => (change === null ? "–" : formatInterval(change, [change_ci_low, change_ci_high]))),
      item.subject_count,
    ];
  });
  const testedCount = associations.filter(({ q_value }) => q_value !== null).length;
  return html`
    <section class="card stack">
      <h2>${associations.filter(isSignificant).length} of ${formatCount(testedCount, "biomarker")} are associated, at a false discovery rate of 5%</h2>
      <p class="muted">
        ${classes && `${classes[1]} against ${classes[0]}. `}
        ${formatCount(result.row_count, "image")} of ${formatCount(result.subject_count, "patient")},
        ${covariates.length ? ` adjusted for ${covariates.join(", ")}` : " unadjusted"}. SD is the biomarker’s standard deviation,
        and 95% confidence intervals are in brackets.
      </p>
      <div class="row section-heading">
        <${TextField} label="Search" type="search" value=${searchText} onChange=${setSearchText} />
        <${ActionButton} action=${() => downloadFile(job.links.files["associations.csv"])}>Table (CSV)<//>
      </div>
      <${DataTable} label="Associations" rows=${rows} firstNumberIndex=${1}
        headings=${["Biomarker", `${effectHeading} per SD`, "p", "q", ...reverseHeadings, "Patients"]} />
      ${matches.length > rowCount && html`<button onClick=${() => setRowCount(rowCount * 4)}>Show more</button>`}
    </section>
  `;
}

/** @param {Association} association */
function formatEffect({ beta_per_sd, ci_low, ci_high, odds_ratio, hazard_ratio, ratio_ci_low, ratio_ci_high }) {
  const ratio = odds_ratio ?? hazard_ratio;
  if (ratio !== null) return formatInterval(ratio, [ratio_ci_low, ratio_ci_high]);
  return beta_per_sd === null ? "–" : formatInterval(beta_per_sd, [ci_low, ci_high]);
}
