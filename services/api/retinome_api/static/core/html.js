// The template tag of every component. An interpolated string is always text, never markup.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

/** @typedef {import("preact").ComponentChildren} Children */
/** @typedef {{currentTarget: HTMLInputElement}} InputChange */
