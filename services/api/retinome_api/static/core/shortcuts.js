// Keyboard shortcuts of a screen.

import { useEffect, useRef } from "preact/hooks";

const TEXT_INPUT_SELECTOR = "input:not([type=checkbox], [type=radio], [type=range]), textarea";

/**
 * Call `handlers[key]` on a key press that the focused element has no use for.
 * A key is as in `KeyboardEvent.key`, with letters in lower case; "Ctrl+" also matches the Command key.
 * @param {Record<string, (() => unknown) | false | undefined>} handlers
 */
export function useShortcuts(handlers) {
  const latestHandlers = useRef(handlers);
  latestHandlers.current = handlers;
  useEffect(() => {
    /** @param {KeyboardEvent} event */
    const onKeyDown = (event) => {
      // Many keyboard layouts type brackets with Alt, or with Ctrl and Alt.
      if (event.altKey && !"[]".includes(event.key)) return;
      const modifiers =
        (event.ctrlKey && !event.altKey) || event.metaKey ? `Ctrl+${event.shiftKey ? "Shift+" : ""}` : "";
      const key = modifiers + (event.key?.length === 1 ? event.key.toLowerCase() : event.key);
      const handler = latestHandlers.current[key];
      if (!handler || (event.target instanceof Element && isKeyReserved(event.target, key))) return;
      event.preventDefault();
      handler();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

/** Return whether `element` handles `key` itself. @param {Element} element @param {string} key */
function isKeyReserved(element, key) {
  if (element.closest("dialog")) return true;
  if (element.matches(TEXT_INPUT_SELECTOR)) return key !== "Ctrl+s";
  return element.matches("select") && !key.startsWith("Ctrl+");
}
