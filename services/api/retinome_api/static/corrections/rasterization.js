// Application of edits to a mask stack of any resolution, so that the preview and the saved masks agree.

import { getPixelAspect } from "../components/image_stage.js";
import { getBits } from "../viewer/mask_stack.js";
import { VESSEL_TYPES } from "../viewer/structures.js";

/** @import { ImageFacts } from "api-types" */
/** @import { MaskStack } from "../viewer/mask_stack.js" */
/** @import { Segment } from "../viewer/vessel_picker.js" */
/** @import { Edits, Stroke } from "./edits.js" */

/** Covers a vessel where it is wider than its mean width. */
const RELABEL_RADIUS_IN_WIDTHS = 0.9;
/** Half the diagonal of a pixel, so that the thinnest stroke has no gaps. */
const MIN_RADIUS_PX = 0.71;

/**
 * Return a copy of `stack` with the strokes and the relabelings of `edits` applied, in the order in which they were made.
 * @param {MaskStack} stack @param {ImageFacts} image @param {Segment[]} segments
 * @param {Pick<Edits, "strokes" | "segmentTypes">} edits
 */
export function applyEdits(stack, image, segments, { strokes, segmentTypes }) {
  const result = { ...stack, pixels: stack.pixels.slice() };
  let appliedTypes = {};
  for (const stroke of strokes) {
    relabelSegments(result, image, segments, appliedTypes, stroke.segmentTypes);
    appliedTypes = stroke.segmentTypes;
    applyStroke(result, image, stroke);
  }
  relabelSegments(result, image, segments, appliedTypes, segmentTypes);
  return result;
}

/** @param {MaskStack} stack @param {ImageFacts} image @param {Stroke} stroke */
function applyStroke(stack, image, { structure, isErasing, radius, points }) {
  const vesselBit = getBits(stack, "vessels");
  const typeBits = getBits(stack, ...VESSEL_TYPES);
  const bit = getBits(stack, structure);
  const isVesselType = VESSEL_TYPES.includes(structure);
  updatePixels(stack, image, points, radius, (bits) => {
    if (!isErasing) return isVesselType ? (bits & ~typeBits) | bit | vesselBit : bits | bit;
    if (structure === "vessels") return bits & ~(vesselBit | typeBits);
    return isVesselType && (bits & typeBits) === bit ? bits & ~(bit | vesselBit) : bits & ~bit;
  });
}

/**
 * Change the segments in `stack` from `oldTypes` to `newTypes`, in place. This approximates the pixels that the service selects.
 * @param {MaskStack} stack @param {ImageFacts} image @param {Segment[]} segments
 * @param {Edits["segmentTypes"]} oldTypes @param {Edits["segmentTypes"]} newTypes
 */
function relabelSegments(stack, image, segments, oldTypes, newTypes) {
  if (oldTypes === newTypes) return;
  const typeBits = getBits(stack, ...VESSEL_TYPES);
  const vesselBit = getBits(stack, "vessels");
  for (const { points, values } of segments) {
    const [oldBit, newBit] = [oldTypes, newTypes].map(
      (types) => getBits(stack, types[values.segment_id] ?? values.structure) & typeBits,
    );
    if (oldBit === newBit) continue;
    updatePixels(stack, image, points, RELABEL_RADIUS_IN_WIDTHS * values.width_px + 1, (bits) =>
      bits & vesselBit && (bits & typeBits) === oldBit ? (bits & ~typeBits) | newBit : bits,
    );
  }
}

/**
 * Replace each pixel of `stack` within `radius` of the line through `points` by `update(pixel)`.
 * @param {MaskStack} stack @param {ImageFacts} image @param {import("leaflet").Point[]} points In pixels of the file.
 * @param {number} radius In pixel widths of the file. @param {(bits: number) => number} update
 */
function updatePixels({ pixels, width, height }, image, points, radius, update) {
  const scale = width / image.width;
  const aspect = getPixelAspect(image);
  const scaledRadius = Math.max(radius * scale, MIN_RADIUS_PX);
  // Distances are measured with square pixels.
  const vertices = points.map(({ x, y }) => [
    (x + 0.5) * scale - 0.5,
    (((y + 0.5) * height) / image.height - 0.5) * aspect,
  ]);
  for (const [index, [endX, endY]] of vertices.entries()) {
    const [startX, startY] = vertices[Math.max(index - 1, 0)];
    const [deltaX, deltaY] = [endX - startX, endY - startY];
    const squaredLength = deltaX ** 2 + deltaY ** 2 || 1;
    const left = Math.max(0, Math.ceil(Math.min(startX, endX) - scaledRadius));
    const right = Math.min(width - 1, Math.max(startX, endX) + scaledRadius);
    const top = Math.max(0, Math.ceil((Math.min(startY, endY) - scaledRadius) / aspect));
    const bottom = Math.min(height - 1, (Math.max(startY, endY) + scaledRadius) / aspect);
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const offsetX = column - startX;
        const offsetY = row * aspect - startY;
        const fraction = Math.min(1, Math.max(0, (offsetX * deltaX + offsetY * deltaY) / squaredLength));
        if ((offsetX - fraction * deltaX) ** 2 + (offsetY - fraction * deltaY) ** 2 <= scaledRadius ** 2) {
          pixels[row * width + column] = update(pixels[row * width + column]);
        }
      }
    }
  }
}
