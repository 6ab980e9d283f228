// Every file of a result.

import { ActionButton } from "../components/fields.js";
import { fetchJson, getAnalysisPath } from "../core/api.js";
import { downloadFile, downloadJson, openSignedLink } from "../core/downloads.js";
import { getImageName, PROJECTION_LABELS } from "../core/format.js";
import { html } from "../core/html.js";

/** @type {Record<string, string>} */
const DICOM_LABELS = {
  segmentation: "Segmentation",
  measurements: "Structured report",
  overlay: "Marked image",
  report: "PDF report",
};

/** @typedef {[label: string, link: string | null | undefined, query?: import("../core/api.js").Query]} File */

/** @param {{analysis: import("./analysis_data.js").SucceededAnalysis, report: import("api-types").Wording}} props */
export function Downloads({ analysis, report }) {
  const { links, result } = analysis;
  const path = getAnalysisPath(analysis.id);
  const { projections } = result.image;
  const hasTwoPlexuses = projections.length > 1 && "deep_vessels" in result.masks;
  /** @type {Record<string, File[]>} */
  const filesByHeading = {
    Report: [["PDF", links.report_pdf]],
    Measurements: [
      ["CSV", links.csv],
      ["FHIR", links.fhir],
      ["Outlines and vessels (GeoJSON)", links.geometry],
    ],
    Images: [
      ["Marked image", links.overlay],
      ["Marked image with zones", report.zones && links.overlay, { zones: true }],
      ["Unmarked image", projections.length < 2 ? links.image : null],
      ...(projections.length < 2 ? [] : projections).map(
        (projection) => /** @type {File} */ ([PROJECTION_LABELS[projection], links.image, { projection }]),
      ),
      ["Density map", links.density],
      ["Density map, deep plexus", hasTwoPlexuses ? links.density : null, { plexus: "deep" }],
    ],
    Masks: [
      ...report.layers.map(({ label, structure }) => /** @type {File} */ ([label, `${path}/masks/${structure}.png`])),
      ["Field of view", `${path}/masks/field.png`],
    ],
    DICOM: Object.entries(links.dicom).map(([kind, link]) => [DICOM_LABELS[kind] ?? kind, link]),
  };
  const stem = getImageName(analysis).replace(/^.*[/\\]|\.\w+$/g, "");
  /** @type {Record<string, unknown>} */
  const extraButtons = {
    Report: html`<${ActionButton} action=${() => openSignedLink(async () => (await fetchJson(path)).links.report)}>Open in a new tab<//>`,
    Measurements: html`<button onClick=${() => downloadJson(result, `${stem}-result.json`)}>Whole result (JSON)</button>`,
  };
  return Object.entries(filesByHeading).map(
    ([heading, files]) =>
      files.length > 0 &&
      html`
        <section class="stack downloads" aria-label=${heading}>
          <h3>${heading}</h3>
          <div class="row">
            ${files.map(([label, link, query]) => link && html`<${ActionButton} action=${() => downloadFile(link, query)}>${label}<//>`)}
            ${extraButtons[heading]}
          </div>
        </section>
      `,
  );
}
