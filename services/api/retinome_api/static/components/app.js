// The frame around every screen: the menu, the connection state and the sign-in form.

import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { fetchJson, isOffline } from "../core/api.js";
import { html } from "../core/html.js";
import { confirmAction } from "../core/prompts.js";
import { useResource } from "../core/resource.js";
import { formatAddress, route } from "../core/router.js";
import { apiKey, canWrite, keyInfo } from "../core/session.js";
import { confirmDiscard, hasUnsavedWork } from "../core/unsaved_work.js";
import { SCREENS } from "../screens.js";
import { clearUploads, unsentCount } from "../worklist/upload_queue.js";
import { EmptyState, ErrorNotice, Loading } from "./feedback.js";
import { ConfirmationDialog, Toast } from "./prompts.js";
import { SignInForm } from "./sign_in.js";

export function App() {
  const key = apiKey.value;
  const keyCheck = useResource(
    async (signal) => {
      if (key) keyInfo.value = await fetchJson("/v1/key", { signal });
      return Boolean(key);
    },
    [key],
  );
  const isAccepted = Boolean(keyCheck.data);
  // The screen stays mounted while a rejected key is replaced, which keeps its unsaved work.
  return html`
    <${Header} />
    <p class="connection-banner" role="status" hidden=${!isOffline.value}>
      No connection to Retinome. This page resumes when it returns.
    </p>
    ${!key && html`<${SignInForm} />`}
    ${key && !isAccepted && (keyCheck.error ? html`<${ErrorNotice} ...${keyCheck} />` : html`<${Loading} />`)}
    ${keyInfo.value && html`<${CurrentScreen} key=${`${route.value.screen}/${route.value.id}`} isHidden=${!isAccepted} />`}
    <${ConfirmationDialog} />
    <${Toast} />
  `;
}

function Header() {
  const menuItems = [...SCREENS].filter(([, screen]) => screen.isInMenu);
  return html`
    <header class="app-header">
      <a class="brand" href="#/worklist"><img src="/page/icon.svg" alt="" width="22" height="22" /><span>Retinome</span></a>
      <nav aria-label="Main">
        ${
          apiKey.value &&
          menuItems.map(
            ([name, { title }]) =>
              html`<a href=${formatAddress(name)} aria-current=${name === route.value.screen && "page"}>${title}</a>`,
          )
        }
      </nav>
      ${unsentCount.value > 0 && html`<a class="badge warning" href="#/worklist">${unsentCount.value} not yet sent</a>`}
      ${apiKey.value && keyInfo.value && !canWrite.value && html`<span class="badge">Read-only</span>`}
      <small class="notice-of-use">For research use only</small>
      <a class="api-link" href="/docs" target="_blank">API</a>
      ${apiKey.value && html`<button class="quiet" onClick=${signOut}>Sign out</button>`}
    </header>
  `;
}

/** @param {{isHidden: boolean}} props */
function CurrentScreen({ isHidden }) {
  const screen = SCREENS.get(route.value.screen);
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const [error] = useErrorBoundary((cause) => reportError(cause));
  useEffect(() => {
    document.title = screen ? `${screen.title} · Retinome` : "Retinome";
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, []);
  const worklistLink = html`<a href="#/worklist">Open the worklist</a>`;
  let content = html`<${EmptyState} title="There is nothing at this address">${worklistLink}<//>`;
  if (error) content = html`<${EmptyState} title="This view could not be shown">${worklistLink}<//>`;
  else if (screen) content = html`<${screen.component} ...${route.value} />`;
  return html`<main ref=${main} tabindex="-1" hidden=${isHidden}>${content}</main>`;
}

async function signOut() {
  if (hasUnsavedWork() && !(await confirmDiscard())) return;
  const message = "Some images have not been sent. They will not be analysed.";
  if (unsentCount.value && !(await confirmAction({ title: "Sign out?", message, action: "Sign out" }))) return;
  clearUploads();
  apiKey.value = keyInfo.value = null;
  sessionStorage.clear();
  await Promise.resolve(); // Unmount the screen, so that it does not warn again.
  location.replace("/");
}
