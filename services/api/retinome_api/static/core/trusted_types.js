// The Content-Security-Policy forbids assigning strings to `innerHTML`. Leaflet assigns two constants.

const ALLOWED_MARKUP = ["", "<svg/>"];

// Browsers without Trusted Types ignore that directive.
Reflect.get(window, "trustedTypes")?.createPolicy("default", {
  createHTML: (/** @type {string} */ markup) => (ALLOWED_MARKUP.includes(markup) ? markup : null),
});
