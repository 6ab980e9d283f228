// The files that a user has chosen or dropped, including those within directories.

import { useEffect, useRef, useState } from "preact/hooks";
import { showToast } from "./prompts.js";

/** `path` is relative to the parent of the chosen directory. @typedef {{file: File, path: string}} ChosenFile */

const SYSTEM_NAME_PATTERN = /(^|\/)(\.[^/]*|__macosx|thumbs\.db|desktop\.ini|dicomdir)(\/|$)/i;

/** Return the files of a file chooser in natural order, without system files. @param {File[]} files */
export const listChosenFiles = (files) =>
  normalizeFiles(files.map((file) => ({ file, path: file.webkitRelativePath || file.name })));

/**
 * Call `onDrop` with the files that are dropped on the page, if `isEnabled`. Returns whether files are over it.
 * @param {(files: ChosenFile[]) => void} onDrop
 */
export function useFileDrop(onDrop, isEnabled = true) {
  const [isDragging, setIsDragging] = useState(false);
  const latestCallback = useRef(onDrop);
  latestCallback.current = onDrop;
  useEffect(() => {
    if (!isEnabled) return;
    const controller = new AbortController();
    /** @param {DragEvent} event */
    const readDrop = async ({ dataTransfer }) => {
      setIsDragging(false);
      if (!dataTransfer?.types.includes("Files")) return;
      const items = [...dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
      try {
        latestCallback.current(normalizeFiles((await Promise.all(items.map(readItem))).flat()));
      } catch {
        showToast("The dropped files could not be read. Check that you may open them.", { isError: true });
      }
    };
    const options = { signal: controller.signal };
    addEventListener(
      "dragover",
      (event) => setIsDragging(Boolean(event.dataTransfer?.types.includes("Files"))),
      options,
    );
    addEventListener("dragleave", (event) => event.relatedTarget || setIsDragging(false), options);
    addEventListener("drop", readDrop, options);
    return () => controller.abort();
  }, [isEnabled]);
  return isDragging;
}

/** @param {ChosenFile[]} files */
function normalizeFiles(files) {
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  return files.filter(({ path }) => !SYSTEM_NAME_PATTERN.test(path)).sort((a, b) => compare(a.path, b.path));
}

/** @param {FileSystemEntry | File | null} item @returns {Promise<ChosenFile[]>} */
async function readItem(item) {
  if (!item) return [];
  if (item instanceof File) return [{ file: item, path: item.name }];
  if (item.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (item).file(resolve, reject),
    );
    return [{ file, path: item.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (item).createReader();
  const files = [];
  while (true) {
    /** One call returns at most 100 entries. @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    files.push(...(await Promise.all(entries.map(readItem))).flat());
  }
}

// By default a browser replaces the page with a dropped file.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
