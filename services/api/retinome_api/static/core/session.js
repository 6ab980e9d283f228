// The API key of this tab, and what it may do. The key is kept in sessionStorage.

import { computed, effect, signal } from "@preact/signals";

const STORAGE_NAME = "retinome-key";

/** Null until the user signs in, and after the service has rejected the key. */
export const apiKey = signal(sessionStorage.getItem(STORAGE_NAME));
export const keyInfo = signal(/** @type {import("api-types").KeyInfo | null} */ (null));
export const wasKeyRejected = signal(false);
export const isAdmin = computed(() => keyInfo.value?.scope === "admin");
export const canWrite = computed(() => isAdmin.value || keyInfo.value?.scope === "write");

effect(() => {
  if (apiKey.value === null) sessionStorage.removeItem(STORAGE_NAME);
  else sessionStorage.setItem(STORAGE_NAME, apiKey.value);
});
