// Labeled form controls. `onChange` receives the new value.

import { useId } from "preact/hooks";
import { html } from "../core/html.js";
import { useAction } from "../core/resource.js";

/** @import { Children, InputChange } from "../core/html.js" */

/** A form whose submission calls `onSubmit`, and loads no page. @param {{onSubmit: () => unknown, children: Children}} props */
export function Form({ onSubmit, children, ...attributes }) {
  /** @param {SubmitEvent} event */
  const handleSubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return html`<form onSubmit=${handleSubmit} ...${attributes}>${children}</form>`;
}

/**
 * Other properties, such as `type` and `required`, go to the `<input>`.
 * @param {{label: string, value: string, onChange: (value: string) => void, hint?: string, error?: string}} props
 */
export function TextField({ label, value, onChange, hint, error, ...attributes }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <input id=${id} value=${value} aria-invalid=${Boolean(error)} aria-describedby="${id}-note" autocomplete="off"
        onInput=${(/** @type {InputChange} */ event) => onChange(event.currentTarget.value)} ...${attributes} />
      ${(error || hint) && html`<small id="${id}-note" class=${error && "error-text"}>${error || hint}</small>`}
    </div>
  `;
}

/**
 * `options` are [value, label] pairs.
 * @param {{label: string, value: string, options: [string, string][], onChange: (value: string) => void}} props
 */
export function SelectField({ label, value, options, onChange, ...attributes }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <select id=${id} value=${value} ...${attributes}
        onChange=${(/** @type {InputChange} */ event) => onChange(event.currentTarget.value)}>
        ${options.map(([optionValue, text]) => html`<option value=${optionValue}>${text}</option>`)}
      </select>
    </div>
  `;
}

/** @param {{checked: boolean, onChange: (checked: boolean) => void, children: Children}} props */
export function Checkbox({ checked, onChange, children, ...attributes }) {
  return html`
    <label class="checkbox">
      <input type="checkbox" checked=${checked} ...${attributes}
        onChange=${(/** @type {InputChange} */ event) => onChange(event.currentTarget.checked)} />
      ${children}
    </label>
  `;
}

/** @param {{label: string, value: number, onChange: (value: number) => void}} props */
export function Slider({ label, value, onChange, ...attributes }) {
  return html`
    <label class="slider">
      ${label}
      <input type="range" ...${attributes} value=${value}
        onInput=${(/** @type {InputChange} */ event) => onChange(Number(event.currentTarget.value))} />
    </label>
  `;
}

/**
 * A button that opens the file chooser. Other properties, such as `multiple` and `accept`, go to the `<input>`.
 * @param {{onChange: (files: File[]) => void, isDirectory?: boolean, isPrimary?: boolean, children: Children}} props
 */
export function FileButton({ onChange, isDirectory, isPrimary, children, ...attributes }) {
  /** @param {InputChange} event */
  const onInputChange = ({ currentTarget: input }) => {
    onChange([...(input.files ?? [])]);
    input.value = "";
  };
  return html`
    <label class="button ${isPrimary ? "primary" : ""}">
      ${children}
      <input class="visually-hidden" type="file" webkitdirectory=${isDirectory} onChange=${onInputChange} ...${attributes} />
    </label>
  `;
}

/**
 * A button that runs the asynchronous `action` once at a time, and shows its error as a toast.
 * @param {{action: () => Promise<unknown>, children: Children}} props
 */
export function ActionButton({ action, children, ...attributes }) {
  const { run, isBusy } = useAction(action);
  return html`<button type="button" aria-busy=${isBusy} onClick=${() => run()} ...${attributes}>${children}</button>`;
}
