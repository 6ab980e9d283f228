"""Find features that are one measure in several units, so that a study counts it once."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from retinome.biomarkers.catalog import BIOMARKER_SPECS
from retinome.tabular.table import normalize_key
from retinome.types import FloatArray

_MIN_VALUE_FRACTION = 0.9
"""A unit other than pixels is kept if it has values in this fraction of its twins' rows."""
_MAX_ROUNDING_FRACTION = 1e-3
_UNIT_SUFFIX = re.compile(
    r"(?P<measure>.+?)[\W_]+(in[\W_]+)?"
    r"(?P<unit>px|pixels?|[uμm]m|microns?|micromet(re|er)s?|dd)\^?[23]?\W*"
)
_SUFFIXES_BY_BIOMARKER = {spec.name: spec.unit.suffix for spec in BIOMARKER_SPECS}


class _Twin(NamedTuple):
    name: str
    unit: str
    value_count: int


def find_redundant_twins(features: Mapping[str, FloatArray]) -> list[str]:
    """Return the names to drop from `features` (NaN = missing) to leave one unit per measure.

    Twins would split their SHAP values and be tested twice. The one with the most values is kept,
    a metric one in a tie, and pixels, which tie a model to one resolution, only as a last resort.
    """
    twins_by_measure = defaultdict(list)
    for name, values in features.items():
        measure, unit = _split_unit(name)
        twins_by_measure[measure].append(_Twin(name, unit, int(np.isfinite(values).sum())))
    selected_names = set(map(_select_twin, twins_by_measure.values()))
    return [name for name in features if name not in selected_names]


def find_proportional_features(features: Mapping[str, FloatArray]) -> list[str]:
    """Return the names of the `features` (NaN = missing) that are a multiple of an earlier one.

    This finds copies, and twins whose names do not show their units. No feature may be all zero.
    """
    x = np.array(list(features.values()))
    is_missing = np.isnan(x)
    x[is_missing] = 0
    x /= np.abs(x).max(axis=1, keepdims=True)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    is_parallel = x @ x.T > 1 - _MAX_ROUNDING_FRACTION**2
    return [
        name
        for index, name in enumerate(features)
        if any(
            np.array_equal(is_missing[index], is_missing[other])
            and _is_equal_after_rounding(x[index], x[other])
            for other in np.flatnonzero(is_parallel[index, :index])
        )
    ]


def _is_equal_after_rounding(values: FloatArray, other_values: FloatArray) -> bool:
    """Return True if the values differ little, relative to their size and to their spread."""
    differences = np.abs(values - other_values)
    # Tortuosities are all close to 1, so the size alone would not tell two of them apart.
    limits = _MAX_ROUNDING_FRACTION * np.minimum(np.abs(values), np.ptp(values[values != 0]) or 1)
    return bool((differences <= limits).all())


def is_same_measure(name: str, other_name: str) -> bool:
    """Return True if the two feature names differ in their unit at most."""
    return _split_unit(name)[0] == _split_unit(other_name)[0]


def _split_unit(name: str) -> tuple[tuple[str, bool], str]:
    """Return a key of the measure `name`, and its unit; "" if the name has no unit."""
    if name in _SUFFIXES_BY_BIOMARKER:
        suffix = _SUFFIXES_BY_BIOMARKER[name]
        return (name.removesuffix(suffix), bool(suffix)), suffix.rpartition("_")[2]
    if match := _UNIT_SUFFIX.fullmatch(normalize_key(name)):
        return (match["measure"], True), match["unit"]
    return (name, False), ""


def _select_twin(twins: list[_Twin]) -> str:
    min_value_count = _MIN_VALUE_FRACTION * max(twin.value_count for twin in twins)

    def rank_twin(twin: _Twin) -> tuple[bool, int, bool]:
        is_preferred = not twin.unit.startswith("p") and twin.value_count >= min_value_count
        return is_preferred, twin.value_count, twin.unit not in ("dd", "fraction")

    return max(twins, key=rank_twin).name
