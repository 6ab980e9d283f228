"""Fit the percentile curve of one biomarker, and cross-validate its limits."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retinome.reference_ranges.curve import LIMIT_PERCENTILES, AgeSpans, Curve, build_terms
from retinome.reference_ranges.reference_range import Calibration
from retinome.types import BoolArray, FloatArray, IntArray

MIN_SUBJECT_COUNT = 40
"""The smallest of this many values estimates the 2.5th percentile."""
MIN_SUBJECTS_PER_SEX = 10
_FOLD_COUNT = 10
_LOCATION_TERM_COUNTS = (3, 4, 5, 6)
_SCALE_TERM_COUNT = 3
_SCALE_ITERATION_COUNT = 8
_MAX_LEVERAGE = 0.5
# The transform is like a logarithm far from its center, and linear within its width.
_CENTER_OFFSETS = (0, 0.1, 0.4, 1.5)
_RELATIVE_WIDTHS = (0.1, 1)
_LINEAR_RELATIVE_WIDTH = 1000
_PERCENTILE_STEP = 0.5
_MAX_AGE_GAP_YEARS = 10
_MIN_SUBJECTS_AT_SPAN_END = 3


class ControlRows(NamedTuple):
    """The age, the sex and the subject index of each row."""

    ages_years: FloatArray
    sexes: NDArray[np.str_]
    subjects: IntArray

    @property
    def subject_count(self) -> int:
        return len(np.unique(self.subjects))

    @property
    def weights(self) -> FloatArray:
        """The weight of each row; those of a subject sum to 1."""
        return 1 / np.bincount(self.subjects)[self.subjects]

    def select_rows(self, row_mask: BoolArray) -> ControlRows:
        """Return the rows of `row_mask`."""
        return ControlRows(self.ages_years[row_mask], self.sexes[row_mask], self.subjects[row_mask])

    def find_covered_rows(self, row_mask: BoolArray) -> BoolArray:
        """Return `row_mask` without the rows of a sex that has too few subjects in it."""
        covered_mask = np.zeros_like(row_mask)
        for sex in ("F", "M"):
            sex_mask = row_mask & (self.sexes == sex)
            if self.select_rows(sex_mask).subject_count >= MIN_SUBJECTS_PER_SEX:
                covered_mask |= sex_mask
        return covered_mask

    def compute_age_spans(self) -> AgeSpans:
        """Return the ages of each sex, without a few subjects far younger or older than others."""
        spans: AgeSpans = {}
        for sex in ("F", "M"):
            rows = self.select_rows(self.sexes == sex)
            if len(ages := np.unique(np.column_stack([rows.ages_years, rows.subjects]), axis=0)):
                spans[sex] = (
                    -math.ceil(_find_oldest_age(-ages[::-1, 0])),
                    math.ceil(_find_oldest_age(ages[:, 0])),
                )
        return spans


def fit_curve(values: FloatArray, rows: ControlRows) -> Curve:
    """Return the curve of `values`, shape (rows,), whose interquartile range must not be 0.

    The transform is chosen by likelihood, and the terms of the location and the scale by BIC.
    """
    terms, weights = build_terms(rows.ages_years, rows.sexes), rows.weights
    center, width = _select_transform(values, terms[:, : _LOCATION_TERM_COUNTS[0]], weights)
    transformed = np.arcsinh((values - center) / width)

    def compute_bic(term_count: int) -> float:
        residuals = _fit_weighted(terms[:, :term_count], transformed, weights)[1]
        deviance = weights.sum() * np.log(weights @ residuals**2)
        return float(deviance + term_count * np.log(weights.sum()))

    location_terms = terms[:, : min(_LOCATION_TERM_COUNTS, key=compute_bic)]
    location, residuals = _fit_weighted(location_terms, transformed, weights)
    # A new subject deviates more than one that was fitted: these are the leave-one-out residuals.
    inverse_gram = np.linalg.pinv((location_terms.T * weights) @ location_terms, hermitian=True)
    leverages = ((location_terms @ inverse_gram) * location_terms).sum(axis=1)
    residuals /= 1 - np.minimum(leverages, _MAX_LEVERAGE)
    log_scale = _fit_log_scale(np.abs(residuals), terms[:, :_SCALE_TERM_COUNT], weights)
    residuals /= np.exp(terms[:, : len(log_scale)] @ log_scale)
    percentiles, quantiles = _compute_quantiles(residuals, weights)
    return Curve(
        center=center,
        width=width,
        location=location.tolist(),
        log_scale=log_scale.tolist(),
        percentiles=percentiles.tolist(),
        residuals=quantiles.tolist(),
        age_spans=rows.compute_age_spans(),
    )


def cross_validate_limits(values: FloatArray, rows: ControlRows) -> Calibration:
    """Return how often `values` fall outside the limits of a curve fitted to other subjects."""
    subject_indices = np.unique(rows.subjects, return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(rows.subject_count)[subject_indices] % _FOLD_COUNT
    terms, limits = build_terms(rows.ages_years, rows.sexes), np.empty((2, len(values)))
    for fold in range(_FOLD_COUNT):
        test_mask = folds == fold
        curve = fit_curve(values[~test_mask], rows.select_rows(~test_mask))
        limits[:, test_mask] = [
            curve.compute_values(p, terms[test_mask]) for p in LIMIT_PERCENTILES
        ]
    return Calibration(
        subject_count=rows.subject_count,
        fraction_below=round(np.average(values < limits[0], weights=rows.weights), 4),
        fraction_above=round(np.average(values > limits[1], weights=rows.weights), 4),
    )


def _find_oldest_age(ages_years: FloatArray) -> float:
    """Return the largest of the ascending `ages_years` that has others close below it."""
    close_counts = np.arange(1, len(ages_years) + 1)
    close_counts -= np.searchsorted(ages_years, ages_years - _MAX_AGE_GAP_YEARS)
    supported_ages = ages_years[close_counts >= _MIN_SUBJECTS_AT_SPAN_END]
    return float(supported_ages[-1] if len(supported_ages) else ages_years[-1])


def _fit_weighted(
    terms: FloatArray, targets: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the least-squares coefficients and residuals of `targets`, (rows,) or (rows, n)."""
    weighted_terms = terms.T * weights
    coefficients = np.linalg.lstsq(weighted_terms @ terms, weighted_terms @ targets, 1e-12)[0]
    return coefficients, targets - terms @ coefficients


def _select_transform(
    values: FloatArray, terms: FloatArray, weights: FloatArray
) -> tuple[float, float]:
    """Return the center and the width under which the residuals of `values` are most normal."""
    low, lower_quartile, median, upper_quartile, high = np.percentile(values, (1, 25, 50, 75, 99))
    spread = upper_quartile - lower_quartile
    centers = [median]
    for offset in _CENTER_OFFSETS:
        centers += [low - offset * spread, high + offset * spread]
    candidates = np.array([(median, _LINEAR_RELATIVE_WIDTH), *product(centers, _RELATIVE_WIDTHS)])
    widths = candidates[:, 1] * spread
    scaled = (values[:, None] - candidates[:, 0]) / widths
    residuals = _fit_weighted(terms, np.arcsinh(scaled), weights)[1]
    deviances = weights.sum() * np.log((weights @ residuals**2) * widths**2)
    deviances += weights @ np.log1p(scaled**2)  # The Jacobian of the transform.
    deviances[1:] += np.log(weights.sum())
    index = np.argmin(deviances)
    return float(candidates[index, 0]), float(widths[index])


def _fit_log_scale(deviations: FloatArray, terms: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the coefficients of the log of the mean absolute `deviations`; one if constant."""
    constant = np.log([np.average(deviations, weights=weights)])
    coefficients = np.pad(constant, (0, terms.shape[1] - 1))
    for _ in range(_SCALE_ITERATION_COUNT):  # Fisher scoring of a gamma regression.
        relative_errors = deviations / np.exp(terms @ coefficients) - 1
        coefficients += _fit_weighted(terms, relative_errors, weights)[0]
    deviance_gain = 4 * weights @ (constant - terms @ coefficients)
    penalty = (terms.shape[1] - 1) * np.log(weights.sum())
    return coefficients if deviance_gain > penalty else constant


def _compute_quantiles(residuals: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the percentiles that the weighted `residuals` resolve, and the quantile at each."""
    order = np.argsort(residuals)
    weights = weights[order]
    # With equal weights, the k-th of n residuals is at k / (n + 1).
    positions = np.cumsum(weights) + (weights.mean() - weights) / 2
    positions *= 100 / (weights.sum() + weights.mean())
    percentiles = np.arange(_PERCENTILE_STEP, 100, _PERCENTILE_STEP)
    min_percentile = min(100 / (weights.sum() + 1), LIMIT_PERCENTILES[0] - _PERCENTILE_STEP)
    percentiles = percentiles[np.minimum(percentiles, 100 - percentiles) >= min_percentile]
    return percentiles, np.interp(percentiles, positions, residuals[order])
