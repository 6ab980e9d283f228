// The client of the public API.

import { signal } from "@preact/signals";
import { ApiError } from "./errors.js";
import { apiKey, wasKeyRejected } from "./session.js";

const READ_TIMEOUT_MS = 45_000;
const UPLOAD_IDLE_TIMEOUT_MS = 120_000;
const PROBE_INTERVAL_MS = 2000;

/** True from a network error until the service responds again. */
export const isOffline = signal(false);
let isProbing = false;

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/**
 * @typedef {object} RequestOptions
 * @property {string} [method]
 * @property {Query} [query]
 * @property {unknown} [json] The body, before encoding.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 */

/** Return `query` as "?name=value" without its empty values, or "" if none remain. @param {Query} query */
export function formatQuery(query) {
  const entries = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return entries.length ? `?${new URLSearchParams(entries.map(([name, value]) => [name, String(value)]))}` : "";
}

/** Return the API path of the analysis `id`. @param {string} id */
export const getAnalysisPath = (id) => `/v1/analyses/${encodeURIComponent(id)}`;

/** Return a random value for the header Idempotency-Key. `crypto.randomUUID` would require HTTPS. */
export const createIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {number} delayMs @returns {Promise<void>} */
export const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

/**
 * Send an authenticated request, and return its body and headers. Throws ApiError unless the status is 2xx.
 * The query string of `path` is dropped, so that a signed link works after it has expired.
 * @param {string} path @param {RequestOptions} [options]
 */
export function sendRequest(path, options) {
  return fetchBody(path, (response) => response.blob(), options);
}

/** Return the parsed body of a request. @param {string} path @param {RequestOptions} [options] */
export async function fetchJson(path, options) {
  return JSON.parse((await fetchBody(path, (response) => response.text(), options)).body);
}

/**
 * @template Body
 * @param {string} path @param {(response: Response) => Promise<Body>} readBody @param {RequestOptions} [options]
 */
async function fetchBody(path, readBody, { method = "GET", query = {}, json, headers, signal } = {}) {
  const key = apiKey.peek();
  const timeout = method === "GET" && !path.endsWith(".csv") ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  let response, errorText;
  try {
    response = await fetch(path.split("?")[0] + formatQuery(query), {
      method,
      headers: { Authorization: `Bearer ${key}`, ...(json ? { "Content-Type": "application/json" } : {}), ...headers },
      body: json ? JSON.stringify(json) : undefined,
      signal: AbortSignal.any([signal, timeout].filter((item) => item !== undefined)),
    });
    if (response.ok) return { body: await readBody(response), headers: response.headers };
    errorText = await response.text();
  } catch {
    throw signal?.aborted ? new ApiError(0) : handleFailure(0, "", key);
  }
  throw handleFailure(response.status, errorText, key);
}

/**
 * Send `form` as multipart/form-data, and return the parsed response. `fetch` cannot report upload progress.
 * @param {string} path @param {FormData} form
 * @param {{method?: string, headers?: Record<string, string>, onProgress?: (fraction: number) => void}} [options]
 * @returns {Promise<any>}
 */
export function uploadForm(path, form, { method = "POST", headers, onProgress } = {}) {
  const key = apiKey.peek();
  const request = new XMLHttpRequest();
  let timer = 0;
  const restartIdleTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => request.abort(), UPLOAD_IDLE_TIMEOUT_MS);
  };
  request.open(method, path);
  for (const [name, value] of Object.entries({ Authorization: `Bearer ${key}`, ...headers })) {
    request.setRequestHeader(name, value);
  }
  request.upload.onprogress = ({ loaded, total }) => {
    // The service may need minutes to unpack a complete upload.
    if (loaded < total) restartIdleTimer();
    else clearTimeout(timer);
    onProgress?.(loaded / total);
  };
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      clearTimeout(timer);
      if (request.status >= 200 && request.status < 300) resolve(JSON.parse(request.responseText || "null"));
      else reject(handleFailure(request.status, request.responseText, key));
    };
    restartIdleTimer();
    request.send(form);
  });
}

/**
 * Return the error of a response, after updating the session and the connection state.
 * @param {number} status @param {string} body @param {string | null} key The key that was sent.
 */
function handleFailure(status, body, key) {
  if (status === 0) probeUntilReachable();
  if (status === 401 && key !== null && key === apiKey.peek()) {
    wasKeyRejected.value = true;
    apiKey.value = null;
  }
  try {
    return new ApiError(status, JSON.parse(body));
  } catch {
    return new ApiError(status, status === 413 ? { detail: "The file is too large." } : {}); // From a proxy.
  }
}

async function probeUntilReachable() {
  if (isProbing) return;
  isProbing = isOffline.value = true;
  const isReachable = () =>
    fetch("/healthz", { signal: AbortSignal.timeout(READ_TIMEOUT_MS) }).then(
      (response) => response.ok,
      () => false,
    );
  do await sleep(PROBE_INTERVAL_MS);
  while (!(await isReachable()));
  isProbing = isOffline.value = false;
}
