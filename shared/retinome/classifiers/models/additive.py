"""A linear model of compressed features, whose scores change smoothly with every input."""

from typing import Literal

import numpy as np

from retinome.classifiers.serialization import FloatArrayField, FrozenModel
from retinome.types import FloatArray


class AdditiveModel(FrozenModel):
    """Scores are `base_value + (asinh(gain * (x - origin)) - mean) @ weights`.

    `origin`, `gain` and `mean` have the shape (features,). The inverse hyperbolic sine is linear
    near `origin`, and logarithmic far from it.
    """

    kind: Literal["additive"]
    origin: FloatArrayField
    gain: FloatArrayField
    mean: FloatArrayField
    """The mean of each compressed feature in the training rows."""
    weights: FloatArrayField
    """Shape (features, scores)."""
    base_value: FloatArrayField

    def predict_scores(self, x: FloatArray) -> FloatArray:
        """Return the scores, shape (rows, scores), of `x`, shape (rows, features)."""
        return np.asarray(self.base_value + self._compress_features(x) @ self.weights)

    def compute_shap_values(self, row: FloatArray) -> FloatArray:
        """Return the exact SHAP values, shape (features, scores), of `row`, shape (features,)."""
        return self._compress_features(row)[:, None] * self.weights

    def _compress_features(self, x: FloatArray) -> FloatArray:
        return np.asarray(np.arcsinh(self.gain * (x - self.origin)) - self.mean)
