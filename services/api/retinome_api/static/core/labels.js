// Display text for the names and values of biomarkers and classifiers.

import { fetchJson } from "./api.js";
import { useJson, useResource } from "./resource.js";

/** @import { Biomarker, Catalogue, Classifiers } from "api-types" */
/** @typedef {{label: string, unit: string}} BiomarkerLabel */
/** @typedef {Biomarker & {label: string}} LabeledBiomarker */

const HIDDEN_UNITS = ["ratio", "dimensionless", "count", ""];
/** @type {Map<string, LabeledBiomarker> | undefined} */
let cachedCatalog;

/** Load the label and the definition of every biomarker by name, once per page load. */
export function useCatalog() {
  return useResource(async (signal) => {
    if (!cachedCatalog) {
      /** @type {Catalogue} */
      const { items, labels } = await fetchJson("/v1/biomarkers", { signal });
      cachedCatalog = new Map(items.map((item) => [item.name, { ...item, label: labels[item.name] }]));
    }
    return cachedCatalog;
  }, []);
}

/** @returns {import("./resource.js").Resource<Classifiers>} */
export const useClassifiers = () => useJson("/v1/classifiers");

/** Return the title of the classifier `name`. @param {Classifiers} classifiers @param {string} name */
export const getClassifierTitle = ({ labels }, name) =>
  Object.hasOwn(labels, name) ? labels[name].replace(/^the (.)/, (_, initial) => initial.toUpperCase()) : name;

/** @param {Classifiers} classifiers @param {string} name */
export const getClassLabel = ({ class_labels }, name) =>
  Object.hasOwn(class_labels, name) ? class_labels[name] : name;

/** Return the label of a biomarker with its unit, which tells its variants apart. @param {BiomarkerLabel} biomarker */
export const formatLabelWithUnit = ({ label, unit }) => (HIDDEN_UNITS.includes(unit) ? label : `${label} (${unit})`);

/** Return the label of the biomarker `name`; a user's own column keeps its name. @param {Map<string, BiomarkerLabel>} labels @param {string} name */
export const getBiomarkerTitle = (labels, name) => formatLabelWithUnit(labels.get(name) ?? { label: name, unit: "" });

/** Return `value` with `unit`, and with the decimals that the report gives `reference`. @param {number} value */
export function formatQuantity(value, unit = "", reference = value) {
  const magnitude = Math.abs(reference);
  // Values just above 1, such as tortuosity, differ only in their later digits.
  const significantDigits = magnitude >= 1 && magnitude < 2 ? 4 : 3;
  const decimals = magnitude && unit !== "count" ? significantDigits - 1 - Math.floor(Math.log10(magnitude)) : 0;
  const digitCount = Math.min(Math.max(decimals, 0), 6);
  const number = value
    .toLocaleString("en", {
      minimumFractionDigits: digitCount,
      maximumFractionDigits: digitCount,
      signDisplay: "negative",
    })
    .replace("-", "−");
  if (HIDDEN_UNITS.includes(unit)) return number;
  return unit === "degree" ? `${number}°` : `${number} ${unit.replace(/^1/, "")}`;
}

/** Return a difference with its sign, rounded like the values near `reference`. @param {number} value */
export function formatChange(value, unit = "", reference = value) {
  const text = formatQuantity(value, unit, reference);
  return value > 0 && /[1-9]/.test(text) ? `+${text}` : text;
}

/**
 * Return a change and the ± text of its smallest detectable change, to two significant digits of the latter.
 * @param {number} change @param {number} threshold
 */
export function formatChangeAndLimit(change, threshold, unit = "") {
  const reference = threshold ? 5 * 10 ** (Math.floor(Math.log10(threshold)) + 1) : change;
  return [formatChange(change, unit, reference), `±${formatQuantity(threshold, "", reference)}`];
}

/** Return `fraction` as a whole percentage. @param {number} fraction */
export const formatPercentage = (fraction) => `${Math.round(fraction * 100)}%`.replace("-", "−");
