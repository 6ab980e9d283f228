// The vessel segment under the pointer, with its values. The keys [ and ] step through the segments.

import * as L from "leaflet";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { useLayer, useStage } from "../components/image_stage.js";
import { formatNumber } from "../core/format.js";
import { html } from "../core/html.js";
import { useShortcuts } from "../core/shortcuts.js";

const TOLERANCE_SCREEN_PX = 8;
/** @type {Record<string, string>} */
const SEGMENT_LABELS = { artery: "Artery", vein: "Vein", large_vessels: "Large vessel", capillaries: "Capillary" };

/** @import { Feature } from "./analysis_data.js" */
/** `points` are in pixels of the file. @typedef {{points: L.Point[], bounds: L.Bounds, values: Record<string, any>}} Segment */

/** Return the vessel segments among `features`, longest first. @param {Feature[]} features @returns {Segment[]} */
export function listSegments(features) {
  const segments = features.flatMap(({ geometry, properties }) => {
    if (properties.kind !== "segment" || geometry.type !== "LineString") return [];
    const points = geometry.coordinates.map(([x, y]) => L.point(x, y));
    return [{ points, bounds: L.bounds(points), values: properties }];
  });
  return segments.sort((a, b) => b.values.length_px - a.values.length_px);
}

/**
 * Only the segments of `structures` respond. `onActivate` is called on a click, or on the key R.
 * `types` overrides the structure of segments, by id.
 * @param {{allSegments: Segment[], structures: string[], types?: Record<number, string>, onActivate?: (segment: Segment) => void}} props
 */
export function VesselPicker({ allSegments, structures, types, onActivate }) {
  const { map } = useStage();
  const segments = useMemo(
    () => allSegments.filter(({ values }) => structures.includes(values.structure)),
    [allSegments, structures.join()],
  );
  const [pickedSegment, setSegment] = useState(/** @type {Segment | undefined} */ (undefined));
  const index = pickedSegment ? segments.indexOf(pickedSegment) : -1;
  const segment = index < 0 ? undefined : pickedSegment;
  const latestOnActivate = useRef(onActivate);
  latestOnActivate.current = onActivate;

  useEffect(() => {
    /** @param {L.LeafletMouseEvent} event */
    const pick = ({ latlng, type }) => {
      const nearest = findSegment(segments, L.point(latlng.lng, latlng.lat), TOLERANCE_SCREEN_PX / 2 ** map.getZoom());
      setSegment(nearest);
      if (nearest && type === "click") latestOnActivate.current?.(nearest);
    };
    const handlers = { mousemove: pick, click: pick };
    map.on(handlers);
    return () => void map.off(handlers);
  }, [map, segments]);

  /** @param {number} newIndex */
  const selectSegment = (newIndex) => {
    const next = segments.at(newIndex % segments.length);
    setSegment(next);
    if (next)
      map.panInside([next.bounds.getCenter().y, next.bounds.getCenter().x], { padding: [60, 60], animate: false });
  };
  useShortcuts({
    "]": () => selectSegment(index + 1),
    "[": () => selectSegment(Math.max(index, 0) - 1),
    r: segment && onActivate && (() => onActivate(segment)),
  });
  useLayer(() => {
    const style = { color: "#fff", weight: 3, interactive: false };
    return segment
      ? L.polyline(
          segment.points.map(({ x, y }) => L.latLng(y, x)),
          style,
        )
      : null;
  }, [segment]);

  const type = segment && (types?.[segment.values.segment_id] ?? segment.values.structure);
  return html`<div class="vessel-values" role="status" aria-label="Vessel">${segment && renderValues(type, segment.values)}</div>`;
}

/** @param {string} type @param {Record<string, any>} values */
function renderValues(type, values) {
  /** @param {string} name */
  const formatLength = (name) => {
    const [micrometers, pixels] = [values[`${name}_um`], values[`${name}_px`]];
    if (!pixels) return "not measured";
    return micrometers ? `${formatNumber(micrometers)} µm` : `${formatNumber(pixels)} px`;
  };
  return html`
    <strong>${SEGMENT_LABELS[type] ?? "Vessel"}${values.is_trunk && ", used for calibre"}</strong>
    <span>Width ${formatLength("width")}</span>
    <span>Length ${formatLength("length")}</span>
    <span>Tortuosity ${values.tortuosity_distance?.toFixed(3) ?? "not measured"}</span>
  `;
}

/** Return the segment nearest to `point`, if its edge is within `tolerancePx`. @param {Segment[]} segments @param {L.Point} point @param {number} tolerancePx */
function findSegment(segments, point, tolerancePx) {
  let nearest;
  let minDistance = Number.POSITIVE_INFINITY;
  for (const segment of segments) {
    const radius = tolerancePx + segment.values.width_px / 2;
    if (!segment.bounds.intersects(L.bounds(point.subtract([radius, radius]), point.add([radius, radius])))) continue;
    for (let index = 1; index < segment.points.length; index++) {
      const distance = L.LineUtil.pointToSegmentDistance(point, segment.points[index - 1], segment.points[index]);
      if (distance <= radius && distance < minDistance) [nearest, minDistance] = [segment, distance];
    }
  }
  return nearest;
}
