// The corrections screen. Saving makes a revision, and opens it in the viewer.

import { useEffect, useMemo, useState } from "preact/hooks";
import { EmptyState, ErrorNotice, Loaded } from "../components/feedback.js";
import { PatientBanner } from "../components/identity.js";
import { ImageDetailsFields, parseImageDetails } from "../components/image_details.js";
import { getPixelAspect, ImageStage } from "../components/image_stage.js";
import { createIdempotencyKey } from "../core/api.js";
import { ApiError } from "../core/errors.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { showToast } from "../core/prompts.js";
import { useAction } from "../core/resource.js";
import { formatAddress, navigate, updateQuery } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { useShortcuts } from "../core/shortcuts.js";
import { useUnsavedWork } from "../core/unsaved_work.js";
import { useAnalysis, useFeatures } from "../viewer/analysis_data.js";
import { DisplayControls, isGrayscale, LayerErrors, selectProjection } from "../viewer/display_controls.js";
import { makeCircle, SourceImageLayer, useSourceImage } from "../viewer/layers.js";
import { useMaskStack } from "../viewer/mask_stack.js";
import { MissingAnalysis } from "../viewer/screen.js";
import { SHAPE_STRUCTURES, selectLayers } from "../viewer/structures.js";
import { listSegments } from "../viewer/vessel_picker.js";
import { replaceListedId } from "../worklist/position.js";
import { EditLayers } from "./edit_layers.js";
import { isEmpty, useEditHistory } from "./edits.js";
import { toPoint } from "./handle.js";
import { findOutline, resampleOutline } from "./outline_editor.js";
import { saveRevision } from "./revision.js";
import { BrushControls, listTools, ToolPicker } from "./tools.js";

/** @import { Result, Wording } from "api-types" */
/** @import { SucceededAnalysis } from "../viewer/analysis_data.js" */
/** @import { Edits } from "./edits.js" */

const DEFAULT_BRUSH_SIZE_FRACTION = 0.007;
const DEFAULT_SHAPE_RADIUS_FRACTION = 0.07;
const CONFLICT_MESSAGE = "Someone else has revised this result, so these corrections cannot be saved to it.";

/** @param {import("../core/router.js").Route} props */
export function CorrectionsScreen({ id, query }) {
  const { analysis: resource, report } = useAnalysis(id);
  const analysis = resource.data;
  // A replaced key must not unmount the editor, which would lose its edits.
  const [hadWriteAccess] = useState(canWrite.value);
  if (!analysis) return html`<${MissingAnalysis} resource=${resource} />`;
  const obstacle =
    (!hadWriteAccess && "Your key is read-only") ||
    (!analysis.result && "This image has no result to correct") ||
    (analysis.superseded_by && "A later revision replaces this result");
  const viewerAddress = formatAddress("analyses", analysis.superseded_by ?? id);
  return html`
    <${PatientBanner} analysis=${analysis} patientName=${report.data?.facts.Patient}><span class="badge info">Correcting</span><//>
    ${
      obstacle
        ? html`<${EmptyState} title=${obstacle}><a href=${viewerAddress}>Open the viewer</a><//>`
        : html`<${Loaded} resource=${report}>
            ${(/** @type {Wording} */ wording) => html`<${Editor} analysis=${analysis} report=${wording} query=${query} />`}
          <//>`
    }
  `;
}

/** @param {{analysis: SucceededAnalysis, report: Wording, query: Record<string, string>}} props */
function Editor({ analysis, report, query }) {
  const { result } = analysis;
  const projection = selectProjection(result.image, query.projection);
  const sourceImage = useSourceImage(analysis, projection.query);
  const stack = useMaskStack(
    analysis,
    Object.keys(result.masks).filter((name) => !SHAPE_STRUCTURES.includes(name)),
  );
  const features = useFeatures(analysis.id);
  const segments = useMemo(() => listSegments(features.data ?? []), [features.data]);
  const history = useEditHistory();
  const { edits, applyEdit, undo, redo } = history;
  const [details, setDetails] = useState({});
  const [isOverlayShown, setIsOverlayShown] = useState(true);
  const [brushSettings, setBrushSettings] = useState({
    structure: "",
    size: Math.ceil(DEFAULT_BRUSH_SIZE_FRACTION * result.image.width),
  });
  const { save, canSave, isBusy, error } = useSaving(analysis, segments, edits, details);
  useShortcuts({ "Ctrl+s": save, ...(!isBusy && { "Ctrl+z": undo, "Ctrl+Shift+z": redo, "Ctrl+y": redo }) });

  const tools = listTools(result, report.layers, projection.isDeepPlexus);
  const tool = tools.find(({ name }) => name === query.tool) ?? tools[0];
  const layers = selectLayers(report.layers, projection.isDeepPlexus).filter(
    ({ structure }) => !SHAPE_STRUCTURES.includes(structure),
  );
  const brushLayer = layers.find(({ structure }) => structure === brushSettings.structure) ?? layers[0];
  const brush = { ...brushSettings, structure: brushLayer?.structure };
  const originalOutlines = useMemo(
    () => Object.fromEntries(SHAPE_STRUCTURES.map((name) => [name, findOutline(features.data ?? [], name)])),
    [features.data],
  );
  const outlines = { ...originalOutlines, ...edits.outlines };
  const hasOutline = outlines[tool.name]?.length > 0;
  const toggleOutline = () =>
    applyEdit((old) => ({
      outlines: {
        ...old.outlines,
        [tool.name]: hasOutline ? [] : makeDefaultOutline(result, tool.name, outlines.disc),
      },
    }));
  const isBrush = tool.kind === "paint" || tool.kind === "erase";
  // Colored vessels would hide the edge of the cup or the FAZ.
  const shownLayers = isBrush || tool.kind === "relabel" ? layers : [];
  const colors = Object.fromEntries(shownLayers.map(({ structure, colour }) => [structure, colour]));

  return html`
    <div class="workspace">
      <section class="image-panel ${isGrayscale.value ? "grayscale" : ""}" aria-label="Image" inert=${isBusy}>
        <${LayerErrors} resources=${{ image: sourceImage, "vessel markings": stack, outlines: features }} />
        <${ImageStage} image=${result.image} label="The image to correct">
          <${SourceImageLayer} image=${sourceImage} />
          ${
            stack.data &&
            features.data &&
            html`<${EditLayers} stack=${stack.data} ...${{ result, segments, colors, outlines, history, tools, tool, brush, isOverlayShown }} />`
          }
        <//>
        <div class="image-toolbar">
          <${DisplayControls} projection=${projection} isOverlayShown=${isOverlayShown} onOverlayChange=${setIsOverlayShown}
            canBeGray=${result.image.modality === "fundus"} />
          ${shownLayers.map(({ label, colour }) => html`<span class="checkbox"><span class="swatch" style=${{ color: colour }} />${label}</span>`)}
        </div>
      </section>
      <aside class="side-panel">
        <div class="panel-content" inert=${isBusy}>
          <${ToolPicker} tools=${tools} tool=${tool} onSelect=${(/** @type {string} */ name) => updateQuery({ tool: name })} />
          ${isBrush && html`<${BrushControls} layers=${layers} settings=${brush} imageWidth=${result.image.width} onChange=${setBrushSettings} />`}
          ${tool.kind === "outline" && features.data && html`<button onClick=${toggleOutline}>${hasOutline ? "Remove" : "Add"} this outline</button>`}
          <details>
            <summary>Patient, eye and scale</summary>
            <div class="stack">
              <small>An empty field stays as it is.</small>
              <${ImageDetailsFields} details=${details} onChange=${setDetails} emptyLabel="Unchanged" />
            </div>
          </details>
        </div>
        <div class="stack save-bar">
          <${ErrorNotice} error=${error} />
          <small role="status" aria-label="Unsaved corrections">${describeEdits(edits, details)}</small>
          <div class="row">
            <button disabled=${!undo || isBusy} onClick=${undo} title="Undo (Ctrl+Z)">Undo</button>
            <button disabled=${!redo || isBusy} onClick=${redo} title="Redo (Ctrl+Y)">Redo</button>
            <span class="grow" />
            <a class="button" href=${formatAddress("analyses", analysis.id)}>Close</a>
            <button class="primary" disabled=${!canSave} aria-busy=${isBusy} onClick=${save}>${isBusy ? "Saving" : "Save revision"}</button>
          </div>
        </div>
      </aside>
    </div>
  `;
}

/**
 * The edits stay on screen until their revision has succeeded.
 * @param {SucceededAnalysis} analysis @param {import("../viewer/vessel_picker.js").Segment[]} segments
 * @param {Edits} edits @param {Record<string, string>} details
 */
function useSaving(analysis, segments, edits, details) {
  const { parts, isValid } = parseImageDetails(details);
  const isUnsaved = !isEmpty(edits) || Object.keys(parts).length > 0;
  const attempt = useMemo(() => ({ idempotencyKey: createIdempotencyKey() }), [edits, details]);
  const [revisionId, setRevisionId] = useState("");
  useUnsavedWork(isUnsaved && !revisionId, "Your corrections have not been saved.");
  // An effect, so that a save that ends after the user has left does not replace another screen.
  useEffect(() => {
    if (!revisionId) return;
    replaceListedId(analysis.id, revisionId);
    showToast("The revision is saved.");
    navigate(formatAddress("analyses", revisionId), { replace: true });
  }, [revisionId]);
  const { run, isBusy, error } = useAction(
    async () => {
      try {
        setRevisionId((await saveRevision(analysis, segments, edits, parts, attempt.idempotencyKey)).id);
      } catch (cause) {
        if (!(cause instanceof ApiError) || cause.isTransient) throw cause;
        attempt.idempotencyKey = createIdempotencyKey(); // The old key would return the failed revision.
        throw cause.status === 409 ? new ApiError(409, { detail: CONFLICT_MESSAGE }) : cause;
      }
    },
    { isErrorInline: true },
  );
  const canSave = isUnsaved && isValid;
  return { save: () => canSave && run(), canSave, isBusy, error };
}

/** Return a circle where `structure` is likely to be. @param {Result} result @param {string} structure @param {import("leaflet").Point[]} discOutline */
function makeDefaultOutline({ image, landmarks }, structure, discOutline) {
  const imageCenter = { x: image.width / 2, y: image.height / 2 };
  if (structure === "cup" && discOutline.length) {
    const center = discOutline.reduce((sum, point) => sum.add(point)).divideBy(discOutline.length);
    return resampleOutline(discOutline.map((point) => point.add(center).divideBy(2)));
  }
  const { x, y } = (structure === "disc" ? landmarks.disc : landmarks.fovea) ?? imageCenter;
  return resampleOutline(
    makeCircle(x, y, DEFAULT_SHAPE_RADIUS_FRACTION * image.width, getPixelAspect(image)).map(toPoint),
  );
}

/** @param {Edits} edits @param {Record<string, string>} details */
function describeEdits({ strokes, segmentTypes, outlines, fovea }, details) {
  const counts = {
    "relabelled vessel": Object.keys(segmentTypes).length,
    outline: Object.keys(outlines).length,
    "brush stroke": strokes.length,
    detail: Object.keys(parseImageDetails(details).parts).length,
  };
  const items = Object.entries(counts).flatMap(([noun, count]) => (count ? formatCount(count, noun) : []));
  if (fovea) items.push("the fovea");
  return items.length ? `Not yet saved: ${items.join(", ")}.` : "No corrections yet.";
}
