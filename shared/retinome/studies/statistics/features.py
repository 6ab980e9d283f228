"""Univariate statistics of each feature: summaries, tests, odds ratios and correlations."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from statsmodels.discrete.discrete_model import Logit

from retinome.studies.dataset import Dataset
from retinome.studies.recipes import NormalityTest
from retinome.studies.regression_schemas import Correlation
from retinome.studies.schemas import (
    AgainstControl,
    FeatureStatistics,
    PairComparison,
    Significance,
    Summary,
)
from retinome.studies.statistics.hypothesis_tests import (
    SIGNIFICANCE_LEVEL,
    GroupComparison,
    compare_groups,
    compute_subject_means,
    correlate_features,
)
from retinome.types import FloatArray

_MAX_NEWTON_ITERATIONS = 50
_MAX_LOG_ODDS_RATIO = 50


class OddsRatio(NamedTuple):
    """An odds ratio per standard deviation, and the bounds of its 95% Wald interval."""

    estimate: float
    low: float
    high: float


def describe_features(
    dataset: Dataset,
    feature_names: Sequence[str],
    class_names: Sequence[str],
    normality_test: NormalityTest,
) -> list[FeatureStatistics]:
    """Return the statistics of each feature's subject means in `dataset`, by ascending p-value.

    The p-values against the control class are corrected over all features and classes together,
    and those of `pairs` over all features and pairs.
    """
    groups = compute_subject_means(dataset)
    [overall_tests] = _correct_p_values([compare_groups(groups, normality_test)])
    pairs = list(combinations(range(len(groups)), 2))  # Those with the control class come first.
    comparisons = [compare_groups([groups[i] for i in pair], normality_test) for pair in pairs]
    control_tests = _correct_p_values(comparisons[: len(groups) - 1])
    pair_tests = _correct_p_values(comparisons)
    statistics = []
    for index, feature_name in enumerate(feature_names):
        samples = [group[~np.isnan(group[:, index]), index] for group in groups]
        against_control, pair_comparisons = {}, []
        for pair_index, (reference, case) in enumerate(pairs):
            odds_ratio = compute_odds_ratio(samples[reference], samples[case])
            effect: dict[str, Any] = {
                "odds_ratio": odds_ratio.estimate if odds_ratio else None,
                "odds_ratio_interval": (odds_ratio.low, odds_ratio.high) if odds_ratio else None,
            }
            if reference == 0:
                test = control_tests[pair_index][index]
                against_control[class_names[case]] = AgainstControl(**dict(test), **effect)
            pair_comparisons.append(
                PairComparison(
                    **dict(pair_tests[pair_index][index]),
                    **effect,
                    reference=class_names[reference],
                    case=class_names[case],
                )
            )
        statistics.append(
            FeatureStatistics(
                feature=feature_name,
                classes=dict(zip(class_names, map(summarize_values, samples), strict=True)),
                overall=overall_tests[index],
                against_control=against_control,
                pairs=pair_comparisons if len(pairs) > 1 else [],
            )
        )
    return sorted(statistics, key=lambda entry: entry.overall.p)


def describe_correlations(dataset: Dataset, feature_names: Sequence[str]) -> list[Correlation]:
    """Return each feature's correlation with the outcome of `dataset`, by ascending p-value."""
    coefficients, p_values, subject_counts = correlate_features(dataset)
    [tests] = _correct_p_values([GroupComparison(["Spearman"] * len(p_values), p_values)])
    correlations = [
        Correlation(
            **dict(tests[index]),
            feature=name,
            subjects=subject_counts[index],
            spearman=None if np.isnan(coefficients[index]) else coefficients[index],
        )
        for index, name in enumerate(feature_names)
    ]
    return sorted(correlations, key=lambda entry: entry.p)


def summarize_values(values: FloatArray) -> Summary:
    """Return the mean, sample standard deviation and median of `values`, one per subject."""
    subject_count = len(values)
    return Summary(
        subjects=subject_count,
        mean=values.mean() if subject_count else None,
        deviation=values.std(ddof=1) if subject_count > 1 else None,
        median=float(np.median(values)) if subject_count else None,
    )


def compute_odds_ratio(controls: FloatArray, cases: FloatArray) -> OddsRatio | None:
    """Return the odds ratio from a logistic regression on the values of `controls` and `cases`.

    Return None if a group is empty, the groups do not overlap, or the fit does not converge.
    """
    if not (len(cases) and len(controls)):
        return None
    if cases.min() >= controls.max() or controls.min() >= cases.max():
        return None
    values = np.concatenate([controls, cases])
    design_matrix = np.column_stack([np.ones(len(values)), stats.zscore(values, ddof=1)])
    is_case = np.arange(len(values)) >= len(controls)
    # Nearly separated groups cause overflow and convergence warnings, or a singular Hessian.
    with warnings.catch_warnings(action="ignore"):
        try:
            result = Logit(is_case, design_matrix).fit(maxiter=_MAX_NEWTON_ITERATIONS, disp=False)
        except np.linalg.LinAlgError:
            return None
        log_ratios = np.append(result.params[1], result.conf_int(SIGNIFICANCE_LEVEL)[1])
    if not result.mle_retvals["converged"] or np.isnan(log_ratios).any():
        return None
    return OddsRatio(*np.exp(log_ratios.clip(-_MAX_LOG_ODDS_RATIO, _MAX_LOG_ODDS_RATIO)))


def _correct_p_values(comparisons: Sequence[GroupComparison]) -> list[list[Significance]]:
    """Return each comparison's tests, with Bonferroni and Benjamini-Hochberg over all of them."""
    p_values = np.array([comparison.p_values for comparison in comparisons])
    bonferroni_p_values = np.minimum(p_values * p_values.size, 1)
    fdr_p_values = np.reshape(stats.false_discovery_control(p_values.ravel()), p_values.shape)
    return [
        [
            Significance(
                test=test_name,
                p=p_values[row, column],
                p_bonferroni=bonferroni_p_values[row, column],
                p_fdr=fdr_p_values[row, column],
            )
            for column, test_name in enumerate(comparison.test_names)
        ]
        for row, comparison in enumerate(comparisons)
    ]
