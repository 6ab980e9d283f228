// The entry point of the page.

import "./core/trusted_types.js";
import { render } from "preact";
import { App } from "./components/app.js";
import { html } from "./core/html.js";

render(html`<${App} />`, document.body);
