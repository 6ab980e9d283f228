"""A linear model, and its exact SHAP values."""

from typing import Literal

import numpy as np

from retinome.classifiers.serialization import FloatArrayField, FrozenModel
from retinome.types import FloatArray


class LinearModel(FrozenModel):
    """Scores are `base_value + (x - mean) @ weights`."""

    kind: Literal["linear"]
    mean: FloatArrayField
    """The mean of each feature in the training rows."""
    weights: FloatArrayField
    """Shape (features, scores)."""
    base_value: FloatArrayField

    def predict_scores(self, x: FloatArray) -> FloatArray:
        """Return the scores, shape (rows, scores), of `x`, shape (rows, features)."""
        return np.asarray(self.base_value + (x - self.mean) @ self.weights)

    def compute_shap_values(self, row: FloatArray) -> FloatArray:
        """Return the SHAP values, shape (features, scores), of `row`, shape (features,)."""
        return (row - self.mean)[:, None] * self.weights
