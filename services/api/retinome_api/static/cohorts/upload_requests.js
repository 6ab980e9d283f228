// The requests that upload files to a cohort. The service groups the files of one request into scans.

import { IMAGE_PART, PROJECTIONS } from "../worklist/scan_groups.js";

/** @import { FileGroup } from "../worklist/scan_groups.js" */

const FILES_PART = "files";
const DICOM_SIGNATURE_OFFSET = 128;
const DICOM_SIGNATURE = "DICM";

/**
 * Return the files of each request. All DICOM images share one, because only their headers say which form a scan.
 * @param {FileGroup[]} groups @returns {Promise<FileGroup[]>}
 */
export async function buildRequests(groups) {
  const requests = [];
  const dicomFiles = [];
  for (const group of groups) {
    const isScan = group[0].part !== IMAGE_PART;
    if (!isScan && (await isDicom(group[0].file))) dicomFiles.push(group[0]);
    else requests.push(isScan ? renameProjections(group) : group);
  }
  if (dicomFiles.length) requests.push(dicomFiles);
  return requests.map((files) => files.map((file) => ({ ...file, part: FILES_PART })));
}

/** Return the files of a scan as `<stem>.<projection>.<extension>`, where the stem is the measured file's name, as a sheet gives it. @param {FileGroup} group */
function renameProjections(group) {
  const [measuredFile] = group.toSorted((a, b) => PROJECTIONS.indexOf(a.part) - PROJECTIONS.indexOf(b.part));
  const stem = measuredFile.path.replace(/\.octa?_[a-z_]+\.\w+$/i, "");
  return group.map((file) => ({ ...file, path: `${stem}.${file.part}${/\.\w+$/.exec(file.path)?.[0] ?? ".dcm"}` }));
}

/** An unreadable file is not DICOM; its upload reports the error. @param {File} file */
function isDicom(file) {
  const signature = file.slice(DICOM_SIGNATURE_OFFSET, DICOM_SIGNATURE_OFFSET + DICOM_SIGNATURE.length).text();
  return signature.then((text) => text === DICOM_SIGNATURE).catch(() => false);
}
