// The table of screens. The address `#/NAME/ID?QUERY` shows the screen NAME.

import { CohortsScreen } from "./cohorts/screen.js";
import { ComparisonScreen } from "./comparison/screen.js";
import { CorrectionsScreen } from "./corrections/screen.js";
import { ModelsScreen } from "./models/screen.js";
import { PatientScreen } from "./patient/screen.js";
import { StudiesScreen } from "./studies/screen.js";
import { ViewerScreen } from "./viewer/screen.js";
import { WorklistScreen } from "./worklist/screen.js";

/**
 * @typedef {object} Screen
 * @property {import("preact").ComponentType<import("./core/router.js").Route>} component
 * @property {string} title The title of the browser tab, which never holds patient data.
 * @property {boolean} [isInMenu]
 */

/** @type {Map<string, Screen>} */
export const SCREENS = new Map([
  ["worklist", { component: WorklistScreen, title: "Worklist", isInMenu: true }],
  ["analyses", { component: ViewerScreen, title: "Viewer" }],
  ["corrections", { component: CorrectionsScreen, title: "Corrections" }],
  ["patient", { component: PatientScreen, title: "Patient" }],
  ["comparison", { component: ComparisonScreen, title: "Comparison" }],
  ["cohorts", { component: CohortsScreen, title: "Cohorts", isInMenu: true }],
  ["studies", { component: StudiesScreen, title: "Studies", isInMenu: true }],
  ["associations", { component: StudiesScreen, title: "Association" }],
  ["ranges", { component: StudiesScreen, title: "Reference range" }],
  ["models", { component: ModelsScreen, title: "Models", isInMenu: true }],
]);
