"""Screen for confounders: covariates, other than the features, that predict the label."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.stats import rankdata

from retinome.studies.cohort.classes import MIN_SUBJECTS_PER_CLASS
from retinome.studies.cohort.loader import Cohort, Covariate
from retinome.studies.regression_schemas import RegressionConfounder
from retinome.studies.schemas import Confounder, Level
from retinome.studies.statistics.metrics import compute_auroc, compute_performance, exceeds_chance
from retinome.studies.statistics.regression_metrics import compute_regression_performance
from retinome.tabular.table import normalize_key
from retinome.types import BoolArray, FloatArray, IntArray

MISSING_COUNT_COVARIATE = "missing biomarkers"
"""The name of the covariate that counts the missing features of each row."""
_MIN_FLAGGED_AUROC = 0.6
_MIN_FLAGGED_R2 = 0.03  # The effect size of an AUROC of 0.6.
_QUANTILE_BIN_COUNT = 4
_MAX_OUTCOME_BIN_COUNT = 10
_SUBJECTS_PER_OUTCOME_BIN = 15
_MAX_LEVEL_COUNT = 8
_SHRINKAGE_ROWS = 2
"""Pseudo-rows added to every level, which shrink a rare level toward the overall class rates."""
_EMPTY_LEVEL = "(empty)"
_RELATIVE_TOLERANCES = {
    re.compile(r"width|height|um_per_px|field\..*\.coverage"): 0.02,
    re.compile(r"quality_score|sharpness"): 0.05,
}
"""The largest negligible difference in a column of Retinome's results, relative to its median."""
_COMPARED_QUANTILES = np.linspace(0.01, 0.99, 50)
# If this fraction of a class is separated from the other, the AUROC reaches _MIN_FLAGGED_AUROC.
_MIN_DIFFERING_FRACTION = 0.2


def screen_confounders(
    cohort: Cohort, test_masks: Sequence[BoolArray], probabilities: FloatArray
) -> list[Confounder]:
    """Return how well each covariate of `cohort` alone predicts the label, the best first.

    `test_masks` are the outer folds, and `probabilities` (rows, classes) are the classifier's
    out-of-fold predictions, which are evaluated within each level of a flagged covariate.
    """
    dataset = cohort.data
    confounders = []
    for name, covariate, row_levels in _iterate_covariates(cohort, _QUANTILE_BIN_COUNT):
        level_indices = np.unique(row_levels, return_inverse=True)[1]
        scores = _compute_out_of_fold_scores(level_indices, dataset.y, test_masks)
        auroc, interval = compute_auroc(scores, dataset.y, dataset.subjects)
        is_predictive = bool(auroc >= _MIN_FLAGGED_AUROC and exceeds_chance(interval))
        is_negligible = is_predictive and _has_negligible_differences(cohort, name, covariate)
        is_flagged = is_predictive and not is_negligible
        levels = [
            _describe_level(cohort, level, np.equal(row_levels, level), probabilities)
            for level in (_list_frequent_levels(covariate, row_levels) if is_flagged else [])
        ]
        confounders.append(
            Confounder(
                name=name,
                auroc=auroc,
                auroc_interval=interval,
                flagged=is_flagged,
                negligible=is_negligible,
                levels=levels,
            )
        )
    return sorted(confounders, key=lambda confounder: -confounder.auroc)


def screen_outcome_confounders(
    cohort: Cohort, test_masks: Sequence[BoolArray]
) -> list[RegressionConfounder]:
    """Return how well each covariate alone predicts the outcome in `test_masks`, the best first."""
    values, subjects = cohort.data.y, cohort.data.subjects
    bin_count = len(np.unique(subjects)) // _SUBJECTS_PER_OUTCOME_BIN
    bin_count = min(max(bin_count, _QUANTILE_BIN_COUNT), _MAX_OUTCOME_BIN_COUNT)
    confounders = []
    for name, covariate, row_levels in _iterate_covariates(cohort, bin_count):
        level_indices = np.unique(row_levels, return_inverse=True)[1]
        estimates = _compute_out_of_fold_means(level_indices, values, test_masks)
        performance = compute_regression_performance(estimates, values, subjects)
        # The interval of R² also counts errors of scale, and would miss a clear association.
        scores, is_high = np.column_stack([-estimates, estimates]), values > values.mean()
        _, auroc_interval = compute_auroc(scores, is_high.astype(int), subjects)
        is_predictive = performance.r2 >= _MIN_FLAGGED_R2 and bool(exceeds_chance(auroc_interval))
        is_negligible = is_predictive and _has_negligible_differences(cohort, name, covariate)
        confounders.append(
            RegressionConfounder(
                name=name,
                r2=performance.r2,
                r2_interval=performance.intervals["r2"],
                flagged=is_predictive and not is_negligible,
                negligible=is_negligible,
            )
        )
    return sorted(confounders, key=lambda confounder: -confounder.r2)


def _iterate_covariates(
    cohort: Cohort, bin_count: int
) -> Iterator[tuple[str, Covariate, list[str]]]:
    """Yield the name, values and row levels of each covariate but constants and row identifiers."""
    missing_counts = np.isnan(cohort.data.x).sum(1).astype(float)
    for name, covariate in {**cohort.covariates, MISSING_COUNT_COVARIATE: missing_counts}.items():
        row_levels = _discretize_covariate(covariate, bin_count)
        if 1 < len(set(row_levels)) < len(row_levels):
            yield name, covariate, row_levels


def _compute_out_of_fold_means(
    level_indices: IntArray, values: FloatArray, test_masks: Sequence[BoolArray]
) -> FloatArray:
    """Return the shrunken mean of `values` in each row's level, from the training folds."""
    estimates, level_count = np.zeros(len(values)), level_indices.max() + 1
    for test_mask in test_masks:
        levels, mean = level_indices[~test_mask], values[~test_mask].mean()
        sums = np.bincount(levels, values[~test_mask] - mean, level_count)
        effects = sums / (np.bincount(levels, minlength=level_count) + _SHRINKAGE_ROWS)
        estimates[test_mask] = mean + effects[level_indices[test_mask]]
    return estimates


def _has_negligible_differences(cohort: Cohort, name: str, covariate: Covariate) -> bool:
    """Return True if the classes agree in the column `name` within its tolerance.

    Quantiles are compared, so that a few outliers do not count. Other columns have no tolerance:
    the years 2019 and 2020 are close, but can be different batches.
    """
    key = normalize_key(name)
    tolerances = [value for regex, value in _RELATIVE_TOLERANCES.items() if regex.fullmatch(key)]
    if not tolerances or cohort.provenance is None or isinstance(covariate, list):
        return False
    values = np.nan_to_num(covariate, nan=-1)  # A missing value differs from every measured one.
    strata = cohort.data.strata
    class_quantiles = [
        np.quantile(values[strata == stratum], _COMPARED_QUANTILES, method="nearest")
        for stratum in np.unique(strata)
    ]
    differs = np.ptp(class_quantiles, axis=0) > tolerances[0] * np.nanmedian(covariate)
    return bool(differs.mean() < _MIN_DIFFERING_FRACTION)


def _discretize_covariate(covariate: Covariate, bin_count: int) -> list[str]:
    """Return the level of each row: its value, or its quantile bin if there are many numbers."""
    if isinstance(covariate, list):
        return [value or _EMPTY_LEVEL for value in covariate]
    present_values = covariate[~np.isnan(covariate)]
    if len(np.unique(present_values)) <= _MAX_LEVEL_COUNT:
        return [_EMPTY_LEVEL if np.isnan(value) else f"{value:g}" for value in covariate]
    quantiles = np.arange(1, bin_count) / bin_count
    inner_edges = np.unique(np.quantile(present_values, quantiles))
    edges = [present_values.min(), *inner_edges, present_values.max()]
    bin_names = [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]
    return [
        _EMPTY_LEVEL if np.isnan(value) else bin_names[np.searchsorted(inner_edges, value)]
        for value in covariate
    ]


def _list_frequent_levels(covariate: Covariate, row_levels: Sequence[str]) -> list[str]:
    """Return the _MAX_LEVEL_COUNT most frequent of `row_levels`, sorted by `covariate`."""
    frequent_levels = dict(Counter(row_levels).most_common(_MAX_LEVEL_COUNT))
    sorted_levels = dict.fromkeys(row_levels[row_index] for row_index in np.argsort(covariate))
    return [level for level in sorted_levels if level in frequent_levels]


def _compute_out_of_fold_scores(
    level_indices: IntArray, labels: IntArray, test_masks: Sequence[BoolArray]
) -> FloatArray:
    """Return scores (rows, classes) by target encoding of `level_indices` on the training folds.

    A row's score is the rank of its level by the excess frequency of the class in that level.
    """
    class_count = labels.max() + 1
    scores = np.zeros((len(labels), class_count))
    for test_mask in test_masks:
        counts = np.zeros((level_indices.max() + 1, class_count))
        np.add.at(counts, (level_indices[~test_mask], labels[~test_mask]), 1)
        level_sizes = counts.sum(1, keepdims=True)
        excess_counts = counts - level_sizes * counts.sum(0) / counts.sum()
        # Rates differ slightly between folds, which would break ties within a level. Ranks do not.
        level_ranks = rankdata(excess_counts / (level_sizes + _SHRINKAGE_ROWS), axis=0)
        scores[test_mask] = level_ranks[level_indices[test_mask]]
    return scores


def _describe_level(
    cohort: Cohort, level: str, row_mask: BoolArray, probabilities: FloatArray
) -> Level:
    """Return the class counts and the classifier's performance in the rows of `row_mask`."""
    subset = cohort.data.select_rows(row_mask)
    class_masks = {name: subset.y == label for label, name in enumerate(cohort.classes.names)}
    min_subject_count = min(len(set(subset.subjects[mask])) for mask in class_masks.values())
    performance = None
    if min_subject_count >= MIN_SUBJECTS_PER_CLASS:
        performance = compute_performance(probabilities[row_mask], subset.y, subset.subjects)
    row_counts = {name: int(mask.sum()) for name, mask in class_masks.items()}
    return Level(value=level, rows=row_counts, classifier=performance)
