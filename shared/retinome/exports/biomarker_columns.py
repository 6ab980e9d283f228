"""The biomarker columns of a table. Each column holds one version of one biomarker."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from retinome.biomarkers.catalog import CATALOG, DEFINITIONS_VERSION, list_biomarker_names
from retinome.biomarkers.versions import REMOVED_BIOMARKER_UNITS, get_biomarker_versions
from retinome.constants import Modality
from retinome.schemas import Result

_RETIRED_DEFINITION = "Version {version} of {biomarker}, from an earlier release: see the changelog"


class BiomarkerColumn(NamedTuple):
    """The column `name`, which holds the values of `biomarker` in its `version`."""

    name: str
    biomarker: str
    version: int

    def get_value(self, result: Result) -> float | None:
        """Return the value in `result`, or None if it has another version of the biomarker."""
        versions = _get_versions(result.provenance.definitions)
        has_version = versions.get(self.biomarker) == self.version
        return result.biomarkers.get(self.biomarker) if has_version else None

    def describe(self) -> tuple[str, str, str | None]:
        """Return the unit, the definition and the source."""
        entry = CATALOG.get(self.biomarker)
        if entry and entry.version == self.version:
            return entry.unit, entry.definition, entry.source
        unit = entry.unit if entry else REMOVED_BIOMARKER_UNITS[self.biomarker]
        return unit, _RETIRED_DEFINITION.format_map(self._asdict()), None


def list_biomarker_columns(
    modalities: Iterable[Modality], definitions_versions: Iterable[str]
) -> list[BiomarkerColumn]:
    """Return the columns for results of `modalities` and `definitions_versions`, in catalog order.

    A biomarker's newest version among them has its name; an older one has the suffix `_v<version>`.
    """
    names = {name for modality in modalities for name in list_biomarker_names(modality)}
    structures = {name.partition(".")[0] for name in names}
    names.update(name for name in REMOVED_BIOMARKER_UNITS if name.partition(".")[0] in structures)
    version_maps = [_get_versions(version) for version in set(definitions_versions)]
    columns = []
    for name in (*CATALOG, *REMOVED_BIOMARKER_UNITS):
        if name not in names:
            continue
        versions = {version_map[name] for version_map in version_maps if name in version_map}
        if not versions and name in CATALOG:
            versions = {CATALOG[name].version}
        columns += [
            BiomarkerColumn(
                name if version == max(versions) else f"{name}_v{version}", name, version
            )
            for version in sorted(versions, reverse=True)
        ]
    return columns


def _get_versions(definitions: str) -> Mapping[str, int]:
    """Return the biomarker versions of `definitions`, or the current ones if it is unknown."""
    return get_biomarker_versions(definitions) or get_biomarker_versions(DEFINITIONS_VERSION)
