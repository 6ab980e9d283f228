// Display text for the estimates of a study.

import { formatNumber } from "../core/format.js";

/** @typedef {readonly unknown[] | undefined} Interval */

/** @param {number} value */
const formatEstimate = (value) => formatNumber(value).replace("-", "−");

/** Return a metric from 0 to 1, with its confidence interval. @param {number} value @param {Interval} interval */
export const formatMetric = (value, interval) =>
  formatInterval(value, interval, (number) => number.toFixed(2).replace("-", "−"));

/** Return `value` with its confidence interval, if any. @param {number} value @param {Interval} interval @param {(value: number) => string} [format] */
export const formatInterval = (value, interval, format = formatEstimate) =>
  interval ? `${format(value)} (${interval.map((limit) => format(Number(limit))).join(" to ")})` : format(value);

/** @param {number | null} value */
export function formatPValue(value) {
  if (value === null) return "–";
  return value < 0.001 ? "< 0.001" : value.toFixed(3);
}
