"""The version that each biomarker had in each definitions version."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from retinome.biomarkers.catalog import CATALOG, DEFINITIONS_VERSION
from retinome.biomarkers.registry import TREE_STRUCTURES
from retinome.constants import LESION_STRUCTURES

HISTORY_PATH = Path(__file__).with_name("version_history.json")
"""The biomarker versions of earlier releases, keyed by definitions version and then by name."""
REMOVED_BIOMARKER_UNITS = {
    f"{structure}.whole.{measure}": unit
    for structure in TREE_STRUCTURES
    for measure, unit in (
        ("width_all_px", "px"),
        ("width_all_um", "µm"),
        ("width_all_dd", "DD"),
        ("tortuosity_fork_to_fork", "ratio"),
    )
} | {
    f"{structure}.whole.{measure}": unit
    for structure in LESION_STRUCTURES
    for measure, unit in (
        ("contrast", "ratio"),
        ("count_faint", "count"),
        ("count_distinct", "count"),
    )
}
"""The units of the biomarkers that stored results may hold, but the catalog no longer has."""
_VERSION_SUFFIX = re.compile(r"_v[0-9]+$")


def get_biomarker_versions(definitions_version: str) -> Mapping[str, int]:
    """Return each biomarker's version in `definitions_version`; empty if that is unknown."""
    return _load_versions().get(definitions_version, {})


def list_definitions_versions() -> list[str]:
    """Return the released definitions versions and the current one."""
    return list(_load_versions())


def find_changed_biomarkers(names: Iterable[str], old_version: str, new_version: str) -> list[str]:
    """Return those `names` whose values are not comparable between two definitions versions.

    That includes a name that either version lacks, and every name if either version is unknown.
    """
    if old_version == new_version:
        return []
    old, new = get_biomarker_versions(old_version), get_biomarker_versions(new_version)
    return [name for name in names if name not in old or old[name] != new.get(name)]


def is_retired_column(name: str) -> bool:
    """Return True if the column `name` holds a removed biomarker, or has a version suffix."""
    biomarker = _VERSION_SUFFIX.sub("", name)
    return biomarker in REMOVED_BIOMARKER_UNITS or (biomarker != name and biomarker in CATALOG)


@cache
def _load_versions() -> dict[str, dict[str, int]]:
    current_versions = {name: biomarker.version for name, biomarker in CATALOG.items()}
    return {**json.loads(HISTORY_PATH.read_bytes()), DEFINITIONS_VERSION: current_versions}
