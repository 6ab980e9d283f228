// A prediction, with a bar for each biomarker that contributed most to it.

import { html } from "../core/html.js";

/** @param {{waterfall: import("api-types").Waterfall, selectedName?: string, onSelect: (name: string) => void}} props */
export function Waterfall({ waterfall: { headline, scope, steps, legend, validation }, selectedName, onSelect }) {
  const rows = steps.map(({ biomarker, label, value, effect, start, end, colour }) => {
    const position = { left: `${100 * Math.min(start, end)}%`, width: `${100 * Math.abs(end - start)}%` };
    const isTotal = start === end && !value;
    const cells = html`
      <span>${label}${value && html` <small>${value}</small>`}</span>
      <span class="track"><span class=${isTotal && "total"} style=${{ ...position, background: isTotal ? "" : colour }} /></span>
      <span class="effect">${effect}</span>
    `;
    return biomarker
      ? html`<button class="step" aria-pressed=${biomarker === selectedName} onClick=${() => onSelect(biomarker)}>${cells}</button>`
      : html`<div class="step">${cells}</div>`;
  });
  return html`
    <article class="waterfall">
      <h3>${headline}</h3>
      <div>${rows}</div>
      <small>${scope} ${legend} Select a bar to see what was measured.</small>
      ${
        validation.length > 0 &&
        html`<details><summary>Performance in tests</summary>${validation.map((sentence) => html`<p><small>${sentence}</small></p>`)}</details>`
      }
    </article>
  `;
}
