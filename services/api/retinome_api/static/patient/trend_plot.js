// The plot of one value of one eye over visits. Each element has its own shape, so none depends on color alone.

import { useMemo } from "preact/hooks";
import { PLOT_COLORS, Plot } from "../components/plot.js";
import { formatDate, formatNumber } from "../core/format.js";
import { html } from "../core/html.js";

/** @import uPlot from "uplot" */
/** @import { NormalRange, TimelineVisit } from "api-types" */
/** `values` and `reference_ranges` have an item for each visit. `change` is null if they are not comparable.
 * @typedef {{values: (number | null)[], reference_ranges?: (NormalRange | null)[], change?: number | null,
 *   smallest_detectable_change?: number | null}} Trend */
/** @typedef {{timeMs: number, value: number, isGradable: boolean, range?: NormalRange | null, limits?: number[]}} Sample */

const HEIGHT_PX = 150;
const MIN_TICK_SPACING_PX = 90;
const DAY_MS = 86_400_000;
const [VALUE_COLOR, LIMIT_COLOR] = PLOT_COLORS;
const RANGE_COLOR = "#a9b4c0";
const NO_POINTS = { show: false };

/** Return the dated values of `trend`, oldest first. @param {Trend} trend @param {TimelineVisit[]} visits @returns {Sample[]} */
export function listSamples({ values, reference_ranges, smallest_detectable_change: threshold }, visits) {
  const samples = visits.flatMap(({ acquired_at, gradable }, index) => {
    const value = values[index];
    if (!acquired_at || value === null) return [];
    return {
      timeMs: Date.parse(acquired_at.slice(0, 10)),
      value,
      isGradable: gradable,
      range: reference_ranges?.[index],
    };
  });
  const baseline = samples.find(({ isGradable }) => isGradable)?.value;
  const limits =
    baseline === undefined || typeof threshold !== "number" ? undefined : [baseline - threshold, baseline + threshold];
  return samples.map((sample) => ({ ...sample, limits })).sort((a, b) => a.timeMs - b.timeMs);
}

/**
 * The axes span `allSamples`, so that both eyes have the same scales. `isLine` joins the gradable values.
 * @param {{label: string, samples: Sample[], allSamples: Sample[], isLine: boolean, valueRange?: number[]}} props
 */
export function TrendPlot({ label, samples, allSamples, isLine, valueRange }) {
  const plot = useMemo(() => {
    const times = samples.map(({ timeMs }) => timeMs);
    const allValues = allSamples.flatMap(({ value, range, limits = [] }) => [
      value,
      ...limits,
      ...(range ? [range.low, range.high] : []),
    ]);
    const xRange = padRange(
      allSamples.map(({ timeMs }) => timeMs),
      0.14,
      DAY_MS,
    );
    const yRange = valueRange ?? padRange(allValues, 0.12, Math.abs(allValues[0]) / 10 || 1);
    const hasNegativeValue = allSamples.some(({ value }) => value < 0);
    const rangeEdge = {
      stroke: RANGE_COLOR,
      width: 0.5,
      spanGaps: true,
      points: { show: true, size: 3, fill: RANGE_COLOR },
    };
    const limitEdge = { stroke: LIMIT_COLOR, width: 1.5, dash: [6, 4], points: NO_POINTS };
    /** @type {Omit<uPlot.Options, "width" | "height">} */
    const options = {
      legend: { show: false },
      cursor: { show: false },
      padding: [8, 14, 0, 0],
      scales: { x: { time: false, range: [xRange[0], xRange[1]] }, y: { range: [yRange[0], yRange[1]] } },
      axes: [
        {
          size: 32,
          splits: (chart) => selectTicks(chart, times),
          values: (_, ticks) => ticks.map((tick) => formatDate(new Date(tick).toISOString())),
        },
        {
          size: 58,
          space: 26,
          values: (_, ticks) => ticks.map((tick) => (tick < 0 && !hasNegativeValue ? "" : formatNumber(tick, 5))),
        },
      ],
      series: [
        {},
        rangeEdge,
        rangeEdge,
        limitEdge,
        limitEdge,
        {
          stroke: VALUE_COLOR,
          width: 2,
          spanGaps: true,
          points: { show: true, size: 9, fill: VALUE_COLOR },
          ...(!isLine && { paths: () => null }),
        },
        { stroke: RANGE_COLOR, paths: () => null, points: { show: true, size: 9, width: 1.5, fill: "#171e26" } },
      ],
      bands: [{ series: [1, 2], fill: `${RANGE_COLOR}33` }],
    };
    const data = [
      times,
      samples.map(({ range }) => range?.high ?? null),
      samples.map(({ range }) => range?.low ?? null),
      ...[0, 1].map((index) => samples.map(({ limits }) => limits?.[index] ?? null)),
      ...[true, false].map((state) => samples.map(({ value, isGradable }) => (isGradable === state ? value : null))),
    ];
    return { options, data };
  }, [JSON.stringify([samples, allSamples, isLine])]);
  return html`<${Plot} label=${label} height=${HEIGHT_PX} ...${plot} />`;
}

export function TrendLegend() {
  return html`
    <ul class="row legend" aria-label="Legend">
      <li><span class="symbol gradable" />Measurement</li>
      <li><span class="symbol ungradable" />Ungradable image</li>
      <li><span class="symbol limit" />First visit ± smallest detectable change</li>
      <li><span class="symbol range" />Reference range for age and sex (95%)</li>
    </ul>
  `;
}

/** Return the extent of `values`, widened by `fraction` of it, or by `fallback` if it is 0. @param {number[]} values @param {number} fraction @param {number} fallback */
function padRange(values, fraction, fallback) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const padding = (max - min) * fraction || fallback;
  return [min - padding, max + padding];
}

/** Return those of `times` whose labels do not overlap, preferring the last and the first. @param {uPlot} chart @param {number[]} times */
function selectTicks(chart, times) {
  const ticks = times.slice(-1);
  for (const time of times) {
    const distancesPx = ticks.map((tick) => Math.abs(chart.valToPos(tick, "x") - chart.valToPos(time, "x")));
    if (Math.min(...distancesPx) >= MIN_TICK_SPACING_PX) ticks.push(time);
  }
  return ticks.sort((a, b) => a - b);
}
