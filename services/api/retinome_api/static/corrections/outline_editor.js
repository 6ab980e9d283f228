// Reshaping of a closed outline. A handle carries its neighborhood with it, so the rest keeps its detail.

import * as L from "leaflet";
import { useMemo, useState } from "preact/hooks";
import { useLayer } from "../components/image_stage.js";
import { html } from "../core/html.js";
import { Handle, toLatLng } from "./handle.js";

const HANDLE_COUNT = 8;
const VERTICES_PER_HANDLE = 64;
const VERTEX_COUNT = HANDLE_COUNT * VERTICES_PER_HANDLE;

/** Return the largest outline of `structure`, or none. @param {import("../viewer/analysis_data.js").Feature[]} features @param {string} structure */
export function findOutline(features, structure) {
  const geometry = features
    .filter(({ properties }) => properties.kind === "outline" && properties.structure === structure)
    .sort((a, b) => b.properties.area_px - a.properties.area_px)[0]?.geometry;
  return geometry?.type === "Polygon" ? resampleOutline(geometry.coordinates[0].map(([x, y]) => L.point(x, y))) : [];
}

/** Return equally spaced vertices along the closed line through `points`. @param {L.Point[]} points */
export function resampleOutline(points) {
  const edges = points.map((start, index) => ({ start, end: points[(index + 1) % points.length] }));
  const spacing = edges.reduce((sum, { start, end }) => sum + start.distanceTo(end), 0) / VERTEX_COUNT;
  const vertices = [];
  let offset = 0;
  for (const { start, end } of edges) {
    const length = start.distanceTo(end);
    for (; offset < length && vertices.length < VERTEX_COUNT; offset += spacing) {
      vertices.push(start.add(end.subtract(start).multiplyBy(offset / length)));
    }
    offset -= length;
  }
  return vertices;
}

/**
 * Draw an outline of `resampleOutline`. With `onChange`, it has handles.
 * @param {{points: L.Point[], color: string, label: string, onChange?: (points: L.Point[]) => void}} props
 */
export function OutlineEditor({ points, color, label, onChange }) {
  const [draggedPoints, setDraggedPoints] = useState(/** @type {L.Point[] | null} */ (null));
  const shownPoints = draggedPoints ?? points;
  useLayer(
    () =>
      L.polygon(shownPoints.map(toLatLng), { color, weight: 2, fill: false, interactive: false, smoothFactor: 0.3 }),
    [shownPoints, color],
  );
  const center = useMemo(() => L.bounds(points).getCenter(), [points]);
  if (!onChange) return null;

  /** @param {L.Point} position @param {(vertexIndex: number) => number} getWeight */
  const bindHandle = (position, getWeight) => {
    /** @param {L.Point} target */
    const deform = (target) =>
      points.map((point, index) => point.add(target.subtract(position).multiplyBy(getWeight(index))));
    return {
      position,
      onDrag: (/** @type {L.Point} */ target) => setDraggedPoints(deform(target)),
      onMove: (/** @type {L.Point} */ target) => {
        setDraggedPoints(null);
        onChange(deform(target));
      },
    };
  };
  const edgeHandles = Array.from({ length: HANDLE_COUNT }, (_, handleIndex) => {
    const anchorIndex = handleIndex * VERTICES_PER_HANDLE;
    // A raised cosine, which is 1 at this handle and 0 at its neighbors.
    const getWeight = (/** @type {number} */ index) => {
      const distance = Math.min(Math.abs(index - anchorIndex), VERTEX_COUNT - Math.abs(index - anchorIndex));
      return distance < VERTICES_PER_HANDLE ? (1 + Math.cos((Math.PI * distance) / VERTICES_PER_HANDLE)) / 2 : 0;
    };
    return html`<${Handle} label="${label}, edge point ${handleIndex + 1}" className="edge-handle" ...${bindHandle(points[anchorIndex], getWeight)} />`;
  });
  return html`<${Handle} label="${label}, centre" className="center-handle" ...${bindHandle(center, () => 1)} />${edgeHandles}`;
}
