// A uPlot chart that follows the width of its container.

import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { html } from "../core/html.js";

/** Okabe and Ito's colors, which readers with a color vision deficiency can distinguish. */
export const PLOT_COLORS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00"];
const AXIS_STYLE = { stroke: "#a9b4c0", grid: { stroke: "#2c3642", width: 1 }, ticks: { stroke: "#2c3642", width: 1 } };

/**
 * `label` describes the chart for screen readers. The chart is rebuilt if `options` or `data` change identity.
 * @param {{label: string, options: Omit<uPlot.Options, "width" | "height">, data: uPlot.AlignedData, height?: number}} props
 */
export function Plot({ label, options, data, height = 220 }) {
  const container = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    const element = container.current;
    if (!element) return;
    const axes = (options.axes ?? [{}, {}]).map((axis) => ({ ...AXIS_STYLE, ...axis }));
    const chart = new uPlot({ ...options, axes, width: element.clientWidth, height }, data, element);
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [options, data, height]);
  return html`<div class="plot" ref=${container} role="img" aria-label=${label}></div>`;
}
