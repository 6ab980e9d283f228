// The contact sheet of a cohort, which puts the images that most need review first.

import { useEffect, useState } from "preact/hooks";
import { EmptyState, Loaded } from "../components/feedback.js";
import { SelectField, TextField } from "../components/fields.js";
import { sendRequest } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { html } from "../core/html.js";
import { useCatalog } from "../core/labels.js";
import { isUnfinished, usePagedList } from "../core/resource.js";
import { updateQuery } from "../core/router.js";
import { canWrite } from "../core/session.js";
import { saveListPosition } from "../worklist/position.js";
import { AddImageButtons } from "./add_images.js";
import { MemberCard } from "./member_card.js";
import { countUnfinished } from "./summary.js";

/** @import { CohortAnalysis } from "api-types" */

const CARDS_PER_PAGE = 120;
const POLL_INTERVAL_MS = 3000;
const { compare: compareNames } = new Intl.Collator(undefined, { numeric: true });
/** Each order ascends by its key. @type {Record<string, {label: string, getKey: (member: CohortAnalysis) => number}>} */
const ORDERS = {
  "": {
    label: "Lowest quality first",
    // Images without a result come first, and then the ungradable ones.
    getKey: ({ gradable, quality_score }) => (gradable === null ? -1 : Number(gradable) * 2 + (quality_score ?? 1)),
  },
  outliers: { label: "Most unusual first", getKey: ({ outlier_score }) => -(outlier_score ?? -1) },
  name: { label: "Name", getKey: () => 0 },
};
/** @type {Record<string, {label: string, predicate: (member: CohortAnalysis) => boolean}>} */
const FILTERS = {
  "": { label: "All", predicate: () => true },
  ungradable: { label: "Ungradable", predicate: ({ gradable }) => gradable === false },
  outliers: { label: "Outliers", predicate: ({ is_outlier }) => is_outlier },
  failed: { label: "Refused or failed", predicate: ({ status }) => status === "failed" },
  excluded: { label: "Excluded", predicate: ({ excluded }) => excluded },
};

/** @param {import("./screen.js").TabProps} props */
export function ContactSheet({ cohort, reloadCohort, query }) {
  // The service does not sort by score, so the whole list is loaded.
  const list = usePagedList(
    cohort.links.analyses,
    {},
    {
      pageSize: Number.POSITIVE_INFINITY,
      pollWhile: (/** @type {CohortAnalysis[]} */ items) => items.some(isUnfinished),
      intervalMs: POLL_INTERVAL_MS,
    },
  );
  const isPolling = !list.error && list.data?.items.some(isUnfinished);
  const isFinished = !countUnfinished(cohort);
  useEffect(() => {
    if (list.data && (isFinished || !isPolling)) list.reload();
  }, [isFinished, cohort.counts.total + cohort.counts.excluded]);
  /** @param {{items: CohortAnalysis[]}} page */
  const renderMembers = ({ items }) =>
    items.length
      ? html`<${MemberGrid} cohort=${cohort} reloadCohort=${reloadCohort} query=${query} members=${items} />`
      : html`<${EmptyState} title="No images yet">${canWrite.value && "Drop images, directories or zip archives here. Add the sheet after them."}<//>`;
  return html`
    ${canWrite.value && html`<${AddImageButtons} cohort=${cohort} onJoined=${reloadCohort} />`}
    <${Loaded} resource=${list}>${renderMembers}<//>
  `;
}

/** @param {import("./screen.js").TabProps & {members: CohortAnalysis[]}} props */
function MemberGrid({ cohort, reloadCohort, query, members: loadedMembers }) {
  const labels = useCatalog();
  const [cardCount, setCardCount] = useState(CARDS_PER_PAGE);
  // Reloading after an exclusion would change the outlier scores, and move the cards during a review.
  const [exclusions, setExclusions] = useState(/** @type {Record<string, boolean>} */ ({}));
  const members = loadedMembers.map((member) => ({ ...member, excluded: exclusions[member.id] ?? member.excluded }));
  const orderName = Object.hasOwn(ORDERS, query.order) ? query.order : "";
  const filterName = Object.hasOwn(FILTERS, query.show) ? query.show : "";
  const { getKey } = ORDERS[orderName];
  const searchText = (query.q ?? "").trim().toLowerCase();
  const matches = members
    .filter(FILTERS[filterName].predicate)
    .filter(({ name, patient_id }) => `${name} ${patient_id ?? ""}`.toLowerCase().includes(searchText))
    .sort((a, b) => getKey(a) - getKey(b) || compareNames(a.name, b.name));
  useEffect(() => saveListPosition(matches.map(({ id }) => id)), [loadedMembers, query]);

  /** @param {CohortAnalysis} member */
  const toggleExclusion = async ({ id, excluded }) => {
    await sendRequest(`${cohort.links.self}/members/${id}`, { method: "PATCH", json: { excluded: !excluded } });
    setExclusions((old) => ({ ...old, [id]: !excluded }));
    reloadCohort();
  };
  /** @param {string} name */
  const bindParameter = (name) => (/** @type {string} */ value) => updateQuery({ [name]: value });
  const cards = matches
    .slice(0, cardCount)
    .map(
      (member) =>
        html`<${MemberCard} key=${member.id} member=${member} labels=${labels.data} onToggle=${() => toggleExclusion(member)} />`,
    );
  return html`
    <search class="row inline-form">
      <${TextField} label="Search" type="search" placeholder="File name or patient ID" value=${query.q ?? ""} onChange=${bindParameter("q")} />
      <${SelectField} label="Show" value=${filterName} onChange=${bindParameter("show")}
        options=${Object.entries(FILTERS).map(([name, { label, predicate }]) => [name, `${label} (${members.filter(predicate).length})`])} />
      <${SelectField} label="Order" value=${orderName} onChange=${bindParameter("order")}
        options=${Object.entries(ORDERS).map(([name, { label }]) => [name, label])} />
    </search>
    ${cards.length ? html`<ul class="contact-sheet" aria-label="Contact sheet">${cards}</ul>` : html`<${EmptyState} title="No images match" />`}
    ${
      matches.length > cardCount &&
      html`<button onClick=${() => setCardCount(cardCount + CARDS_PER_PAGE)}>Show more of ${formatCount(matches.length, "image")}</button>`
    }
  `;
}
