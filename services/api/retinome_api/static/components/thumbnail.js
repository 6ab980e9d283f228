// The thumbnail of an analysis, which is requested once it is near the viewport.

import { useEffect, useRef, useState } from "preact/hooks";
import { getAnalysisPath } from "../core/api.js";
import { html } from "../core/html.js";
import { useImageUrl } from "../core/resource.js";

/** @param {{analysis: {id: string, status: string}}} props */
export function Thumbnail({ analysis }) {
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  const [wasVisible, setWasVisible] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setWasVisible(true),
      { scrollMargin: "300px" },
    );
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  const isAvailable = wasVisible && analysis.status === "succeeded";
  const { data: url, error } = useImageUrl(isAvailable ? `${getAnalysisPath(analysis.id)}/thumbnail.jpg` : null);
  return html`
    <span class="thumbnail" ref=${frame}>
      ${url ? html`<img src=${url} alt="" />` : error && html`<small>No preview</small>`}
    </span>
  `;
}
