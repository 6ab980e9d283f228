// Copy the page's libraries, with their licenses, from node_modules to static/vendor.
//
// Usage: npm ci && npm run vendor
// With --check, nothing is written, and the exit status is 1 if static/vendor is out of date.

import { globSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const ROOT_DIRECTORY = join(import.meta.dirname, "..");
const VENDOR_DIRECTORY = join(ROOT_DIRECTORY, "services/api/retinome_api/static/vendor");
/** The import map of index.html refers to these files. */
const FILES_BY_PACKAGE = {
  "@preact/signals": ["dist/signals.mjs"],
  "@preact/signals-core": ["dist/signals-core.mjs"],
  htm: ["dist/htm.mjs"],
  leaflet: ["dist/leaflet-src.esm.js", "dist/leaflet.css"],
  preact: ["dist/preact.mjs", "hooks/dist/hooks.mjs"],
  uplot: ["dist/uPlot.esm.js", "dist/uPlot.min.css"],
};

/** Return the expected content of each file of static/vendor, by absolute path. */
function readExpectedFiles() {
  const contentsByPath = new Map();
  const versions = {};
  for (const [name, files] of Object.entries(FILES_BY_PACKAGE)) {
    const readFile = (file) => readFileSync(join(ROOT_DIRECTORY, "node_modules", name, file), "utf8");
    for (const file of [...files, "LICENSE"]) {
      contentsByPath.set(join(VENDOR_DIRECTORY, basename(name), basename(file)), readFile(file));
    }
    const { version, license } = JSON.parse(readFile("package.json"));
    versions[name] = { version, license };
  }
  return contentsByPath.set(join(VENDOR_DIRECTORY, "versions.json"), `${JSON.stringify(versions, null, 2)}\n`);
}

function isUpToDate(contentsByPath) {
  const paths = globSync(`${VENDOR_DIRECTORY}/**`).filter((path) => statSync(path).isFile());
  return (
    paths.length === contentsByPath.size &&
    paths.every((path) => readFileSync(path, "utf8") === contentsByPath.get(path))
  );
}

const contentsByPath = readExpectedFiles();
if (!process.argv.includes("--check")) {
  rmSync(VENDOR_DIRECTORY, { recursive: true, force: true });
  for (const [path, content] of contentsByPath) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
} else if (!isUpToDate(contentsByPath)) {
  console.error(`${VENDOR_DIRECTORY} differs from package-lock.json. Run: npm run vendor`);
  process.exitCode = 1;
}
