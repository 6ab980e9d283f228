// The aligned images of a comparison: each visit, their flicker, and the change map.

import * as L from "leaflet";
import { useEffect, useState } from "preact/hooks";
import { ButtonGroup } from "../components/button_group.js";
import { ErrorNotice } from "../components/feedback.js";
import { ImageLayer, ImageStage, useLayer } from "../components/image_stage.js";
import { html } from "../core/html.js";
import { useImageUrl } from "../core/resource.js";
import { updateQuery } from "../core/router.js";
import { useShortcuts } from "../core/shortcuts.js";

/** @import { Finding } from "./screen.js" */

/** One cycle a second, which is below the limit of three flashes a second in WCAG 2.3.1. */
const FLICKER_INTERVAL_MS = 500;
const VIEWS = { changes: "Change map", flicker: "Flicker", baseline: "Baseline", follow_up: "Follow-up" };
const LEGEND = {
  widened: "Wider",
  narrowed: "Narrower",
  unchanged: "Unchanged",
  new: "New lesion",
  resolved: "Resolved lesion",
};

/**
 * `captions` are those of the baseline and the follow-up. `finding` is outlined.
 * @param {{comparison: import("api-types").StoredComparison, image: import("../components/image_stage.js").ImageSize,
 *   captions: string[], requestedView?: string, finding: Finding | null}} props
 */
export function AlignedImages({ comparison: { links }, image, captions, requestedView = "", finding }) {
  const view = Object.hasOwn(VIEWS, requestedView) ? requestedView : "changes";
  const images = [useImageUrl(links.baseline_image), useImageUrl(links.aligned_image), useImageUrl(links.change_map)];
  const [isPlaying, setIsPlaying] = useState(() => !matchMedia("(prefers-reduced-motion: reduce)").matches);
  const [frameIndex, setFrameIndex] = useState(0);
  const swapFrames = () => setFrameIndex((index) => 1 - index);
  const isFlickering = view === "flicker" && isPlaying && Boolean(images[0].data && images[1].data);
  useEffect(() => {
    if (!isFlickering) return;
    const timer = setInterval(swapFrames, FLICKER_INTERVAL_MS);
    return () => clearInterval(timer);
  }, [isFlickering]);

  const selectView = (/** @type {string} */ name) => updateQuery({ view: name === "changes" ? "" : name });
  const step = () => {
    setIsPlaying(false);
    swapFrames();
    selectView("flicker");
  };
  useShortcuts({
    s: step,
    ...Object.fromEntries(Object.keys(VIEWS).map((name, index) => [index + 1, () => selectView(name)])),
  });
  const visibleIndex = { baseline: 0, follow_up: 1, changes: 2 }[view] ?? frameIndex;
  const legend = Object.entries(LEGEND).map(([name, label]) => html`<li><span class="symbol ${name}" />${label}</li>`);
  return html`
    <div class="image-panel">
      <${ImageStage} image=${image} label="Aligned images">
        ${images.map(({ data }, index) => html`<${ImageLayer} url=${data} zIndex=${index + 1} opacity=${Number(index === visibleIndex)} />`)}
        <${FindingOutline} finding=${finding} />
        ${view !== "changes" && html`<p class="stage-caption">${captions[visibleIndex]}</p>`}
      <//>
      <${ErrorNotice} subject="The image" ...${images.find(({ error }) => error)} />
      <div class="comparison-toolbar row">
        <${ButtonGroup} label="View" options=${VIEWS} value=${view} onChange=${selectView} />
        ${
          view === "flicker" &&
          html`
            <button onClick=${() => setIsPlaying(!isPlaying)}>${isPlaying ? "Pause" : "Play"}</button>
            <button title="Show the other visit (S)" onClick=${step}>Swap</button>
          `
        }
        ${view === "changes" && html`<ul class="row legend" aria-label="Legend">${legend}</ul>`}
      </div>
    </div>
  `;
}

/** @param {{finding: Finding | null}} props */
function FindingOutline({ finding }) {
  useLayer(
    ({ map, bounds }) => {
      if (!finding) return null;
      const marginPx = bounds.getEast() / 50;
      const points = finding.points ?? [[finding.x, finding.y]];
      const corners = [-marginPx, marginPx].flatMap((offset) =>
        points.map(([x, y]) => L.latLng(y + offset, x + offset)),
      );
      map.panInside([finding.y, finding.x], { padding: [40, 40], animate: false });
      return L.rectangle(L.latLngBounds(corners), {
        className: "finding-outline",
        color: "#fff",
        weight: 2,
        fill: false,
        interactive: false,
      });
    },
    [finding],
  );
  return null;
}
