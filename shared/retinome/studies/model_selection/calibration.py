"""Platt scaling for any number of classes, and its counterpart for a continuous outcome."""

import numpy as np
from scipy.optimize import minimize

from retinome.classifiers.predictor import Calibration, to_probabilities
from retinome.types import FloatArray, IntArray

_MIN_SLOPE = 0.01  # Positive, so that calibration never reverses a model's ranking.
_MAX_SLOPE = 100
_MAX_OUTCOME_SLOPE = 3
_LOG_EPSILON = 1e-300


def fit_calibration(scores: FloatArray, labels: IntArray) -> tuple[Calibration, float]:
    """Return the calibration that minimizes the log loss, and that loss.

    `scores` are out-of-fold model scores of shape (rows, classes - 1); `labels` are class indices.
    """
    row_count, class_count = len(labels), scores.shape[1] + 1
    # Platt's label smoothing keeps the slope finite when the classes are separable.
    smoothing = (1 / (np.bincount(labels)[labels] + 2))[:, None]
    targets = np.where(np.eye(class_count)[labels], 1 - smoothing, smoothing / (class_count - 1))

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        slope, intercepts = parameters[0], parameters[1:]
        probabilities = to_probabilities(slope * scores + intercepts)
        loss = -(targets * np.log(probabilities + _LOG_EPSILON)).sum()
        residuals = (probabilities - targets)[:, 1:]
        gradient = np.append((residuals * scores).sum(), residuals.sum(0))
        return loss / row_count, gradient / row_count

    initial_parameters = np.eye(class_count)[0]  # Slope 1, intercepts 0.
    bounds = [(_MIN_SLOPE, _MAX_SLOPE), *[(None, None)] * (class_count - 1)]
    result = minimize(
        compute_loss_and_gradient, initial_parameters, jac=True, bounds=bounds, method="L-BFGS-B"
    )
    return Calibration(slope=result.x[0], intercept=result.x[1:]), result.fun


def fit_outcome_calibration(scores: FloatArray, values: FloatArray) -> tuple[Calibration, float]:
    """Return the least-squares map from `scores` to the outcome `values`, and its squared error.

    `scores` (rows, 1) are out-of-fold model scores, in standard deviations of the outcome.
    """
    centered_scores, centered_values = scores[:, 0] - scores.mean(), values - values.mean()
    slope = float(centered_scores @ centered_values / (centered_scores @ centered_scores or 1))
    slope = float(np.clip(slope, _MIN_SLOPE * values.std(), _MAX_OUTCOME_SLOPE * values.std()))
    calibration = Calibration(slope=slope, intercept=values.mean() - slope * scores.mean(0))
    return calibration, float(np.mean((centered_values - slope * centered_scores) ** 2))
