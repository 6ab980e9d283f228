// The layers that an ImageStage shows of an analysis.

import * as L from "leaflet";
import { useLayoutEffect } from "preact/hooks";
import { getPixelAspect, ImageLayer, useLayer } from "../components/image_stage.js";
import { getAnalysisPath } from "../core/api.js";
import { html } from "../core/html.js";
import { useImageUrl } from "../core/resource.js";
import { drawMaskStack } from "./mask_stack.js";

/** @import { Feature, SucceededAnalysis } from "./analysis_data.js" */

const MAX_LOSSLESS_PIXEL_COUNT = 700_000;
const MIN_SLOW_PIXEL_COUNT = 3_000_000;
const MASK_Z_INDEX = 3;
const CIRCLE_VERTEX_COUNT = 96;

/** Load the image of `analysis`. A large one is a JPEG, and a very large one also has a thumbnail. @param {SucceededAnalysis} analysis @param {string} [projection] */
export function useSourceImage({ id, result: { image } }, projection) {
  const pixelCount = image.width * image.height;
  const isLarge = pixelCount > MAX_LOSSLESS_PIXEL_COUNT;
  const path = getAnalysisPath(id);
  const thumbnail = useImageUrl(pixelCount > MIN_SLOW_PIXEL_COUNT && !projection ? `${path}/thumbnail.jpg` : null);
  return { ...useImageUrl(`${path}/image.${isLarge ? "jpg" : "png"}`, { projection }), thumbnailUrl: thumbnail.data };
}

/** Show `image`, and its thumbnail until it has loaded. @param {{image: ReturnType<typeof useSourceImage>}} props */
export function SourceImageLayer({ image }) {
  return html`<${ImageLayer} url=${image.thumbnailUrl} /><${ImageLayer} url=${image.data} zIndex=${2} />`;
}

/**
 * `colors` and `includesTypedVessels` are as in `drawMaskStack`.
 * @param {{stack: import("./mask_stack.js").MaskStack, colors: Record<string, string>, opacity: number,
 *   includesTypedVessels?: boolean}} props
 */
export function MaskLayer({ stack, colors, opacity, includesTypedVessels = false }) {
  const { width, height } = stack;
  const layer = useLayer(
    ({ bounds }) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      // Despite its name, this layer positions any element.
      return L.svgOverlay(/** @type {any} */ (canvas), bounds, { zIndex: MASK_Z_INDEX, className: "mask-layer" });
    },
    [width, height],
  );
  useLayoutEffect(() => {
    const canvas = /** @type {unknown} */ (layer.current?.getElement());
    const context = canvas instanceof HTMLCanvasElement && canvas.getContext("2d");
    if (context) drawMaskStack(stack, colors, context, includesTypedVessels);
  }, [stack, JSON.stringify(colors), includesTypedVessels]);
  useLayoutEffect(() => void layer.current?.setOpacity(opacity));
  return null;
}

/** Draw the shapes and lesions whose structure is in `colors`. @param {{features: Feature[], colors: Record<string, string>}} props */
export function OutlineLayer({ features, colors }) {
  useLayer(
    () =>
      L.geoJSON(
        features.filter(
          ({ properties }) => ["outline", "lesion"].includes(properties.kind) && colors[properties.structure],
        ),
        {
          interactive: false,
          style: (feature) => ({
            color: colors[feature?.properties.structure],
            weight: 2,
            smoothFactor: 0.4,
            fill: false,
            className: `outline-${feature?.properties.structure}`,
            // A dash pattern tells these from their counterparts without color.
            dashArray: ["cup", "bright_lesions"].includes(feature?.properties.structure) ? "5 4" : undefined,
          }),
        },
      ),
    [features, JSON.stringify(colors)],
  );
  return null;
}

/** @param {{zones: import("api-types").Zones, image: import("api-types").ImageFacts}} props */
export function ZoneLayer({ zones, image }) {
  useLayer(() => {
    const rings = zones.radii.map((radius) => makeCircle(zones.x, zones.y, radius, getPixelAspect(image)));
    return L.polygon(rings, {
      color: "#fff",
      weight: 1,
      opacity: 0.7,
      fill: false,
      smoothFactor: 0,
      interactive: false,
    });
  }, [zones]);
  return null;
}

/** @param {{fovea: import("api-types").Position}} props */
export function FoveaLayer({ fovea }) {
  const icon = L.divIcon({ className: "fovea-marker", iconSize: [24, 24] });
  useLayer(() => L.marker([fovea.y, fovea.x], { icon, interactive: false, keyboard: false }), [fovea.x, fovea.y]);
  return null;
}

/**
 * Return the vertices of a circle on the retina. `radius` is in pixel widths.
 * @param {number} x @param {number} y @param {number} radius @param {number} aspect
 */
export function makeCircle(x, y, radius, aspect) {
  return Array.from({ length: CIRCLE_VERTEX_COUNT }, (_, index) => {
    const angle = (2 * Math.PI * index) / CIRCLE_VERTEX_COUNT;
    return L.latLng(y + (radius / aspect) * Math.sin(angle), x + radius * Math.cos(angle));
  });
}
