// The unsaved edits of one analysis, with undo and redo.

import { useState } from "preact/hooks";

/** @import { Point } from "leaflet" */
/**
 * A brush stroke, in pixels of the file. `segmentTypes` are the relabelings that were made before it.
 * @typedef {{structure: string, isErasing: boolean, radius: number, points: Point[], segmentTypes: Edits["segmentTypes"]}} Stroke
 */
/**
 * @typedef {object} Edits
 * @property {Stroke[]} strokes
 * @property {Record<number, string>} segmentTypes "artery" or "vein", by segment id.
 * @property {Record<string, Point[]>} outlines By structure. An empty outline removes the structure.
 * @property {Point} [fovea]
 */

/** @type {Edits} */
const NO_EDITS = { strokes: [], segmentTypes: {}, outlines: {} };

/** @param {Edits} edits */
export const isEmpty = ({ strokes, segmentTypes, outlines, fovea }) =>
  !strokes.length && !Object.keys(segmentTypes).length && !Object.keys(outlines).length && !fovea;

/** Return the current edits. `applyEdit(change)` merges `change(edits)` into them, as one step of undo. */
export function useEditHistory() {
  const [{ states, index }, setHistory] = useState({ states: [NO_EDITS], index: 0 });
  /** @param {number} offset */
  const moveBy = (offset) =>
    setHistory((old) => (old.states[old.index + offset] ? { ...old, index: old.index + offset } : old));
  return {
    edits: states[index],
    /** @param {(edits: Edits) => Partial<Edits>} change */
    applyEdit: (change) =>
      setHistory((old) => {
        const current = old.states[old.index];
        return {
          states: [...old.states.slice(0, old.index + 1), { ...current, ...change(current) }],
          index: old.index + 1,
        };
      }),
    undo: index > 0 ? () => moveBy(-1) : undefined,
    redo: index < states.length - 1 ? () => moveBy(1) : undefined,
  };
}

/**
 * Return `segmentTypes` with the next type of one segment: artery and vein swap, and an untyped one cycles through both.
 * @param {Edits["segmentTypes"]} segmentTypes @param {number} id @param {string} originalType
 */
export function cycleSegmentType({ ...segmentTypes }, id, originalType) {
  const types = [...new Set([originalType, "artery", "vein"])];
  const nextType = types[types.indexOf(segmentTypes[id] ?? originalType) + 1];
  if (nextType) segmentTypes[id] = nextType;
  else delete segmentTypes[id];
  return segmentTypes;
}
