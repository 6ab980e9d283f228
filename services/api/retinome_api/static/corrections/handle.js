// A point on the image that is dragged, or moved by the arrow keys.

import * as L from "leaflet";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useLayer } from "../components/image_stage.js";

const KEY_STEP_SCREEN_PX = 2;
const SHIFT_STEP_FACTOR = 5;
/** @type {Record<string, L.PointTuple>} */
const DIRECTIONS_BY_KEY = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {L.LatLng} position */
export const toPoint = ({ lat, lng }) => L.point(lng, lat);
/** @param {{x: number, y: number}} point */
export const toLatLng = ({ x, y }) => L.latLng(y, x);

/**
 * Positions are in pixels of the file, and stay within the image. `onDrag` reports those before `onMove`.
 * @param {{position: L.Point, label: string, className: string, onMove: (position: L.Point) => void,
 *   onDrag?: (position: L.Point) => void}} props
 */
export function Handle(props) {
  const { position, label, className } = props;
  const latestProps = useRef(props);
  latestProps.current = props;
  const layer = useLayer(
    ({ map, bounds }) => {
      const icon = L.divIcon({ className: `handle ${className}`, iconSize: [24, 24] });
      const marker = L.marker(toLatLng(position), { icon, draggable: true, title: label, autoPanOnFocus: false });
      /** @param {L.Point} point */
      const clamp = ({ x, y }) =>
        L.point(Math.min(Math.max(x, 0), bounds.getEast() - 0.5), Math.min(Math.max(y, 0), bounds.getNorth() - 0.5));
      marker.on("drag", () => latestProps.current.onDrag?.(clamp(toPoint(marker.getLatLng()))));
      marker.on("dragend", () => latestProps.current.onMove(clamp(toPoint(marker.getLatLng()))));
      marker.on("keydown", ({ originalEvent: event }) => {
        const direction = DIRECTIONS_BY_KEY[event.key];
        if (!direction) return;
        L.DomEvent.stop(event);
        const stepPx = (KEY_STEP_SCREEN_PX * (event.shiftKey ? SHIFT_STEP_FACTOR : 1)) / 2 ** map.getZoom();
        latestProps.current.onMove(clamp(latestProps.current.position.add(L.point(direction).multiplyBy(stepPx))));
      });
      return marker;
    },
    [label],
  );
  useLayoutEffect(() => void layer.current?.setLatLng(toLatLng(position)), [position]);
  return null;
}
