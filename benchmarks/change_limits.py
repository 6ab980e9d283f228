"""Fit limits to the differences between two images of unchanged eyes.

A difference is modeled as the biomarker's own scale, times a power of its magnitude, times a
log-linear function of the retest conditions that its family shares.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from retinome.biomarkers.catalog import BIOMARKER_SPECS, CATALOG
from retinome.biomarkers.detectable_change import Limit, RetestConditions, compute_condition_factor

# Above the usual 0.95, because a comparison tests hundreds of correlated biomarkers.
_BIOMARKER_QUANTILE = 0.975
_MIN_OWN_QUANTILE = 0.95
_MIN_SAMPLE_COUNT = 10
_EXPONENTS = (0, 0.5, 1)
_MIN_OFFSET_FRACTION = 0.01
_DIMENSIONLESS_UNITS = ("ratio", "dimensionless", "degree")
# Sampling error falls with the root of the measured area or length. The data move each slope from
# this prior only as far as they vary in that condition.
_PRIOR_SLOPES = np.array(RetestConditions(0.5, 0, 0, 0, 0, 0, 0))
_PRIOR_WEIGHTS = np.array(RetestConditions(0.05, *[0.002] * 6))
# The overlap of simulated pairs hardly varies, so this condition is extrapolated.
_MAX_EXTENT_LOSS = 2.3

Effects = dict[str, tuple[float, ...]]
"""The slope, the mean, the minimum and the maximum of each condition."""


class Sample(NamedTuple):
    """One value in two images of an unchanged eye."""

    baseline: float
    follow_up: float
    conditions: RetestConditions = RetestConditions()


def fit_limits(
    samples_by_name: Mapping[str, Sequence[Sample]], names: Iterable[str]
) -> tuple[dict[str, Limit], dict[str, Effects]]:
    """Return a limit for each of the biomarkers `names` that can have one, and effects by family.

    A biomarker with too few samples gets the limit of its measure in another region or structure.
    """
    shapes_by_family: dict[str, dict[str, Limit]] = defaultdict(dict)
    for name, samples in samples_by_name.items():
        if len(samples) >= _MIN_SAMPLE_COUNT:
            shapes_by_family[CATALOG[name].family][name] = _select_shape(name, samples)
    limits, effects_by_family = {}, {}
    for family, shapes in shapes_by_family.items():
        family_limits, effects_by_family[family] = fit_family(
            samples_by_name, shapes, _BIOMARKER_QUANTILE
        )
        limits |= family_limits
    measures = {
        spec.name: (spec.measure.family, spec.name.split(".")[2]) for spec in BIOMARKER_SPECS
    }
    limits_by_measure = defaultdict(list)
    for name, limit in limits.items():
        magnitude = np.mean([abs(sample.baseline) for sample in samples_by_name[name]])
        limits_by_measure[measures[name]].append((limit.evaluate(magnitude, magnitude), limit))
    return {
        name: limits.get(name) or max(limits_by_measure[measures[name]])[1]
        for name in names
        if measures[name] in limits_by_measure
    }, effects_by_family


def fit_family(
    samples_by_name: Mapping[str, Sequence[Sample]], shapes: Mapping[str, Limit], quantile: float
) -> tuple[dict[str, Limit], Effects]:
    """Return `shapes` with their coefficients, and their shared effects.

    A coefficient is the mean deviation times the family's `quantile` of deviations over their
    means, which is steadier than its own quantile; but at least its own 95th percentile.
    """
    groups = [samples_by_name[name] for name in shapes]
    deviations = list(map(_compute_deviations, groups, shapes.values(), strict=True))
    effects = _fit_effects(groups, deviations)
    for samples, values in zip(groups, deviations, strict=True):
        values /= [compute_condition_factor(effects, sample.conditions) for sample in samples]
    ratios = [values / values.mean() for values in deviations if values.any()]
    multiplier = np.quantile(np.concatenate(ratios), quantile) if ratios else 0
    limits = {}
    for (name, shape), values in zip(shapes.items(), deviations, strict=True):
        coefficient = max(multiplier * values.mean(), np.quantile(values, _MIN_OWN_QUANTILE))
        if coefficient > 0:
            limits[name] = shape._replace(coefficient=float(coefficient))
    return limits, effects


def _select_shape(name: str, samples: Sequence[Sample]) -> Limit:
    """Return the offset and the exponent that make the differences most nearly constant.

    A quantity with a dimension has a relative limit, which then holds at any resolution.
    """
    unit = CATALOG[name].unit
    magnitudes = np.abs([sample[:2] for sample in samples]).mean(axis=1)
    if unit == "count":
        return Limit(1, offset=1, exponent=0.5)
    offset = float(magnitudes.mean()) if not magnitudes.all() else 0
    is_relative = not magnitudes.any() or (unit not in _DIMENSIONLESS_UNITS and not offset)
    if CATALOG[name].family == "density" and not offset:
        # A density can be 0 even if no sample is, and its limit must then stay positive.
        offset = _MIN_OFFSET_FRACTION * float(magnitudes.min())
    if is_relative:
        return Limit(1, offset)
    if unit in ("px", "px²"):  # An offset from the data would hold only at their resolution.
        return Limit(1, offset=1)

    def compute_loss(shape: Limit) -> float:
        """Return the negative log-likelihood of Laplace-distributed differences."""
        log_scales = shape.exponent * np.log(magnitudes + offset)
        return np.log(_compute_deviations(samples, shape).mean() + 1e-12) + log_scales.mean()

    return min((Limit(1, offset, exponent) for exponent in _EXPONENTS), key=compute_loss)


def _compute_deviations(samples: Sequence[Sample], shape: Limit) -> np.ndarray:
    return np.array(
        [abs(second - first) / (shape.evaluate(first, second) or 1) for first, second, _ in samples]
    )


def _fit_effects(groups: Sequence[Sequence[Sample]], deviations: Sequence[np.ndarray]) -> Effects:
    """Return the effects by maximum likelihood. No worse condition may lower a limit."""
    conditions = np.array([sample.conditions for group in groups for sample in group], float)
    is_known = np.isfinite(conditions).any(axis=0)
    if not is_known.any():
        return {}
    means = np.nanmean(conditions[:, is_known], axis=0)
    features = np.nan_to_num(conditions[:, is_known] - means)
    compute_likelihood = _make_likelihood(features, deviations)
    prior, weights = _PRIOR_SLOPES[is_known], _PRIOR_WEIGHTS[is_known]
    slopes = minimize(
        lambda slopes: weights @ (slopes - prior) ** 2 - compute_likelihood(slopes),
        prior,
        bounds=[(0, None)] * len(prior),
    ).x
    minima, maxima = np.nanquantile(conditions[:, is_known], [0, 1], axis=0)
    maxima[0] = max(maxima[0], _MAX_EXTENT_LOSS)
    rows = np.column_stack([slopes, means, minima, maxima]).tolist()
    return dict(zip(compress(RetestConditions._fields, is_known), map(tuple, rows), strict=True))


def _make_likelihood(
    features: np.ndarray, deviations: Sequence[np.ndarray]
) -> Callable[[np.ndarray], float]:
    """Return the mean Laplace profile log-likelihood of the slopes on the centered `features`."""
    counts = np.array(list(map(len, deviations)))
    group_indices, values = np.repeat(np.arange(len(counts)), counts), np.concatenate(deviations)
    is_varying = np.bincount(group_indices, values) > 0

    def compute_likelihood(slopes: np.ndarray) -> float:
        log_factors = features @ slopes
        scales = np.bincount(group_indices, values * np.exp(-log_factors)) / counts
        loss = counts[is_varying] @ np.log(scales[is_varying])
        loss += log_factors[is_varying[group_indices]].sum()
        return -loss / counts.sum()

    return compute_likelihood
