// What a biomarker was measured on: its region is lit, and the rest of the image is dimmed.

import * as L from "leaflet";
import { useLayer } from "../components/image_stage.js";

/** @import { Feature } from "./analysis_data.js" */
/** @typedef {Pick<import("api-types").Biomarker, "name" | "masks" | "polygon">} Target */

const LESION_RING_RADIUS_PX = 11;
/** More rings would hide the image. */
const MAX_RINGED_LESION_COUNT = 20;
const JUNCTION_RING_RADIUS_PX = 4;
const MARK_STYLE = { color: "#fff", weight: 1.5, fill: false, interactive: false };

/** @param {{target: Target, features: Feature[], isDeepPlexus: boolean}} props */
export function HighlightLayer({ target, features, isDeepPlexus }) {
  useLayer(
    ({ bounds }) => {
      const region = features.find(
        ({ properties: { kind, region, plexus } }) =>
          kind === "region" && region === target.polygon && (plexus === "deep") === isDeepPlexus,
      );
      const lesions = features.filter(
        ({ properties: { kind, structure } }) => kind === "lesion" && target.masks.includes(structure),
      );
      return L.layerGroup([
        ...(region ? drawRegion(region, bounds) : []),
        ...lesions.flatMap((lesion) => drawLesion(lesion, lesions.length <= MAX_RINGED_LESION_COUNT)),
        ...features.flatMap((feature) => drawMark(feature, target)),
      ]);
    },
    [target.name, features, isDeepPlexus],
  );
  return null;
}

/** @param {Feature} region @param {L.LatLngBounds} bounds */
function drawRegion({ geometry }, bounds) {
  if (geometry.type !== "Polygon" && geometry.type !== "MultiPolygon") return [];
  const rings = L.GeoJSON.coordsToLatLngs(
    geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat(),
    1,
  );
  const frame = [bounds.getSouthWest(), bounds.getNorthWest(), bounds.getNorthEast(), bounds.getSouthEast()];
  return [
    L.polygon([frame, ...rings], { stroke: false, fillColor: "#000", fillOpacity: 0.65, interactive: false }),
    L.polygon(rings, { ...MARK_STYLE, className: "highlighted-region" }),
  ];
}

/** Return the fill of `lesion`. A ring makes a small one easy to find. @param {Feature} lesion @param {boolean} hasRing @returns {L.Layer[]} */
function drawLesion(lesion, hasRing) {
  const style = {
    color: lesion.properties.colour,
    fillOpacity: 0.6,
    interactive: false,
    className: "highlighted-lesion",
  };
  return [L.geoJSON(lesion, { style }), ...(hasRing ? [drawRing(lesion, LESION_RING_RADIUS_PX)] : [])];
}

/** @param {Feature} feature @param {number} radius In pixels of the screen. */
const drawRing = (feature, radius) =>
  L.circleMarker(L.geoJSON(feature).getBounds().getCenter(), { ...MARK_STYLE, radius, className: "highlight-ring" });

/** Return the mark of a trunk or a bifurcation that `target` counts. @param {Feature} feature @param {Target} target @returns {L.Layer[]} */
function drawMark(feature, { name, masks }) {
  const { kind, trunk_of, vessel_type, junction_type } = feature.properties;
  if (kind === "junction" && name.includes(junction_type) && masks.includes(vessel_type))
    return [drawRing(feature, JUNCTION_RING_RADIUS_PX)];
  /** @param {string} equivalent Such as "artery.zone_b.crae". */
  const isMeasured = (equivalent) => name.startsWith(equivalent) || name.includes(`.${equivalent.split(".")[1]}.avr`);
  return kind === "segment" && trunk_of?.some(isMeasured) ? [L.geoJSON(feature, { style: MARK_STYLE })] : [];
}
