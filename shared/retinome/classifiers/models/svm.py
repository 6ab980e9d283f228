"""A support vector machine with a radial basis function kernel, and its SHAP values."""

from functools import cached_property
from math import ceil
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from retinome.classifiers.models.shapley import compute_product_shapley, get_quadrature_rule
from retinome.classifiers.serialization import FloatArrayField, FrozenModel
from retinome.types import FloatArray

# Keeps each kernel factor from underflowing to zero, in float32 and in float64.
_MAX_EXPONENTS_BY_ITEM_SIZE = {4: 60, 8: 600}
_MAX_EXACT_BACKGROUND_ROWS = 32
_NODE_COUNTS = (2, 4, 8, 24)
_MAX_RELATIVE_ERROR = 0.002


class SupportVectorMachine(FrozenModel):
    """Scores are a weighted sum of RBF kernels at the support vectors, plus `offset`."""

    kind: Literal["rbf"]
    gamma: float
    support: FloatArrayField
    """The support vectors, shape (vectors, features)."""
    weights: FloatArrayField
    """The dual coefficients, shape (vectors, scores)."""
    offset: FloatArrayField
    background: FloatArrayField
    """The SHAP background data, shape (rows, features)."""

    @cached_property
    def base_value(self) -> FloatArray:
        """The mean score of the background rows, shape (scores,)."""
        return np.asarray(self.predict_scores(self.background).mean(0))

    def predict_scores(self, x: FloatArray) -> FloatArray:
        """Return the scores, shape (rows, scores), of `x`, shape (rows, features)."""
        squared_distances = (
            (x**2).sum(1)[:, None] + (self.support**2).sum(1) - 2 * x @ self.support.T
        )
        return np.asarray(np.exp(-self.gamma * squared_distances) @ self.weights + self.offset)

    def compute_shap_values(self, row: FloatArray) -> FloatArray:
        """Return the SHAP values, shape (features, scores), of `row`, shape (features,).

        They are exact for a small background. For a larger one the quadrature stops at an error of
        about _MAX_RELATIVE_ERROR; the sum is still exact.
        """
        if len(self.background) <= _MAX_EXACT_BACKGROUND_ROWS:
            return self._compute_exact_shap_values(row)
        expected_sum = self.predict_scores(row[None])[0] - self.base_value
        exact_node_count = ceil(len(row) / 2)
        for node_count in (*(n for n in _NODE_COUNTS if n < exact_node_count), exact_node_count):
            values = self._integrate_shap_values(row, node_count)
            residual, magnitude = expected_sum - values.sum(0), np.abs(values).sum(0)
            if (np.abs(residual) <= _MAX_RELATIVE_ERROR * magnitude).all():
                break
        return np.asarray(values + residual * np.abs(values) / np.where(magnitude, magnitude, 1))

    def _compute_exact_shap_values(self, row: FloatArray) -> FloatArray:
        row_factors = self._compute_kernel_factors(row, self.support)
        kernel_shap_values = [
            compute_product_shapley(row_factors, self._compute_kernel_factors(other, self.support))
            for other in self.background
        ]
        return np.asarray(np.mean(kernel_shap_values, axis=0).T @ self.weights)

    def _integrate_shap_values(self, row: FloatArray, node_count: int) -> FloatArray:
        """Evaluate the integral of `compute_product_shapley` with `node_count` nodes.

        Arrays are float32 of shape (features, vectors), and the sum over vectors is one matrix
        product, which together is several times faster.
        """
        support = np.ascontiguousarray(self.support.T, np.float32)
        weights = self.weights.astype(np.float32)
        present = self._compute_kernel_factors(row.astype(np.float32)[:, None], support)
        total = np.zeros((len(row), weights.shape[1]))
        for other in self.background.astype(np.float32):
            absent = self._compute_kernel_factors(other[:, None], support)
            difference = present - absent
            for t, node_weight in get_quadrature_rule(node_count):
                factors = absent + t * difference
                weighted_products = factors.prod(0)[:, None] * weights
                total += node_weight * ((difference / factors) @ weighted_products)
        return total / len(self.background)

    def _compute_kernel_factors(self, row: NDArray[Any], support: NDArray[Any]) -> NDArray[Any]:
        """Return a factor per element of `support`; the kernel is their product over features."""
        max_exponent = _MAX_EXPONENTS_BY_ITEM_SIZE[support.itemsize]
        return np.asarray(np.exp(-np.minimum(self.gamma * (row - support) ** 2, max_exponent)))
