// A group of buttons of which one is selected.

import { html } from "../core/html.js";

/**
 * `options` has the label of each value.
 * @param {{label: string, options: Record<string, string>, value: string, onChange: (value: string) => void}} props
 */
export function ButtonGroup({ label, options, value, onChange }) {
  const buttons = Object.entries(options).map(
    ([name, text]) =>
      html`<button type="button" aria-pressed=${name === value} onClick=${() => onChange(name)}>${text}</button>`,
  );
  return html`<div class="button-group" role="group" aria-label=${label}>${buttons}</div>`;
}
