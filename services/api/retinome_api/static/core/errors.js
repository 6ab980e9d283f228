// Errors of requests, and their text for a clinician.

import { PROJECTION_LABELS } from "./format.js";

/** @type {Record<number, string>} */
const MESSAGES_BY_STATUS = {
  0: "Retinome cannot be reached. Check the connection and try again.",
  401: "This key is not valid, or has been revoked.",
  403: "Your key does not allow this. Ask your administrator.",
  429: "Too many images are waiting. Try again in a moment.",
  507: "The storage is full. Ask your administrator.",
};
const SERVER_ERROR_MESSAGE = "Retinome could not complete this. Try again; if it persists, ask your administrator.";
/** The names of form parts that the service's messages quote. @type {Record<string, string>} */
const LABELS_BY_FIELD_NAME = {
  um_per_px: "pixel size",
  fov_mm: "field width",
  fov_degrees: "field angle",
  axial_length_mm: "axial length",
  patient_id: "patient ID",
  acquired_at: "examination date",
  acquired_after: "start date",
  acquired_before: "end date",
  fovea_x: "fovea position",
  fovea_y: "fovea position",
};

/** A failed request. `status` is 0 for a network error or a timeout. `message` is fit for display. */
export class ApiError extends Error {
  /** @param {number} status @param {{code?: string, detail?: string}} [problem] */
  constructor(status, { code, detail } = {}) {
    super(MESSAGES_BY_STATUS[status] ?? (status < 500 && detail ? toClinicalText(detail) : SERVER_ERROR_MESSAGE));
    this.status = status;
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get isTransient() {
    return [0, 401, 408, 429].includes(this.status) || this.status >= 500;
  }
}

/**
 * Return a message of the service with labels in place of field names, and without settings or commands.
 * @param {string} text
 */
export function toClinicalText(text) {
  return text
    .replace(/have the operator raise RETINOME_\w+/g, "ask your administrator to raise the limit")
    .replace(/, or pass [^.]*`retinome \w+`/g, "")
    .replace(/`?\b([a-z]+(?:_[a-z]+)+)\b(?!\.\w)`?/g, (match, name) => {
      if (name.startsWith("mask_")) return `the ${name.slice(5).replaceAll("_", " ")} layer`;
      return LABELS_BY_FIELD_NAME[name] ?? (name in PROJECTION_LABELS ? `“${PROJECTION_LABELS[name]}”` : match);
    })
    .replace(
      /^(?:pixel size|field|axial|patient ID|examination|the )/,
      (start) => start[0].toUpperCase() + start.slice(1),
    );
}

/** Return `error` as an ApiError. Any other error is a bug, and is reported to the console. @param {unknown} error */
export function toApiError(error) {
  if (error instanceof ApiError) return error;
  reportError(error);
  return new ApiError(500);
}
