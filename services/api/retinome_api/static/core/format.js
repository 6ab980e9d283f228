// Display text for the fields of an analysis. Every time is shown in the browser's time zone.

/** @import { AnalysisSummary } from "api-types" */

/** @type {Record<string, string>} */
export const MODALITY_LABELS = { fundus: "Fundus photograph", slo: "Infrared SLO", octa: "OCT angiography" };
/** @type {Record<string, string>} */
export const EYE_LABELS = { R: "Right eye (OD)", L: "Left eye (OS)" };
/** In the order in which the service prefers to measure them. @type {Record<string, string>} */
export const PROJECTION_LABELS = {
  octa_ilm_opl: "Flow, inner retina",
  octa_full: "Flow, full retina",
  octa_deep: "Flow, deep plexus",
  octa_opl_bm: "Flow, outer retina",
  oct_ilm_opl: "Structure, inner retina",
  oct_full: "Structure, full retina",
  oct_opl_bm: "Structure, outer retina",
};
/** The value of `patient_id_issuer` that selects the patients without an issuer. */
const NO_ISSUER = "(none)";
const REJECTION_ERROR_CODES = ["unsupported_image", "unreadable_image", "invalid_input", "too_large"];
/** @type {Record<string, [label: string, tone: string]>} */
const BADGES_BY_STATUS = {
  queued: ["Waiting", "info"],
  running: ["Analysing", "info"],
  succeeded: ["Done", ""],
  failed: ["Failed", "error"],
  canceled: ["Canceled", ""],
};
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const DATE_TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Format the calendar date that an ISO 8601 `text` starts with, which no time zone shifts. @param {string} text */
export const formatDate = (text) => DATE_FORMAT.format(new Date(text.slice(0, 10)));

/** @param {string} timestamp */
export const formatDateTime = (timestamp) => DATE_TIME_FORMAT.format(new Date(timestamp));

/** @param {number} value */
export const formatNumber = (value, significantDigits = 3) =>
  value.toLocaleString("en", { maximumSignificantDigits: significantDigits });

/** Return "1 image" or "2 images". @param {number} count @param {string} noun */
export const formatCount = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

/** @param {string | null} eye */
export const formatEye = (eye) => (eye ? EYE_LABELS[eye] : "Eye unknown");

/** Return the name of an image, without its patient. @param {AnalysisSummary} analysis */
export const getImageName = ({ file_name, reference, id }) => file_name || reference || `Image ${id.slice(-6)}`;

/** Return a patient's id with its issuer, or "". @param {{patient_id: string | null, patient_id_issuer?: string | null}} patient */
export const formatPatientId = ({ patient_id, patient_id_issuer }) =>
  patient_id ? `ID ${patient_id}${patient_id_issuer ? ` (${patient_id_issuer})` : ""}` : "";

/** Return the query that selects the patient of `analysis`. @param {AnalysisSummary} analysis */
export const getPatientQuery = ({ patient_id, patient_id_issuer }) => ({
  patient_id,
  patient_id_issuer: patient_id_issuer ?? NO_ISSUER,
});

/**
 * Return the label of a job's state, and the class of its badge.
 * @param {{status: string, gradable?: boolean | null, error?: {code: string} | null}} job
 */
export function describeStatus({ status, gradable, error }) {
  if (error && REJECTION_ERROR_CODES.includes(error.code)) return ["Refused", "error"];
  if (status === "succeeded" && typeof gradable === "boolean")
    return gradable ? ["Gradable", ""] : ["Ungradable", "warning"];
  return BADGES_BY_STATUS[status];
}

/**
 * Return the number in `text`, or NaN. It may have a decimal comma, and one of the units of `factorsByUnit`.
 * @param {string} text @param {Record<string, number>} factorsByUnit Keyed by the unit in lower case.
 */
export function parseQuantity(text, factorsByUnit = {}) {
  const normalized = text.normalize("NFKC").toLowerCase().replaceAll("μ", "u").trim();
  // The size of a square scan is also written "3 x 3 mm".
  const [, digits, unit] = /^(\d+(?:[.,]\d*)?|[.,]\d+)(?:\s*[x×]\s*\1)?\s*(\D*)$/.exec(normalized) ?? [];
  return digits ? Number(digits.replace(",", ".")) * (unit ? factorsByUnit[unit.replaceAll(" ", "")] : 1) : Number.NaN;
}
