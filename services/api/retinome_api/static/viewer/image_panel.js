// The image of a result, with its layers and their controls.

import { useMemo, useState } from "preact/hooks";
import { Checkbox } from "../components/fields.js";
import { ImageStage } from "../components/image_stage.js";
import { html } from "../core/html.js";
import { updateQuery } from "../core/router.js";
import { useShortcuts } from "../core/shortcuts.js";
import { useFeatures } from "./analysis_data.js";
import { DisplayControls, isGrayscale, LayerErrors, overlayOpacity, selectProjection } from "./display_controls.js";
import { HighlightLayer } from "./highlight.js";
import { FoveaLayer, MaskLayer, OutlineLayer, SourceImageLayer, useSourceImage, ZoneLayer } from "./layers.js";
import { useMaskStack } from "./mask_stack.js";
import { isDeep, isLesion, SHAPE_STRUCTURES, selectLayers } from "./structures.js";
import { listSegments, VesselPicker } from "./vessel_picker.js";

/** Coloring every vessel of an angiogram would hide the image. */
const HIDDEN_ON_OCTA = ["vessels", "capillaries", "deep_vessels"];
const LANDMARK_COLOR = "#ffffff";

/**
 * `target` is the biomarker to highlight.
 * @param {{analysis: import("./analysis_data.js").SucceededAnalysis, report?: import("api-types").Wording,
 *   target?: import("./highlight.js").Target, requestedProjection?: string}} props
 */
export function ImagePanel({ analysis, report, target, requestedProjection }) {
  const { image, landmarks, masks } = analysis.result;
  const projection = selectProjection(image, (target && getProjection(target.name)) ?? requestedProjection);
  const sourceImage = useSourceImage(analysis, projection.query);
  const stack = useMaskStack(
    analysis,
    Object.keys(masks).filter((name) => !SHAPE_STRUCTURES.includes(name) && !isLesion(name)),
  );
  // The geometry is the slowest to compute, so it must not delay the image or the masks.
  const features = useFeatures(analysis.id, Boolean(stack.data || stack.error));
  const segments = useMemo(() => listSegments(features.data ?? []), [features.data]);
  const [hiddenNames, setHiddenNames] = useState(image.modality === "octa" ? HIDDEN_ON_OCTA : []);
  const [isOverlayShown, setIsOverlayShown] = useState(true);
  const clearHighlight = () => updateQuery({ show: "" });
  useShortcuts({ Escape: target && clearHighlight });

  const layers = selectLayers(report?.layers ?? [], projection.isDeepPlexus);
  // The landmarks of a scan with two plexuses are those of the superficial one.
  const hasLandmarks = !projection.isDeepPlexus || !projection.query;
  const zones = hasLandmarks && report?.zones;
  const fovea = hasLandmarks && landmarks.fovea;
  const toggles = [
    ...layers,
    ...(zones ? [{ structure: "zones", label: zones.label, colour: LANDMARK_COLOR, outlined: true }] : []),
    ...(fovea ? [{ structure: "fovea", label: "Fovea", colour: LANDMARK_COLOR, outlined: true }] : []),
  ];
  const isShown = (/** @type {string} */ name) => (target ? target.masks.includes(name) : !hiddenNames.includes(name));
  const colors = Object.fromEntries(
    layers.filter(({ structure }) => isShown(structure)).map((layer) => [layer.structure, layer.colour]),
  );
  /** @param {string} name @param {boolean} isChecked */
  const toggleLayer = (name, isChecked) =>
    setHiddenNames(isChecked ? hiddenNames.filter((other) => other !== name) : [...hiddenNames, name]);
  const targetMeasurement = target && report?.biomarkers.find(({ name }) => name === target.name);
  const isUnmarked = target && target.masks.length > 0 && !target.masks.some((name) => name in masks);

  const vectorLayers = html`
    ${features.data && target && html`<${HighlightLayer} target=${target} features=${features.data} isDeepPlexus=${projection.isDeepPlexus} />`}
    ${features.data && html`<${OutlineLayer} features=${features.data} colors=${colors} />`}
    ${zones && isShown("zones") && html`<${ZoneLayer} zones=${zones} image=${image} />`}
    ${fovea && isShown("fovea") && html`<${FoveaLayer} fovea=${fovea} />`}
  `;
  return html`
    <section class="image-panel ${isGrayscale.value ? "grayscale" : ""}" aria-label="Image">
      <${LayerErrors} resources=${{ image: sourceImage, "vessel markings": stack, outlines: features }} />
      <${ImageStage} image=${image} label="The image with its markings">
        <${SourceImageLayer} image=${sourceImage} />
        ${
          stack.data &&
          report &&
          html`<${MaskLayer} stack=${stack.data} colors=${colors} includesTypedVessels=${Boolean(target)}
            opacity=${isOverlayShown ? overlayOpacity.value : 0} />`
        }
        ${isOverlayShown && vectorLayers}
        ${features.data && html`<${VesselPicker} allSegments=${segments} structures=${layers.map(({ structure }) => structure)} />`}
        ${
          targetMeasurement &&
          html`<div class="highlight-caption">
            <span>${targetMeasurement.label}: <strong>${targetMeasurement.value}</strong>${isUnmarked && " (not marked in this result)"}</span>
            <button class="quiet" onClick=${clearHighlight}>Show all</button>
          </div>`
        }
      <//>
      <div class="image-toolbar">
        <${DisplayControls} projection=${projection} isOverlayShown=${isOverlayShown} onOverlayChange=${setIsOverlayShown}
          canBeGray=${image.modality === "fundus"} />
        <span class="toolbar-break" />
        ${toggles.map(
          ({ structure, label, colour, outlined }) => html`
            <${Checkbox} checked=${isShown(structure)} disabled=${Boolean(target) || !isOverlayShown}
              onChange=${(/** @type {boolean} */ isChecked) => toggleLayer(structure, isChecked)}>
              <span class="swatch ${outlined ? "outlined" : ""}" style=${{ color: colour }} />${target && structure === "vessels" ? "Vessels" : label}
            <//>
          `,
        )}
      </div>
    </section>
  `;
}

/** Return the projection that the biomarker `name` is measured on; "" is the default one. @param {string} name */
function getProjection(name) {
  const [structure, region] = name.split(".");
  if (isDeep(structure)) return "octa_deep";
  return ["oct", "octa"].includes(structure) ? `${structure}_${region}` : "";
}
