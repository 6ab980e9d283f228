// The loading, empty and error states of a view.

import { html } from "../core/html.js";

/** @import { Children } from "../core/html.js" */

/** @param {{children?: Children}} props */
export function Loading({ children = "Loading" }) {
  return html`<p class="loading" role="status">${children}</p>`;
}

/** @param {{title: string, children?: Children}} props */
export function EmptyState({ title, children }) {
  return html`<div class="empty-state"><h2>${title}</h2><p>${children}</p></div>`;
}

/**
 * Show `error`, if any. Spread a resource into it, so that a transient error can be retried.
 * @param {{error?: import("../core/errors.js").ApiError, reload?: () => void, subject?: string}} props
 */
export function ErrorNotice({ error, reload, subject }) {
  if (!error) return null;
  return html`
    <div class="notice error" role="alert">
      <span>${subject && `${subject} could not be loaded. `}${error.message}</span>
      ${reload && error.isTransient && html`<button type="button" onClick=${reload}>Try again</button>`}
    </div>
  `;
}

/**
 * Show `children(data)` once `resource` has data, and its loading or error state otherwise.
 * @template T
 * @param {{resource: import("../core/resource.js").Resource<T>, children: (data: T) => Children}} props
 */
export function Loaded({ resource, children }) {
  const { data, error } = resource;
  return html`<${ErrorNotice} ...${resource} />${data === undefined ? !error && html`<${Loading} />` : children(data)}`;
}
