// The form that takes an API key.

import { useEffect, useRef } from "preact/hooks";
import { ApiError } from "../core/errors.js";
import { html } from "../core/html.js";
import { apiKey, wasKeyRejected } from "../core/session.js";
import { Form } from "./fields.js";

export function SignInForm() {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => input.current?.focus(), []);
  const onSubmit = () => {
    const key = input.current?.value.trim() ?? "";
    // Any other character is invalid in an HTTP header.
    wasKeyRejected.value = !/^[ -~]+$/.test(key);
    if (!wasKeyRejected.value) apiKey.value = key;
  };
  return html`
    <${Form} class="sign-in card stack" onSubmit=${onSubmit}>
      <h1>Sign in</h1>
      ${wasKeyRejected.value && html`<p class="notice error" role="alert">${new ApiError(401).message}</p>`}
      <label class="field">API key<input ref=${input} type="password" autocomplete="current-password" required /></label>
      <button class="primary">Sign in</button>
      <small>Retinome shows its first key when it starts. This tab keeps the key until it closes.</small>
    <//>
  `;
}
