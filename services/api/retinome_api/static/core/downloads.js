// Saving and opening the documents of the API.

import { sendRequest } from "./api.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

/**
 * Save the response from `path` under the name in its Content-Disposition header, or else the last part of `path`.
 * `prefix` says whose file it is, if that name does not.
 * @param {string} path @param {import("./api.js").Query} [query] @param {string} [prefix]
 */
export async function downloadFile(path, query, prefix) {
  const { body, headers } = await sendRequest(path, { query });
  const disposition = headers.get("Content-Disposition") ?? "";
  const encodedName = /filename\*=UTF-8''([^;]+)/i.exec(disposition)?.[1];
  const name = encodedName ? decodeURIComponent(encodedName) : /filename="([^"]+)"/.exec(disposition)?.[1];
  saveBlob(body, (prefix ? `${prefix} ` : "") + (name ?? path.replace(/^[^?]*\/|\?.*/g, "")));
}

/** Save `value` as the JSON file `name`. @param {unknown} value @param {string} name */
export function downloadJson(value, name) {
  saveBlob(new Blob([JSON.stringify(value, null, 2)], { type: "application/json" }), name);
}

/** @param {Blob} blob @param {string} name */
function saveBlob(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/**
 * Open a signed link in a new tab. `fetchLink` must get a new one, because a stored link may have expired.
 * @param {() => Promise<string>} fetchLink
 */
export async function openSignedLink(fetchLink) {
  window.open(await fetchLink(), "_blank", "noopener");
}
