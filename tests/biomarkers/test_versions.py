"""The biomarker versions of each definitions version."""

import pytest

from retinome.biomarkers.catalog import CATALOG, DEFINITIONS_VERSION
from retinome.biomarkers.versions import (
    REMOVED_BIOMARKER_UNITS,
    find_changed_biomarkers,
    get_biomarker_versions,
)
from retinome.exports.codes import get_ucum_code

FIRST_RELEASED_VERSION = 3


@pytest.mark.parametrize(
    ("name", "is_changed"),
    [
        ("vessels.whole.density", False),
        ("capillaries.whole.width_px", False),
        ("artery.whole.width_um", True),
        ("vein.zone_b.crve_hubbard_um", True),
        ("vessels.whole.fractal_dimension", True),
        ("vessels.whole.width_all_px", True),
        ("artery.zone_b.trunk_count", True),
    ],
)
def test_find_changed_biomarkers_compares_with_first_release(name, is_changed):
    assert find_changed_biomarkers([name], "3", DEFINITIONS_VERSION) == [name] * is_changed


def test_find_changed_biomarkers_trusts_unknown_version_only_against_itself():
    names = ["vessels.whole.density"]
    assert find_changed_biomarkers(names, "unknown", DEFINITIONS_VERSION) == names
    assert find_changed_biomarkers(names, "unknown", "unknown") == []


@pytest.mark.parametrize("version", range(FIRST_RELEASED_VERSION, int(DEFINITIONS_VERSION)))
def test_history_has_each_released_version_and_no_biomarker_version_decreases(version):
    old_versions = get_biomarker_versions(str(version))
    assert old_versions
    assert old_versions.keys() - CATALOG.keys() <= REMOVED_BIOMARKER_UNITS.keys()
    assert all(entry.version >= old_versions.get(name, 1) for name, entry in CATALOG.items())


def test_removed_biomarker_of_stored_result_keeps_its_unit():
    assert get_ucum_code("artery.whole.width_all_um") == "um"
