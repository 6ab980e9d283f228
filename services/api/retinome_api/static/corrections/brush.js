// The brush. One pointer draws; two fingers, the right mouse button, the wheel and the arrow keys move the image.

import * as L from "leaflet";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useStage } from "../components/image_stage.js";
import { html } from "../core/html.js";
import { toPoint } from "./handle.js";

/**
 * `radius` is in pixel widths of the file. Enter draws at the center of the view, and Shift+Enter a line to it.
 * @param {{radius: number, color: string, onStroke: (points: L.Point[]) => void}} props
 */
export function Brush({ radius, color, onStroke }) {
  const { map } = useStage();
  const latestOnStroke = useRef(onStroke);
  latestOnStroke.current = onStroke;
  useLayoutEffect(() => {
    const container = map.getContainer();
    const controller = new AbortController();
    const options = { signal: controller.signal };
    const trace = L.polyline([], { color, opacity: 0.7, interactive: false, smoothFactor: 0 }).addTo(map);
    const cursor = L.circleMarker(map.getCenter(), {
      radius: 1,
      color: "#fff",
      weight: 1,
      fill: false,
      interactive: false,
    });
    /** @type {L.LatLng[]} */
    let positions = [];
    /** @type {L.LatLng | undefined} */
    let lastKeyPosition;
    /** @param {L.LatLng[]} newPositions */
    const setPositions = (newPositions) => {
      positions = newPositions;
      trace.setLatLngs(positions);
    };
    /** @param {PointerEvent} event */
    const onPointerMove = (event) => {
      if (!event.isPrimary) return;
      const position = map.mouseEventToLatLng(event);
      const screenRadius = radius * 2 ** map.getZoom();
      cursor.setLatLng(position).setRadius(screenRadius).addTo(map);
      trace.setStyle({ weight: 2 * screenRadius });
      if (positions.length) setPositions([...positions, position]);
      else if (event.buttons > 1) map.panBy([-event.movementX, -event.movementY], { animate: false });
    };
    /** @param {PointerEvent} event */
    const onPointerDown = (event) => {
      setPositions(event.isPrimary && event.button === 0 ? [map.mouseEventToLatLng(event)] : []);
      container.setPointerCapture(event.pointerId);
    };
    const onPointerUp = () => {
      if (positions.length) latestOnStroke.current(positions.map(toPoint));
      setPositions([]);
    };
    /** @param {KeyboardEvent} event */
    const onKeyDown = (event) => {
      if (event.key !== "Enter" || event.target !== container) return;
      const position = map.getCenter();
      latestOnStroke.current([event.shiftKey && lastKeyPosition ? lastKeyPosition : position, position].map(toPoint));
      lastKeyPosition = position;
    };
    container.addEventListener("pointerdown", onPointerDown, options);
    container.addEventListener("pointermove", onPointerMove, options);
    container.addEventListener("pointerup", onPointerUp, options);
    container.addEventListener("pointercancel", () => setPositions([]), options);
    container.addEventListener("pointerleave", () => cursor.remove(), options);
    container.addEventListener("contextmenu", (event) => event.preventDefault(), options);
    container.addEventListener("keydown", onKeyDown, options);
    map.dragging.disable();
    map.boxZoom.disable();
    return () => {
      controller.abort();
      trace.remove();
      cursor.remove();
      map.dragging.enable();
      map.boxZoom.enable();
    };
  }, [map, radius, color]);
  return html`<span class="brush-crosshair" />`;
}
