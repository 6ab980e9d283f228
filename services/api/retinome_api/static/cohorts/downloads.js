// The tables of a cohort.

import { ActionButton } from "../components/fields.js";
import { downloadFile } from "../core/downloads.js";
import { html } from "../core/html.js";
import { getCohortName } from "./summary.js";

/** @param {import("./screen.js").TabProps} props */
export function Downloads({ cohort }) {
  const { links } = cohort;
  const name = getCohortName(cohort);
  const downloads = {
    "Measurements (CSV)": links.csv,
    "Measurements (Parquet)": links.parquet,
    "Data dictionary (CSV)": links.dictionary,
  };
  return html`
    <section class="card stack">
      <h2>Tables</h2>
      <p class="muted">One row per image that is not excluded, with its clinical data and its biomarkers. The dictionary defines each column.</p>
      <div class="row">
        ${Object.entries(downloads).map(([label, path]) => html`<${ActionButton} action=${() => downloadFile(path, {}, name)}>${label}<//>`)}
      </div>
    </section>
  `;
}
