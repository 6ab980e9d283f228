// The kinds of job that run on a cohort. Each is keyed by the name of its screen.

/** @import { AssociationSummary, ReferenceFitSummary, StudySummary } from "api-types" */
/** @typedef {StudySummary | AssociationSummary | ReferenceFitSummary} Job */
/**
 * @typedef {object} JobKind
 * @property {string} noun
 * @property {string} path Of its collection in the API.
 * @property {string} purpose
 * @property {(design: any) => string} describe Returns the title of a job.
 */

/** @type {Record<string, JobKind>} */
export const JOB_KINDS = {
  studies: {
    noun: "study",
    path: "/v1/studies",
    purpose: "Trains and validates a classifier of a diagnosis, or an estimator of a quantity such as blood pressure.",
    describe: ({ label, positive }) => `Study of ${label}${positive ? `: ${positive}` : ""}`,
  },
  associations: {
    noun: "association",
    path: "/v1/associations",
    purpose: "Tests each biomarker against an outcome, adjusted for covariates such as age and sex.",
    describe: ({ outcome }) => `Association with ${outcome}`,
  },
  ranges: {
    noun: "reference range",
    path: "/v1/reference-fits",
    purpose: "Fits the normal range of each key biomarker by age and sex, from the cohort’s controls.",
    describe: ({ control }) => `Reference range${control ? ` of ${control}` : ""}`,
  },
};
