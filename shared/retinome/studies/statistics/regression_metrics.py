"""Regression metrics, with 95% confidence intervals from a bootstrap over subjects.

`estimates`, `values` and `subjects` hold each row's estimate, true outcome and subject index.
"""

import numpy as np

from retinome.studies.regression_schemas import RegressionPerformance
from retinome.studies.schemas import Gain
from retinome.studies.statistics.metrics import (
    compute_percentile_interval,
    sample_bootstrap_weights,
    summarize_gain,
)
from retinome.types import FloatArray, IntArray

_MIN_RELATIVE_VARIANCE = 1e-9
"""A resample of a few subjects can be constant, and would otherwise have no finite R²."""


def compute_regression_performance(
    estimates: FloatArray, values: FloatArray, subjects: IntArray
) -> RegressionPerformance:
    """Return the metrics of `estimates`."""
    metrics = _resample_metrics(estimates, values, subjects)
    return RegressionPerformance(
        rows=len(values),
        subjects=len(np.unique(subjects)),
        **{name: resampled[0] for name, resampled in metrics.items()},
        baseline_mae=np.abs(values - values.mean()).mean(),
        intervals={name: compute_percentile_interval(item) for name, item in metrics.items()},
    )


def compute_regression_gains(
    baseline_estimates: FloatArray, estimates: FloatArray, values: FloatArray, subjects: IntArray
) -> dict[str, Gain]:
    """Return the R² and the mean absolute error of `estimates` minus those of the baseline."""
    baseline = _resample_metrics(baseline_estimates, values, subjects)
    metrics = _resample_metrics(estimates, values, subjects)
    return {name: summarize_gain(metrics[name] - baseline[name]) for name in ("r2", "mae")}


def _resample_metrics(
    estimates: FloatArray, values: FloatArray, subjects: IntArray
) -> dict[str, FloatArray]:
    """Return each metric on all rows, then on each resample. Every call has the same resamples."""
    weights = sample_bootstrap_weights(np.zeros(len(values), int), subjects)
    weights /= weights.sum(1, keepdims=True)
    errors, centered = estimates - values, values - values.mean()
    variances = weights @ centered**2 - (weights @ centered) ** 2
    squared_errors = weights @ errors**2
    return {
        "r2": 1 - squared_errors / np.maximum(variances, _MIN_RELATIVE_VARIANCE * variances[0]),
        "mae": weights @ np.abs(errors),
        "rmse": np.sqrt(squared_errors),
    }
