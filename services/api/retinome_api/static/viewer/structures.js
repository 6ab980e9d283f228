// How the structures of a segmentation relate to each other.

/** The structures that are one closed shape. */
export const SHAPE_STRUCTURES = ["disc", "cup", "faz", "deep_faz"];
/** Each of these is a subset of the structure `vessels`. */
export const VESSEL_TYPES = ["artery", "vein", "capillaries", "large_vessels"];

/** @param {string} structure */
export const isLesion = (structure) => structure.endsWith("_lesions");

/** Return whether `structure` was segmented on the deep plexus. @param {string} structure */
export const isDeep = (structure) => structure.startsWith("deep_");

/**
 * Return the layers of one plexus, in drawing order. Vessels of a known type are no part of the layer `vessels`.
 * @param {import("api-types").Layer[]} layers @param {boolean} isDeepPlexus
 */
export function selectLayers(layers, isDeepPlexus) {
  const hasTypes = layers.some(({ structure }) => VESSEL_TYPES.includes(structure));
  return layers
    .filter(({ structure }) => isDeep(structure) === isDeepPlexus)
    .map((layer) => (layer.structure === "vessels" && hasTypes ? { ...layer, label: "Other vessels" } : layer));
}
