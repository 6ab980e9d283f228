// Several masks in one array, with one bit for each structure.

import { getAnalysisPath, sendRequest } from "../core/api.js";
import { useResource } from "../core/resource.js";
import { VESSEL_TYPES } from "./structures.js";

const MAX_DISPLAY_SIZE_PX = 2048;

/** @import { SucceededAnalysis } from "./analysis_data.js" */
/**
 * @typedef {object} MaskStack
 * @property {string[]} structures Bit i of a pixel belongs to `structures[i]`.
 * @property {Uint16Array} pixels In row-major order.
 * @property {number} width
 * @property {number} height
 */

/** Return the bits of `names` in `stack`, combined. @param {MaskStack} stack @param {string[]} names */
export const getBits = ({ structures }, ...names) =>
  structures.reduce((bits, name, index) => (names.includes(name) ? bits | (1 << index) : bits), 0);

/** Load the masks of `structures` at display resolution. @param {SucceededAnalysis} analysis @param {string[]} structures */
export function useMaskStack(analysis, structures) {
  return useResource((signal) => loadMaskStack(analysis, structures, MAX_DISPLAY_SIZE_PX, signal), [analysis.id]);
}

/**
 * Load the masks of `structures`, reduced to at most `maxSizePx` wide and high.
 * @param {SucceededAnalysis} analysis @param {string[]} structures @param {number} maxSizePx @param {AbortSignal} [signal]
 * @returns {Promise<MaskStack>}
 */
export async function loadMaskStack({ id, result: { image, masks } }, structures, maxSizePx, signal) {
  const scale = Math.min(1, maxSizePx / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((size) => Math.max(1, Math.round(size * scale)));
  const pixels = new Uint16Array(width * height);
  const context = createContext(width, height);
  const addMask = async (/** @type {string} */ structure, /** @type {number} */ bitIndex) => {
    if (!(structure in masks)) return;
    const { body } = await sendRequest(`${getAnalysisPath(id)}/masks/${structure}.png`, { signal });
    const bitmap = await createImageBitmap(body);
    context.imageSmoothingEnabled = false;
    context.drawImage(bitmap, 0, 0, width, height);
    bitmap.close();
    const { data } = context.getImageData(0, 0, width, height);
    for (let index = 0; index < pixels.length; index++) pixels[index] |= (data[4 * index] >> 7) << bitIndex;
  };
  await Promise.all(structures.map(addMask));
  return { structures, pixels, width, height };
}

/**
 * Draw `stack` with the "#rrggbb" colors of `colorsByStructure`. Later entries cover earlier ones.
 * @param {MaskStack} stack @param {Record<string, string>} colorsByStructure
 * @param {OffscreenCanvasRenderingContext2D | CanvasRenderingContext2D} context
 * @param {boolean} includesTypedVessels Whether the color of `vessels` also applies to vessels of a known type.
 */
export function drawMaskStack(stack, colorsByStructure, context, includesTypedVessels) {
  const palette = new Uint32Array(2 ** stack.structures.length);
  const paletteBytes = new Uint8Array(palette.buffer);
  for (const [structure, color] of Object.entries(colorsByStructure)) {
    const bit = getBits(stack, structure);
    const excludedBits = structure === "vessels" && !includesTypedVessels ? getBits(stack, ...VESSEL_TYPES) : 0;
    const rgba = [...[1, 3, 5].map((start) => Number.parseInt(color.slice(start, start + 2), 16)), 255];
    for (let bits = 0; bits < palette.length; bits++) {
      if (bits & bit && !(bits & excludedBits)) paletteBytes.set(rgba, 4 * bits);
    }
  }
  const imageData = new ImageData(stack.width, stack.height);
  const output = new Uint32Array(imageData.data.buffer);
  const { pixels } = stack;
  for (let index = 0; index < pixels.length; index++) output[index] = palette[pixels[index]];
  context.putImageData(imageData, 0, 0);
}

/** Return the context of a new canvas in main memory. @param {number} width @param {number} height */
export function createContext(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error(`The browser cannot create a canvas of ${width} x ${height} pixels.`);
  return context;
}
