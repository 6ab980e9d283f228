"""Hypothesis tests of each feature: between classes, or against a continuous outcome."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from statsmodels.stats.diagnostic import lilliefors

from retinome.studies.dataset import Dataset
from retinome.studies.recipes import NormalityTest
from retinome.types import BoolArray, FloatArray, IntArray

SIGNIFICANCE_LEVEL = 0.05
_MIN_NORMALITY_SAMPLE_SIZE = 4

# Each pair is a rank test and its parametric counterpart.
_TWO_GROUP_TESTS: dict[str, Any] = {"Mann-Whitney": stats.mannwhitneyu, "t-test": stats.ttest_ind}
_MULTI_GROUP_TESTS: dict[str, Any] = {"Kruskal-Wallis": stats.kruskal, "ANOVA": stats.f_oneway}


class GroupComparison(NamedTuple):
    """The test that was applied to each feature, and its uncorrected p-value."""

    test_names: list[str]
    p_values: FloatArray


class RankCorrelations(NamedTuple):
    """Each feature's Spearman correlation (NaN if undefined), p-value and subject count."""

    coefficients: FloatArray
    p_values: FloatArray
    subject_counts: IntArray


def compute_subject_means(dataset: Dataset) -> list[FloatArray]:
    """Return each class's per-subject means (subjects, features); NaN if there is no value.

    Tests use these means because the rows of one subject in `dataset` are not independent.
    """
    subsets = (dataset.select_rows(dataset.y == label) for label in range(dataset.class_count))
    return [average_by_subject(subset.x, subset.subjects) for subset in subsets]


def average_by_subject(x: FloatArray, subjects: IntArray) -> FloatArray:
    """Return the means (subjects, columns) of `x` (rows, columns) without its NaN values."""
    unique_subjects, subject_indices = np.unique(subjects, return_inverse=True)
    sums, counts = np.zeros((2, len(unique_subjects), x.shape[1]))
    np.add.at(sums, subject_indices, np.nan_to_num(x))
    np.add.at(counts, subject_indices, ~np.isnan(x))
    return np.asarray(sums / np.where(counts, counts, np.nan))


def correlate_features(dataset: Dataset) -> RankCorrelations:
    """Correlate each feature's subject means with those of the outcome, on the rows that have it.

    This is `scipy.stats.spearmanr` for all features at once. An undefined p-value is 1.
    """
    outcomes = np.where(np.isnan(dataset.x), np.nan, dataset.y[:, None])
    means = [average_by_subject(values, dataset.subjects) for values in (dataset.x, outcomes)]
    counts = (~np.isnan(means[0])).sum(0)
    x_ranks, y_ranks = (
        np.nan_to_num(stats.rankdata(values, axis=0, nan_policy="omit") - (counts + 1) / 2)
        for values in means
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        norms = np.sqrt((x_ranks**2).sum(0) * (y_ranks**2).sum(0))
        coefficients = ((x_ranks * y_ranks).sum(0) / norms).clip(-1, 1)
        t_values = np.abs(coefficients) * np.sqrt((counts - 2) / (1 - coefficients**2))
    p_values = np.nan_to_num(2 * stats.t.sf(t_values, counts - 2), nan=1)
    return RankCorrelations(coefficients, p_values, counts)


def compare_groups(groups: Sequence[FloatArray], normality_test: NormalityTest) -> GroupComparison:
    """Test each feature for a difference between `groups`, each of shape (subjects, features).

    The test is parametric if every group passes `normality_test`, and a rank test otherwise.
    NaN values are omitted, and an undefined p-value is returned as 1.
    """
    tests = _TWO_GROUP_TESTS if len(groups) == 2 else _MULTI_GROUP_TESTS
    p_values = np.ones(groups[0].shape[1])
    # SciPy warns about constant and tiny samples, whose p-value is NaN.
    with warnings.catch_warnings(action="ignore"):
        normal_mask = np.all([_test_normality(group, normality_test) for group in groups], axis=0)
        for run_test, mask in zip(tests.values(), (~normal_mask, normal_mask), strict=True):
            if mask.any():
                samples = [group[:, mask] for group in groups]
                p_values[mask] = run_test(*samples, nan_policy="omit").pvalue
    rank_test_name, parametric_test_name = tests
    test_names = [
        parametric_test_name if is_normal else rank_test_name for is_normal in normal_mask
    ]
    return GroupComparison(test_names, np.nan_to_num(p_values, nan=1))


def _test_normality(group: FloatArray, normality_test: NormalityTest) -> BoolArray:
    """Return whether each column of `group` passes. A constant or tiny sample fails."""
    sample_sizes = (~np.isnan(group)).sum(0)
    is_testable = (sample_sizes >= _MIN_NORMALITY_SAMPLE_SIZE) & (np.nanstd(group, axis=0) > 0)
    p_values = np.zeros(group.shape[1])
    if is_testable.any():
        samples = group[:, is_testable]
        if normality_test == "shapiro_wilk":
            p_values[is_testable] = stats.shapiro(samples, axis=0, nan_policy="omit").pvalue
        elif normality_test == "lilliefors":
            p_values[is_testable] = [
                lilliefors(sample[~np.isnan(sample)])[1] for sample in samples.T
            ]
    return p_values > SIGNIFICANCE_LEVEL
