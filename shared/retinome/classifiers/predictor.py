"""Map raw biomarkers to calibrated outputs: imputation, scaling, a model and calibration.

With k classes there are k - 1 outputs: the log odds of each class against the control. A regression
has one output, in the unit of its outcome.
"""

from typing import Self

import numpy as np

from retinome.classifiers.models import Model
from retinome.classifiers.serialization import FloatArrayField, FrozenModel
from retinome.probabilities import compute_softmax
from retinome.types import FloatArray, IntArray

_MAX_STANDARD_DEVIATIONS = 8


class FeatureScaler(FrozenModel):
    """Centers each feature on its median and divides it by its standard deviation.

    A missing value is imputed as the median, so a model learns little from missingness.
    """

    median: FloatArrayField
    deviation: FloatArrayField

    @classmethod
    def fit(cls, x: FloatArray) -> Self:
        """Return the scaler of `x`, shape (rows, features), with NaN for missing values."""
        x = np.where(np.isnan(x).all(0), 0, x)
        is_variable = np.nanmax(x, axis=0) > np.nanmin(x, axis=0)
        deviation = np.where(is_variable, np.nanstd(x, axis=0), 1)
        return cls(median=np.nanmedian(x, axis=0), deviation=deviation)

    def select_columns(self, indices: IntArray) -> Self:
        """Return the scaler of the features at `indices`."""
        return type(self)(median=self.median[indices], deviation=self.deviation[indices])

    def transform(self, x: FloatArray) -> FloatArray:
        """Return `x`, shape (..., features), imputed, scaled and clipped."""
        scaled = np.nan_to_num((x - self.median) / self.deviation)
        scaled = scaled.clip(-_MAX_STANDARD_DEVIATIONS, _MAX_STANDARD_DEVIATIONS)
        # Tree libraries split in float32; rounding keeps a value on the same side of a threshold.
        return np.asarray(scaled.astype(np.float32), dtype=float)


class Calibration(FrozenModel):
    """A linear map from scores to outputs, so SHAP values stay additive after calibration."""

    slope: float
    intercept: FloatArrayField

    def to_outputs(self, scores: FloatArray) -> FloatArray:
        """Return the calibrated outputs of `scores`, shape (..., scores)."""
        return self.slope * scores + self.intercept


class Predictor(FrozenModel):
    """A scaler, a model and a calibration, applied in that order."""

    scaling: FeatureScaler
    model: Model
    calibration: Calibration

    @property
    def base_value(self) -> FloatArray:
        """The expected output, shape (scores,), to which the SHAP values are added."""
        return self.calibration.to_outputs(self.model.base_value)

    def predict_outputs(self, x: FloatArray) -> FloatArray:
        """Return the outputs, shape (rows, scores), of raw `x`, shape (rows, features)."""
        return self.calibration.to_outputs(self.model.predict_scores(self.scaling.transform(x)))

    def predict_probabilities(self, x: FloatArray) -> FloatArray:
        """Return the probabilities, shape (rows, classes), of raw `x`, shape (rows, features)."""
        return to_probabilities(self.predict_outputs(x))

    def compute_shap_values(self, row: FloatArray) -> FloatArray:
        """Return the SHAP values of the outputs for the raw `row`, shape (features, scores)."""
        return self.calibration.slope * self.model.compute_shap_values(self.scaling.transform(row))


def to_probabilities(log_odds: FloatArray) -> FloatArray:
    """Convert `log_odds`, shape (rows, classes - 1), to shape (rows, classes), control first."""
    return compute_softmax(np.pad(log_odds, ((0, 0), (1, 0))))
