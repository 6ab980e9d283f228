// The controls of how an image is displayed, which the viewer and the corrections share.

import { signal } from "@preact/signals";
import { ErrorNotice } from "../components/feedback.js";
import { Checkbox, Slider } from "../components/fields.js";
import { PROJECTION_LABELS } from "../core/format.js";
import { html } from "../core/html.js";
import { updateQuery } from "../core/router.js";
import { useShortcuts } from "../core/shortcuts.js";

/** @import { InputChange } from "../core/html.js" */

export const overlayOpacity = signal(0.7);
export const isGrayscale = signal(false);

/**
 * Return the projections of `image` in order of preference, the one that `requestedName` selects, and whether it is deep.
 * `query` is undefined for the default one.
 * @param {import("api-types").ImageFacts} image @param {string | undefined} requestedName
 */
export function selectProjection(image, requestedName) {
  const names = Object.keys(PROJECTION_LABELS).filter((name) => image.projections.some((other) => other === name));
  const name = names.find((other) => other === requestedName) ?? names[0];
  return { names, name, isDeepPlexus: name === "octa_deep", query: name === names[0] ? undefined : name };
}

/**
 * @param {{projection: ReturnType<typeof selectProjection>, isOverlayShown: boolean,
 *   onOverlayChange: (isShown: boolean) => void, canBeGray: boolean}} props
 */
export function DisplayControls({ projection, isOverlayShown, onOverlayChange, canBeGray }) {
  useShortcuts({ o: () => onOverlayChange(!isOverlayShown) });
  return html`
    <${Checkbox} checked=${isOverlayShown} onChange=${onOverlayChange} title="Show or hide all markings (O)">Markings<//>
    <${Slider} label="Opacity" min="0.1" max="1" step="0.05" value=${overlayOpacity.value}
      onChange=${(/** @type {number} */ value) => (overlayOpacity.value = value)} />
    ${
      canBeGray &&
      html`<${Checkbox} checked=${isGrayscale.value} onChange=${(/** @type {boolean} */ value) => (isGrayscale.value = value)}>Grey image<//>`
    }
    ${
      projection.names.length > 1 &&
      html`
        <select aria-label="Projection" value=${projection.name}
          onChange=${(/** @type {InputChange} */ event) => updateQuery({ projection: event.currentTarget.value, show: "" })}>
          ${projection.names.map((name) => html`<option value=${name}>${PROJECTION_LABELS[name]}</option>`)}
        </select>
      `
    }
  `;
}

/**
 * Say which parts of the picture failed to load, so that a missing layer is not taken for an empty one.
 * @param {{resources: Record<string, import("../core/resource.js").Resource<unknown>>}} props
 */
export function LayerErrors({ resources }) {
  const failures = Object.entries(resources).filter(([, { error }]) => error);
  if (!failures.length) return null;
  const names = new Intl.ListFormat("en").format(failures.map(([name]) => name));
  const reload = () => {
    for (const [, resource] of failures) resource.reload();
  };
  return html`<${ErrorNotice} subject="The ${names}" error=${failures[0][1].error} reload=${reload} />`;
}
