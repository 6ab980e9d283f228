// Grouping of a timeline's series by protocol: the images of either eye that show the same part of the retina.

import { formatDate, MODALITY_LABELS } from "../core/format.js";

/** @import { Series, TimelineVisit } from "api-types" */
/** `series` has at most one item for each eye. @typedef {{id: string, label: string, series: Series[]}} Protocol */

/** @type {Record<string, string>} */
const CENTERING_LABELS = { disc: "centred on the disc", macula: "centred on the macula", other: "off centre" };

/** Return the protocols of `allSeries`, starting with the one that has most images. @param {Series[]} allSeries @returns {Protocol[]} */
export function listProtocols(allSeries) {
  const hasSeveralVersions = new Set(allSeries.map(({ definitions }) => definitions)).size > 1;
  const seriesById = Map.groupBy(allSeries, ({ modality, centering, scan_width_mm, definitions }) =>
    [modality, centering, scan_width_mm, definitions].filter(Boolean).join("-"),
  );
  const protocols = [...seriesById].map(([id, series]) => {
    const { modality, centering, scan_width_mm, definitions } = series[0];
    const parts = [
      MODALITY_LABELS[modality],
      scan_width_mm && `${scan_width_mm} mm`,
      centering && CENTERING_LABELS[centering],
      hasSeveralVersions && `measurement version ${definitions}`,
    ];
    return { id, label: parts.filter(Boolean).join(", "), series };
  });
  return protocols.sort((a, b) => listVisits(b.series).length - listVisits(a.series).length);
}

/** @param {Series[]} series */
export const listVisits = (series) => series.flatMap(({ visits }) => visits);

/** Return the date of `visit`, numbered if others in `visits` share it. @param {TimelineVisit} visit @param {TimelineVisit[]} visits */
export function formatVisit(visit, visits) {
  const sameDayVisits = visits.filter(
    ({ acquired_at }) => acquired_at?.slice(0, 10) === visit.acquired_at?.slice(0, 10),
  );
  const date = visit.acquired_at ? formatDate(visit.acquired_at) : "No date";
  return sameDayVisits.length > 1 ? `${date} (${sameDayVisits.indexOf(visit) + 1})` : date;
}
