// The messages of a study, in the words of its form.

import { toClinicalText } from "../core/errors.js";
import { getBiomarkerTitle } from "../core/labels.js";

/** The labels of the form's fields, by the name that a message gives them. @type {Record<string, string>} */
const LABELS_BY_OPTION = {
  adjust: "Covariates",
  control: "Control class",
  positive: "Class to detect",
  merge: "Class to detect",
  label: "Diagnosis column",
  time: "Follow-up time",
  per: "Step of the outcome",
  feature: "Biomarkers",
  name: "Name",
};

/**
 * Return `text` with labels in place of options, commands and the names of biomarkers.
 * @param {string} text @param {Map<string, import("../core/labels.js").BiomarkerLabel>} [labels]
 */
export function toStudyText(text, labels) {
  const withLabels = text
    .replace(/ \(`[^)]* over HTTP\)/g, "")
    .replace(/(?<!\S)--([a-z]+)|`([a-z]+)`/g, (match, option, field) =>
      Object.hasOwn(LABELS_BY_OPTION, option ?? field) ? `“${LABELS_BY_OPTION[option ?? field]}”` : match,
    )
    .replace(/\w+\.\w+\.\w+/g, (name) => (labels?.has(name) ? `“${getBiomarkerTitle(labels, name)}”` : name))
    .replace(/ of cohort [0-9a-f]{32}/, "")
    .replace(/ (?:GET|PUT|POST) \/v1\/\S+/g, "");
  return toClinicalText(withLabels);
}
