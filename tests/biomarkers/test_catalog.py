"""The biomarker catalog, its feature sets, its ICCs and the generated reference page."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.repeatability import HEADLINE_BIOMARKERS, compute_icc
from retinome.biomarkers.catalog import (
    BIOMARKER_SPECS,
    CATALOG,
    FEATURE_SETS,
    ICC_PATH,
    list_biomarker_names,
)
from scripts.write_biomarker_reference import PAGE_PATH, render_page


@pytest.mark.parametrize(
    ("set_name", "modality", "expected_count"),
    [("slo-ms", "slo", 27), ("fundus-npdr", "fundus", 19), ("octa-452", "octa", 452)],
)
def test_feature_set_has_published_feature_count(set_name, modality, expected_count):
    names = FEATURE_SETS[set_name]
    assert len(set(names)) == len(names) == expected_count
    assert set(names) <= set(list_biomarker_names(modality))
    assert not [name for name in names if name.endswith("_px")]


def test_catalog_entries_are_unique_and_complete():
    assert len(CATALOG) == len(BIOMARKER_SPECS)
    for name, entry in CATALOG.items():
        assert re.fullmatch(r"[a-z_]+\.[a-z_]+\.[a-z0-9_]+", name)
        assert all([entry.unit, entry.definition, entry.source, entry.version, entry.modalities])


def test_icc_file_names_only_catalog_entries_and_covers_headline_biomarkers():
    for modality, iccs in json.loads(ICC_PATH.read_bytes())["icc"].items():
        assert set(iccs) <= set(list_biomarker_names(modality))
    for modality, names in HEADLINE_BIOMARKERS.items():
        assert all(modality in CATALOG[name].icc_by_modality for name in names)


def test_compute_icc_measures_absolute_agreement():
    values = np.arange(1.0, 6.0)
    assert compute_icc(values, values) == 1
    assert compute_icc(values, values + 1) == pytest.approx(5 / 6)


def test_reference_page_matches_catalog():
    # Compared outside the assertion, because pytest's diff of the page is very slow.
    is_current = PAGE_PATH.read_text(encoding="utf-8") == render_page()
    assert is_current, f"{PAGE_PATH} is stale: run python -m scripts.write_biomarker_reference"


def test_catalog_import_does_not_load_numba():
    code = "import sys, retinome.biomarkers.catalog; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
