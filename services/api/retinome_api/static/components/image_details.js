// The form for what is known about an image: its patient, eye, type and scale.

import { EYE_LABELS, MODALITY_LABELS, parseQuantity } from "../core/format.js";
import { html } from "../core/html.js";
import { SelectField, TextField } from "./fields.js";

/** The text of each field, by the name of its form part. @typedef {Record<string, string>} ImageDetails */
/** @typedef {{label: string, type?: string, options?: Record<string, string>, units?: Record<string, number>, example?: string}} Field */

const MILLIMETER_UNITS = { mm: 1, um: 0.001 };
const SCALE_FIELD_NAMES = ["um_per_px", "fov_mm", "fov_degrees"];
/** @type {Record<string, Field>} */
const FIELDS = {
  patient_id: { label: "Patient ID" },
  acquired_at: { label: "Examination date", type: "date" },
  eye: { label: "Eye", options: EYE_LABELS },
  modality: { label: "Image type", options: MODALITY_LABELS },
  reference: { label: "Reference" },
  age_years: { label: "Age (years)", units: { y: 1, years: 1 }, example: "64" },
  sex: { label: "Sex", options: { F: "Female", M: "Male" } },
  axial_length_mm: { label: "Axial length (mm)", units: MILLIMETER_UNITS, example: "23.6" },
  um_per_px: { label: "Pixel size (µm)", units: { um: 1, "um/px": 1, "um/pixel": 1, mm: 1000 }, example: "3.66" },
  fov_mm: { label: "Field width (mm)", units: MILLIMETER_UNITS, example: "3" },
  fov_degrees: { label: "Field angle (°)", units: { "°": 1, deg: 1, degrees: 1 }, example: "45" },
};

/** Return the form parts of the fields that are filled in, and an error for each invalid one. @param {ImageDetails} details */
export function parseImageDetails(details) {
  /** @type {ImageDetails} */
  const parts = {};
  /** @type {ImageDetails} */
  const errors = {};
  for (const [name, text] of Object.entries(details)) {
    if (!text.trim()) continue;
    const { units, example } = FIELDS[name];
    parts[name] = units ? String(parseQuantity(text, units)) : text.trim();
    if (units && parts[name] === "NaN") errors[name] = `Enter a number, such as ${example}.`;
  }
  for (const name of SCALE_FIELD_NAMES.filter((name) => name in parts).slice(1)) {
    errors[name] ??= "Give only one of pixel size, field width and field angle.";
  }
  return { parts, errors, isValid: Object.keys(errors).length === 0 };
}

/**
 * `emptyLabel` says what an empty field means.
 * @param {{details: ImageDetails, onChange: (details: ImageDetails) => void, emptyLabel: string}} props
 */
export function ImageDetailsFields({ details, onChange, emptyLabel }) {
  const { errors } = parseImageDetails(details);
  const fields = Object.entries(FIELDS).map(([name, { label, type, options, units }]) => {
    const shared = {
      label,
      value: details[name] ?? "",
      onChange: (/** @type {string} */ value) => onChange({ ...details, [name]: value }),
    };
    return options
      ? html`<${SelectField} ...${shared} options=${[["", emptyLabel], ...Object.entries(options)]} />`
      : html`<${TextField} ...${shared} type=${type} inputmode=${units && "decimal"} error=${errors[name]} />`;
  });
  return html`<div class="field-grid">${fields}</div>`;
}
