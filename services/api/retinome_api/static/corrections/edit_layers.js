// The layers of the corrections screen: the edited masks and shapes, and the active tool.

import * as L from "leaflet";
import { useEffect, useMemo } from "preact/hooks";
import { useStage } from "../components/image_stage.js";
import { html } from "../core/html.js";
import { overlayOpacity } from "../viewer/display_controls.js";
import { FoveaLayer, MaskLayer } from "../viewer/layers.js";
import { VesselPicker } from "../viewer/vessel_picker.js";
import { Brush } from "./brush.js";
import { cycleSegmentType } from "./edits.js";
import { Handle, toLatLng, toPoint } from "./handle.js";
import { OutlineEditor } from "./outline_editor.js";
import { applyEdits } from "./rasterization.js";

/** @import { BrushSettings, Tool } from "./tools.js" */
/** @import { Segment } from "../viewer/vessel_picker.js" */

const KEYBOARD_PAN_SCREEN_PX = 10;
const SHAPE_PADDING_FRACTION = 0.8;

/**
 * `outlines` are the current shapes by structure, edited or not.
 * @param {{result: import("api-types").Result, stack: import("../viewer/mask_stack.js").MaskStack,
 *   segments: Segment[], colors: Record<string, string>,
 *   outlines: Record<string, L.Point[]>, history: ReturnType<typeof import("./edits.js").useEditHistory>,
 *   tools: Tool[], tool: Tool, brush: BrushSettings, isOverlayShown: boolean}} props
 */
export function EditLayers({ result, stack, segments, colors, outlines, history, tools, tool, brush, isOverlayShown }) {
  const { edits, applyEdit } = history;
  const { map } = useStage();
  const editedStack = useMemo(
    () => applyEdits(stack, result.image, segments, edits),
    [stack, segments, edits.strokes, edits.segmentTypes],
  );
  const fovea = useMemo(
    () => edits.fovea ?? (result.landmarks.fovea && L.point(result.landmarks.fovea)),
    [edits.fovea],
  );
  useEffect(() => {
    map.doubleClickZoom.disable();
    // Leaflet reads the option `keyboardPanDelta` only when it creates a map.
    Reflect.get(map.keyboard, "_setPanDelta").call(map.keyboard, KEYBOARD_PAN_SCREEN_PX);
  }, [map]);
  // The handles of a shape are too close together at the zoom that shows the whole image.
  const activeOutline = outlines[tool.name];
  useEffect(() => {
    if (activeOutline?.length)
      map.fitBounds(L.latLngBounds(activeOutline.map(toLatLng)).pad(SHAPE_PADDING_FRACTION), { animate: false });
  }, [tool.name, Boolean(activeOutline?.length)]);

  /** @param {Segment} segment */
  const relabel = ({ values }) =>
    applyEdit(({ segmentTypes }) => ({
      segmentTypes: cycleSegmentType(segmentTypes, values.segment_id, values.structure),
    }));
  const isErasing = tool.kind === "erase";
  /** @param {L.Point[]} points */
  const addStroke = (points) =>
    applyEdit(({ strokes, segmentTypes }) => ({
      strokes: [...strokes, { structure: brush.structure, isErasing, radius: brush.size / 2, points, segmentTypes }],
    }));
  const shapes = tools.map(({ name, color, label }) => {
    /** @param {L.Point[]} points */
    const reshape = (points) => applyEdit((old) => ({ outlines: { ...old.outlines, [name]: points } }));
    return (
      outlines[name]?.length > 0 &&
      html`<${OutlineEditor} key=${name} points=${outlines[name]} color=${color} label=${label} onChange=${name === tool.name ? reshape : undefined} />`
    );
  });
  return html`
    <${MaskLayer} stack=${editedStack} colors=${colors} opacity=${isOverlayShown ? overlayOpacity.value : 0} />
    ${isOverlayShown && shapes}
    ${tool.kind === "fovea" && html`<${FoveaEditor} fovea=${fovea} onMove=${(/** @type {L.Point} */ point) => applyEdit(() => ({ fovea: point }))} />`}
    ${tool.kind !== "fovea" && isOverlayShown && fovea && html`<${FoveaLayer} fovea=${fovea} />`}
    ${
      tool.kind === "relabel" &&
      html`<${VesselPicker} allSegments=${segments} structures=${Object.keys(colors)} types=${edits.segmentTypes} onActivate=${relabel} />`
    }
    ${
      (tool.kind === "paint" || isErasing) &&
      html`<${Brush} radius=${brush.size / 2} color=${isErasing ? "#000" : colors[brush.structure]} onStroke=${addStroke} />`
    }
  `;
}

/** A fovea that was not found starts at the center of the image. @param {{fovea: L.Point | null, onMove: (point: L.Point) => void}} props */
function FoveaEditor({ fovea, onMove }) {
  const { map, bounds } = useStage();
  const center = useMemo(() => toPoint(bounds.getCenter()), [bounds]);
  useEffect(() => {
    /** @param {L.LeafletMouseEvent} event */
    const onClick = ({ latlng }) => bounds.contains(latlng) && onMove(toPoint(latlng));
    map.on("click", onClick);
    return () => void map.off("click", onClick);
  }, [map]);
  return html`<${Handle} label="Position of the fovea" className="fovea-marker" position=${fovea ?? center} onMove=${onMove} />`;
}
