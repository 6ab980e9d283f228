"""The smallest change of a biomarker that two images of an unchanged eye rarely exceed.

`python -m benchmarks.detectable_change` fits the limits; docs/comparisons.md gives their data.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from math import exp
from pathlib import Path
from typing import Any, NamedTuple

from retinome.biomarkers.catalog import CATALOG
from retinome.constants import Modality

LIMITS_PATH = Path(__file__).with_suffix(".json")
_VERSION_LENGTH = 12


class RetestConditions(NamedTuple):
    """What makes two registered images agree less. Higher is worse; None counts as typical."""

    extent_loss: float | None = None
    """Minus the log of the region's fraction in the overlap; for one vessel, of its length."""
    sharpness_mismatch: float | None = None
    """The absolute log ratio of the two `quality.sharpness`."""
    blur: float | None = None
    """Minus the log of the lower `quality.sharpness`."""
    quality_loss: float | None = None
    """1 minus the lower `quality.score`."""
    resolution_mismatch: float | None = None
    """The absolute log ratio of the resolutions at which the retina was segmented."""
    centerline_mismatch: float | None = None
    """The fraction of the sparser image's centerlines that the other lacks, beyond chance."""
    thinness: float | None = None
    """For one vessel, minus the log of its width as a fraction of the field size."""


class Limit(NamedTuple):
    """A limit of `coefficient` * (mean absolute value + `offset`) ** `exponent`."""

    coefficient: float
    offset: float = 0
    exponent: float = 1

    def evaluate(self, baseline: float, follow_up: float) -> float:
        """Return the limit for two values, in their unit."""
        magnitude = (abs(baseline) + abs(follow_up)) / 2 + self.offset
        return float(self.coefficient * magnitude**self.exponent)


def compute_smallest_detectable_change(
    name: str,
    modality: Modality,
    baseline: float,
    follow_up: float,
    conditions: RetestConditions | None = None,
) -> float | None:
    """Return the limit of the absolute change of the biomarker `name`, or None if it has none.

    With `conditions`, it is for a registered pair. Without, it is for two separate analyses of the
    same field, which each have their own landmarks.
    """
    tables = _load_tables(modality)
    if conditions is not None and name in tables["registered"]:
        factor = _get_family_factor(modality, CATALOG[name].family, conditions)
        return factor * Limit(*tables["registered"][name]).evaluate(baseline, follow_up)
    if name in tables["separate"]:
        return Limit(*tables["separate"][name]).evaluate(baseline, follow_up)
    return None


def compute_detectable_width_change(
    modality: Modality, baseline: float, follow_up: float, conditions: RetestConditions
) -> float:
    """Return the limit of the absolute change of one vessel's width, in the widths' unit."""
    table = _load_tables(modality)["vessel_width"]
    factor = compute_condition_factor(table["effects"], conditions)
    return factor * Limit(*table["limit"]).evaluate(baseline, follow_up)


def compute_condition_factor(
    effects: Mapping[str, Sequence[float]], conditions: RetestConditions
) -> float:
    """Return the factor on a limit under `conditions`.

    `effects` has each condition's slope, mean, minimum and maximum; it is not extrapolated.
    """
    return exp(
        sum(
            slope * (min(max(value, minimum), maximum) - mean)
            for condition, (slope, mean, minimum, maximum) in effects.items()
            if (value := getattr(conditions, condition)) is not None
        )
    )


@cache
def get_limits_version() -> str:
    """Return a hash of the fitted limits."""
    return sha256(LIMITS_PATH.read_bytes()).hexdigest()[:_VERSION_LENGTH]


@lru_cache
def _get_family_factor(modality: Modality, family: str, conditions: RetestConditions) -> float:
    return compute_condition_factor(_load_tables(modality)["effects"][family], conditions)


@cache
def _load_tables(modality: Modality) -> Any:
    return json.loads(LIMITS_PATH.read_bytes())[modality]
