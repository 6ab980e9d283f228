// Grouping of files into analyses. The projections of one OCTA scan form one analysis.

import { PROJECTION_LABELS } from "../core/format.js";

/** @import { ChosenFile } from "../core/files.js" */
/** `part` is the name of the form part: "image", or a projection. @typedef {ChosenFile & {part: string}} PartFile */
/** The files of one analysis. @typedef {PartFile[]} FileGroup */

export const IMAGE_PART = "image";
export const PROJECTIONS = Object.keys(PROJECTION_LABELS);
/** Matches "eye.octa_full.png", and the directory "OCTA(FULL)" of OCTA-500. */
const PROJECTION_PATTERN = /(?<![a-z])(octa?)[ _(-]*(full|ilm[ _-]opl|opl[ _-]bm|deep)(?![a-z])\)?/gi;
const SLAB_PATTERN = /(?<![a-z])(superficial|svc|svp|scp|deep|dvc|dvp|dcp)(?![a-z])/gi;

/**
 * Return the groups that the paths suggest: files whose paths differ only in a projection's name.
 * @param {ChosenFile[]} files @returns {FileGroup[]}
 */
export function suggestGroups(files) {
  const filesByScan = Map.groupBy(files, ({ path }, index) => parsePath(path)?.scanKey ?? index);
  return [...filesByScan.values()].flatMap((scanFiles) => {
    const group = scanFiles.map((file) => ({ ...file, part: guessPart(file.path) }));
    // A word such as "deep" does not show the modality. The server applies it if the image is OCTA.
    const isScan = !hasRepeatedPart(group) && (group.length > 1 || parsePath(group[0].path)?.isExplicit);
    return isScan ? [group] : splitGroup(group);
  });
}

/** Return `files` as one scan, in which each has another projection. @param {PartFile[]} files @returns {FileGroup} */
export function mergeFiles(files) {
  const guesses = files.map((file) => (file.part === IMAGE_PART ? guessPart(file.path) : file.part));
  const unusedParts = PROJECTIONS.filter((name) => !guesses.includes(name));
  return files.map((file, index) => {
    const isUsable = guesses[index] !== IMAGE_PART && guesses.indexOf(guesses[index]) === index;
    return { ...file, part: isUsable ? guesses[index] : (unusedParts.shift() ?? IMAGE_PART) };
  });
}

/** @param {FileGroup} group @returns {FileGroup[]} */
export const splitGroup = (group) => group.map((file) => [{ ...file, part: IMAGE_PART }]);

/** @param {FileGroup} group */
export const hasRepeatedPart = (group) => new Set(group.map((file) => file.part)).size < group.length;

/** @param {string} path */
const guessPart = (path) => parsePath(path)?.part ?? IMAGE_PART;

/**
 * Return the projection that `path` names last, and `path` without such names, which the files of one scan share.
 * @param {string} path
 */
function parsePath(path) {
  const match = [...path.matchAll(PROJECTION_PATTERN)].at(-1) ?? [...path.matchAll(SLAB_PATTERN)].at(-1);
  if (!match) return undefined;
  const [text, kind, slab] = match;
  const slabPart = /^d/i.test(text) ? "octa_deep" : "octa_ilm_opl";
  const part = slab ? `${kind}_${slab}`.toLowerCase().replace(/[ -]/, "_") : slabPart;
  const scanKey = path
    .replace(PROJECTION_PATTERN, "")
    .replace(SLAB_PATTERN, "")
    .replace(/\.\w+$/, "");
  return PROJECTIONS.includes(part) ? { part, scanKey, isExplicit: Boolean(slab) } : undefined;
}
