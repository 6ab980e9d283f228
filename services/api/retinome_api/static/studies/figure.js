// A figure of a study's report.

import { ErrorNotice } from "../components/feedback.js";
import { html } from "../core/html.js";
import { useImageUrl } from "../core/resource.js";

/** @param {{path: string, title: string}} props */
export function ReportFigure({ path, title }) {
  const image = useImageUrl(path);
  return html`
    <figure class="card stack report-figure">
      <figcaption><h2>${title}</h2></figcaption>
      ${image.data && html`<img src=${image.data} alt=${title} />`}
      <${ErrorNotice} subject="The figure" ...${image} />
    </figure>
  `;
}
