// The tools that an analysis can be corrected with, and their controls.

import { SelectField, Slider } from "../components/fields.js";
import { html } from "../core/html.js";
import { useShortcuts } from "../core/shortcuts.js";
import { isDeep, SHAPE_STRUCTURES } from "../viewer/structures.js";

/** @import { Layer } from "api-types" */
/** @typedef {{name: string, kind: "relabel" | "fovea" | "outline" | "paint" | "erase", label: string, color?: string}} Tool */
/** `size` is the diameter, in pixel widths of the file. @typedef {{structure: string, size: number}} BrushSettings */

const MAX_BRUSH_SIZE_FRACTION = 0.1;
/** @type {Record<string, string>} */
const SHAPE_LABELS = { disc: "Optic disc", cup: "Optic cup", faz: "FAZ", deep_faz: "Deep FAZ" };
/** For a shape that was not found, which has no layer. */
const NEW_SHAPE_COLOR = "#ffffff";
const BRUSH_HINT =
  "Drag over the image. Move the image with the right mouse button or two fingers. By keyboard: arrow keys move the image, Enter marks its centre, and Shift+Enter draws a line to it.";
const HINTS_BY_KIND = {
  relabel: "Click a vessel to swap artery and vein. By keyboard: [ and ] select a vessel, and R swaps it.",
  fovea: "Drag the cross, or click where the fovea is. By keyboard: Tab to the cross, then use the arrow keys.",
  outline:
    "Drag a point to reshape the outline, or its centre to move it. By keyboard: Tab to a point, then use the arrow keys.",
  paint: BRUSH_HINT,
  erase: BRUSH_HINT,
};

/** @param {import("api-types").Result} result @param {Layer[]} layers @param {boolean} isDeepPlexus @returns {Tool[]} */
export function listTools({ masks }, layers, isDeepPlexus) {
  const getColor = (/** @type {string} */ name) =>
    layers.find(({ structure }) => structure === name)?.colour ?? NEW_SHAPE_COLOR;
  const shapes = SHAPE_STRUCTURES.filter((name) => name in masks && isDeep(name) === isDeepPlexus);
  /** @type {(Tool | false)[]} */
  const tools = [
    "artery" in masks && { name: "relabel", kind: "relabel", label: "Relabel" },
    ...shapes.map(
      (name) => /** @type {Tool} */ ({ name, kind: "outline", label: SHAPE_LABELS[name], color: getColor(name) }),
    ),
    !isDeepPlexus && { name: "fovea", kind: "fovea", label: "Fovea" },
    { name: "paint", kind: "paint", label: "Paint" },
    { name: "erase", kind: "erase", label: "Erase" },
  ];
  return tools.filter((tool) => tool !== false);
}

/** The digit keys select a tool. @param {{tools: Tool[], tool: Tool, onSelect: (name: string) => void}} props */
export function ToolPicker({ tools, tool, onSelect }) {
  useShortcuts(Object.fromEntries(tools.map(({ name }, index) => [index + 1, () => onSelect(name)])));
  return html`
    <div class="tool-picker" role="group" aria-label="Tool">
      ${tools.map(
        ({ name, label }, index) => html`
          <button aria-pressed=${name === tool.name} aria-keyshortcuts=${index + 1} onClick=${() => onSelect(name)}>
            ${label}<kbd aria-hidden="true">${index + 1}</kbd>
          </button>
        `,
      )}
    </div>
    <small>${HINTS_BY_KIND[tool.kind]}</small>
  `;
}

/** @param {{layers: Layer[], settings: BrushSettings, imageWidth: number, onChange: (settings: BrushSettings) => void}} props */
export function BrushControls({ layers, settings, imageWidth, onChange }) {
  const options = layers.map(({ structure, label }) => [structure, structure === "vessels" ? "Any vessel" : label]);
  return html`
    <div class="field-grid">
      <${SelectField} label="Layer" value=${settings.structure} options=${options}
        onChange=${(/** @type {string} */ structure) => onChange({ ...settings, structure })} />
      <div class="field">
        <${Slider} label="Brush size" min="1" max=${Math.ceil(MAX_BRUSH_SIZE_FRACTION * imageWidth)} value=${settings.size}
          onChange=${(/** @type {number} */ size) => onChange({ ...settings, size })} />
        <small>${settings.size} pixels</small>
      </div>
    </div>
  `;
}
