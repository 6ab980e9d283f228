// Hooks that load data from the API, and that run a user's action.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { fetchJson, isOffline, sendRequest, sleep } from "./api.js";
import { toApiError } from "./errors.js";
import { showToast } from "./prompts.js";
import { apiKey } from "./session.js";

const POLL_INTERVAL_MS = 1000;

/** @import { ApiError } from "./errors.js" */
/** @template T @typedef {{data: T | undefined, error: ApiError | undefined, reload: () => void}} Resource */

/** Return whether a job has yet to finish. @param {{status: string}} job */
export const isUnfinished = ({ status }) => status === "queued" || status === "running";

/**
 * Call `load`, and call it again when `dependencies` change, or every `intervalMs` while `pollWhile(data)`.
 *
 * `data` never belongs to earlier dependencies, so one patient's result cannot appear under another's name.
 * It is kept during `reload` and after an error. A failed load is repeated when the connection or a key returns.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load @param {unknown[]} dependencies
 * @param {{pollWhile?: (data: T) => boolean, intervalMs?: number}} [options]
 * @returns {Resource<T>}
 */
export function useResource(load, dependencies, { pollWhile, intervalMs = POLL_INTERVAL_MS } = {}) {
  const token = useMemo(() => ({}), dependencies);
  const [state, setState] = useState(/** @type {{token?: object, data?: T, error?: ApiError}} */ ({}));
  const [loadCount, setLoadCount] = useState(0);
  const { data, error } = state.token === token ? state : {};
  const reload = () => setLoadCount((count) => count + 1);

  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const loadAndPoll = async () => {
      while (!signal.aborted) {
        const loaded = await load(signal);
        if (signal.aborted) return;
        setState({ token, data: loaded });
        if (!pollWhile?.(loaded)) return;
        await sleep(intervalMs);
      }
    };
    loadAndPoll().catch((cause) => {
      if (signal.aborted) return;
      setState((old) => ({ token, data: old.token === token ? old.data : undefined, error: toApiError(cause) }));
    });
    return () => controller.abort();
  }, [token, loadCount]);

  useEffect(() => {
    if (!error?.isTransient) return;
    let wasBlocked = false;
    const reloadIfUnblocked = () => {
      const isBlocked = isOffline.peek() || apiKey.peek() === null;
      if (wasBlocked && !isBlocked) reload();
      wasBlocked = isBlocked;
    };
    const subscriptions = [isOffline.subscribe(reloadIfUnblocked), apiKey.subscribe(reloadIfUnblocked)];
    return () => {
      for (const unsubscribe of subscriptions) unsubscribe();
    };
  }, [error]);

  return { data, error, reload };
}

/**
 * Load the JSON at `path`, or nothing if it is null.
 * @template [T=any]
 * @param {string | null} path
 * @param {{query?: import("./api.js").Query, pollWhile?: (data: T) => boolean, intervalMs?: number}} [options]
 * @returns {Resource<T>}
 */
export function useJson(path, { query, pollWhile, intervalMs } = {}) {
  return useResource(
    async (signal) => (path ? fetchJson(path, { query, signal }) : undefined),
    [path, JSON.stringify(query)],
    {
      pollWhile: (data) => data !== undefined && Boolean(pollWhile?.(data)),
      intervalMs,
    },
  );
}

/**
 * Load the image at `path`, or nothing if it is null. `data` is an object URL for an `<img>`.
 * @param {string | null} path @param {import("./api.js").Query} [query]
 */
export function useImageUrl(path, query) {
  const { data: blob, ...resource } = useResource(
    async (signal) => (path ? (await sendRequest(path, { query, signal })).body : undefined),
    [path?.split("?")[0], JSON.stringify(query)],
  );
  const url = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return { ...resource, data: url };
}

/**
 * Load a paginated list. `reload` and polling refresh every page that is shown.
 * @template [T=any]
 * @param {string} path @param {import("./api.js").Query} [query]
 * @param {{pageSize?: number, minItemCount?: number, pollWhile?: (items: T[]) => boolean, intervalMs?: number}} [options]
 */
export function usePagedList(path, query = {}, { pageSize = 50, minItemCount = 0, pollWhile, intervalMs } = {}) {
  const dependencies = [path, JSON.stringify(query)];
  const extent = useMemo(() => ({ itemCount: Math.max(pageSize, minItemCount) }), dependencies);
  const resource = useResource(
    async (signal) => {
      /** @type {T[]} */
      const items = [];
      let cursor = null;
      do {
        const limit = Math.min(extent.itemCount - items.length, 1000);
        const page = await fetchJson(path, { query: { ...query, cursor, limit }, signal });
        items.push(...page.items);
        cursor = page.next_cursor;
      } while (cursor && items.length < extent.itemCount);
      return { items, hasMore: Boolean(cursor) };
    },
    dependencies,
    { pollWhile: ({ items }) => Boolean(pollWhile?.(items)), intervalMs },
  );
  const loadMore = () => {
    extent.itemCount = (resource.data?.items.length ?? 0) + pageSize;
    resource.reload();
  };
  return { ...resource, loadMore };
}

/**
 * Wrap a user's action, so that a second click is ignored while it runs.
 * Its error is shown as a toast, unless `isErrorInline` says that the caller shows `error`.
 * @template {unknown[]} Arguments
 * @param {(...args: Arguments) => Promise<unknown>} action
 */
export function useAction(action, { isErrorInline = false } = {}) {
  const isRunning = useRef(false);
  const [state, setState] = useState(/** @type {{isBusy: boolean, error?: ApiError}} */ ({ isBusy: false }));
  /** @param {Arguments} args */
  const run = async (...args) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    let error;
    try {
      await action(...args);
    } catch (cause) {
      error = toApiError(cause);
      if (!isErrorInline && error.status !== 401) showToast(error.message, { isError: true });
    }
    isRunning.current = false;
    setState({ isBusy: false, error });
  };
  return { run, ...state };
}
