// Saving edits as a revision.

import { fetchJson, getAnalysisPath, uploadForm } from "../core/api.js";
import { ApiError } from "../core/errors.js";
import { isUnfinished } from "../core/resource.js";
import { createContext, drawMaskStack, loadMaskStack } from "../viewer/mask_stack.js";
import { VESSEL_TYPES } from "../viewer/structures.js";
import { applyEdits } from "./rasterization.js";

/** @import { SucceededAnalysis } from "../viewer/analysis_data.js" */
/** @import { MaskStack } from "../viewer/mask_stack.js" */
/** @import { Segment } from "../viewer/vessel_picker.js" */
/** @import { Edits } from "./edits.js" */

/**
 * Submit a revision of `analysis`, and return it once it has succeeded. Throws ApiError otherwise.
 * @param {SucceededAnalysis} analysis @param {Segment[]} segments @param {Edits} edits
 * @param {Record<string, string>} detailParts @param {string} idempotencyKey
 * @returns {Promise<import("api-types").Analysis>}
 */
export async function saveRevision(analysis, segments, edits, detailParts, idempotencyKey) {
  const form = new FormData();
  for (const [name, value] of Object.entries(detailParts)) form.append(name, value);
  const { masks, segmentTypes } = await resolveStrokes(analysis, segments, edits);
  for (const [type, entries] of Map.groupBy(Object.entries(segmentTypes), ([, type]) => type)) {
    form.append(`${type}_segments`, entries.map(([id]) => id).join());
  }
  if (edits.fovea) {
    form.append("fovea_x", edits.fovea.x.toFixed(1));
    form.append("fovea_y", edits.fovea.y.toFixed(1));
  }
  for (const [structure, stack] of masks)
    form.append(`mask_${structure}`, await encodeMask(stack, structure), "mask.png");
  for (const [structure, points] of Object.entries(edits.outlines)) {
    const stack = fillOutline(analysis.result.image, structure, points);
    form.append(`mask_${structure}`, await encodeMask(stack, structure), "mask.png");
  }
  const headers = { "Idempotency-Key": idempotencyKey };
  let revision = await uploadForm(`${getAnalysisPath(analysis.id)}/revisions`, form, { headers });
  while (isUnfinished(revision))
    revision = await fetchJson(getAnalysisPath(revision.id), { headers: { Prefer: "wait=20" } });
  if (revision.status !== "succeeded")
    throw new ApiError(422, revision.error ?? { detail: "The revision was canceled." });
  return revision;
}

/**
 * Return the stack of each mask to send, in the pixel grid of the file, and the relabelings that are left to the service.
 * @param {SucceededAnalysis} analysis @param {Segment[]} segments @param {Edits} edits
 * @returns {Promise<{masks: [string, MaskStack][], segmentTypes: Edits["segmentTypes"]}>}
 */
async function resolveStrokes(analysis, segments, edits) {
  const { strokes, segmentTypes } = edits;
  if (!strokes.length) return { masks: [], segmentTypes };
  const paintedStructures = strokes.map(({ structure }) => structure);
  const structures = [...new Set([...paintedStructures, "vessels", ...VESSEL_TYPES])];
  const original = await loadMaskStack(analysis, structures, Number.POSITIVE_INFINITY);
  const apply = applyEdits.bind(null, original, analysis.result.image, segments);
  const plainStrokes = strokes.map((stroke) => ({ ...stroke, segmentTypes: {} }));
  const displayed = apply(edits);
  // The service relabels after it has replaced the masks, which would undo a stroke over a relabeled vessel.
  const isOrderIrrelevant = apply({ strokes: plainStrokes, segmentTypes }).pixels.every(
    (bits, index) => bits === displayed.pixels[index],
  );
  const stack = isOrderIrrelevant ? apply({ strokes: plainStrokes, segmentTypes: {} }) : displayed;
  const names = new Set([...paintedStructures, ...(isOrderIrrelevant ? [] : ["artery", "vein"])]);
  return { masks: [...names].map((name) => [name, stack]), segmentTypes: isOrderIrrelevant ? segmentTypes : {} };
}

/** @param {{width: number, height: number}} image @param {string} structure @param {import("leaflet").Point[]} points @returns {MaskStack} */
function fillOutline({ width, height }, structure, points) {
  const context = createContext(width, height);
  for (const { x, y } of points) context.lineTo(x + 0.5, y + 0.5);
  context.fill();
  // A mask has two values, and the edge of a filled path has many.
  const { data } = context.getImageData(0, 0, width, height);
  const pixels = new Uint16Array(width * height).map((_, index) => data[4 * index + 3] >> 7);
  return { structures: [structure], pixels, width, height };
}

/** Return the mask of `structure` as a PNG, white on black. @param {MaskStack} stack @param {string} structure */
function encodeMask(stack, structure) {
  const context = createContext(stack.width, stack.height);
  drawMaskStack(stack, { [structure]: "#ffffff" }, context, true);
  context.globalCompositeOperation = "destination-over";
  context.fillRect(0, 0, stack.width, stack.height);
  return context.canvas.convertToBlob();
}
