// An image that can be zoomed and panned by buttons, keys, wheel and pinch. Leaflet does the work.

import * as L from "leaflet";
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "../core/html.js";
import { useShortcuts } from "../core/shortcuts.js";

const MAX_ZOOM_FACTOR = 32;
const ZOOM_STEP = 0.5;

/** @typedef {{width: number, height: number, pixel_aspect?: number | null, um_per_px?: number | null, um_per_px_y?: number | null}} ImageSize */
/** @typedef {{map: L.Map, bounds: L.LatLngBounds}} Stage */

// Leaflet's own zoom keys are physical ones, and include the digit 6.
Object.assign(Reflect.get(L.Map, "Keyboard").prototype.keyCodes, { zoomIn: [], zoomOut: [] });

const StageContext = createContext(/** @type {Stage | null} */ (null));

/** Return the enclosing stage. A position on its map is `[y, x]`, in pixels of the file. */
export const useStage = () => /** @type {Stage} */ (useContext(StageContext));

/** Return the height of a pixel of `image` divided by its width. @param {ImageSize} image */
export const getPixelAspect = (image) => image.pixel_aspect ?? ((image.um_per_px_y ?? 0) / (image.um_per_px ?? 1) || 1);

/**
 * `image` is a result's `image`. `children` are layers, such as ImageLayer, or elements that float above the image.
 * @param {{image: ImageSize, label: string, children: import("../core/html.js").Children}} props
 */
export function ImageStage({ image, label, children }) {
  const container = useRef(/** @type {HTMLElement | null} */ (null));
  const [stage, setStage] = useState(/** @type {Stage | null} */ (null));
  const aspect = getPixelAspect(image);
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (container.current);
    const newStage = createStage(element, image.width, image.height, aspect);
    const observer = new ResizeObserver(() => updateZoomLimits(newStage));
    observer.observe(element);
    setStage(newStage);
    return () => {
      observer.disconnect();
      // The layers remove themselves first.
      queueMicrotask(() => newStage.map.remove());
    };
  }, [image.width, image.height, aspect]);
  const zoomIn = () => stage?.map.zoomIn();
  const zoomOut = () => stage?.map.zoomOut();
  const zoomToFit = () => stage?.map.setView(stage.bounds.getCenter(), stage.map.getMinZoom(), { animate: false });
  useShortcuts({ "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: zoomToFit });
  return html`
    <div class="stage">
      <div ref=${container} class="stage-map" role="application" aria-label="${label}. Arrow keys pan; plus and minus zoom."></div>
      <div class="stage-zoom" role="group" aria-label="Zoom">
        <button aria-label="Zoom in" title="Zoom in (+)" onClick=${zoomIn}>+</button>
        <button aria-label="Zoom out" title="Zoom out (-)" onClick=${zoomOut}>−</button>
        <button title="Show the whole image (0)" onClick=${zoomToFit}>Fit</button>
      </div>
      ${stage && html`<${StageContext.Provider} value=${stage}>${children}<//>`}
    </div>
  `;
}

/**
 * Show the image at `url` across the stage. Layers with a greater `zIndex` are in front.
 * @param {{url: string | undefined, opacity?: number, zIndex?: number}} props
 */
export function ImageLayer({ url, opacity = 1, zIndex = 1 }) {
  const layer = useLayer(({ bounds }) => (url ? L.imageOverlay(url, bounds, { zIndex }) : null), [url, zIndex]);
  useLayoutEffect(() => void layer.current?.setOpacity(opacity));
  return null;
}

/**
 * Keep the Leaflet layer that `createLayer` returns on the stage, and replace it when `dependencies` change.
 * @template {L.Layer} T @param {(stage: Stage) => T | null} createLayer @param {unknown[]} dependencies
 */
export function useLayer(createLayer, dependencies) {
  const stage = useStage();
  const layer = useRef(/** @type {T | null} */ (null));
  useLayoutEffect(() => {
    const newLayer = createLayer(stage);
    layer.current = newLayer?.addTo(stage.map) ?? null;
    return () => void newLayer?.remove();
  }, [stage, ...dependencies]);
  return layer;
}

/** @param {HTMLElement} element @param {number} width @param {number} height @param {number} aspect */
function createStage(element, width, height, aspect) {
  // (0, 0) is the center of the top left pixel.
  const bounds = L.latLngBounds([-0.5, -0.5], [height - 0.5, width - 0.5]);
  const map = L.map(element, {
    crs: L.Util.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, aspect, 0) }),
    attributionControl: false,
    zoomControl: false,
    zoomAnimation: false,
    zoomSnap: 0,
    zoomDelta: ZOOM_STEP,
    minZoom: -20,
    maxBounds: bounds.pad(0.5),
    maxBoundsViscosity: 1,
  });
  map.setView(bounds.getCenter(), map.getMinZoom());
  const stage = { map, bounds };
  updateZoomLimits(stage);
  return stage;
}

/** Make the whole image the smallest zoom. A view that showed the whole image still does. @param {Stage} stage */
function updateZoomLimits({ map, bounds }) {
  const { clientWidth, clientHeight } = map.getContainer();
  if (!clientWidth || !clientHeight) return;
  const wasFitted = map.getZoom() <= map.getMinZoom();
  map.invalidateSize({ animate: false });
  const size = map.project(bounds.getNorthEast(), 0).subtract(map.project(bounds.getSouthWest(), 0));
  const minZoom = Math.log2(Math.min(clientWidth / size.x, clientHeight / size.y));
  Object.assign(map.options, { minZoom, maxZoom: minZoom + Math.log2(MAX_ZOOM_FACTOR) });
  if (wasFitted || map.getZoom() < minZoom) map.setView(bounds.getCenter(), minZoom, { animate: false });
}
