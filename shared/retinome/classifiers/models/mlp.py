"""A multilayer perceptron with optional feature embeddings, and its sampled SHAP values."""

from functools import cached_property
from math import ceil
from typing import Literal

import numpy as np

from retinome.classifiers.serialization import FloatArrayField, FrozenModel
from retinome.types import FloatArray

_MIN_PERMUTATION_COUNT = 64
_MAX_PERMUTATIONS_PER_BACKGROUND_ROW = 4


class LinearLayer(FrozenModel):
    """The parameters of an affine map."""

    weight: FloatArrayField
    """Shape (inputs, outputs)."""
    bias: FloatArrayField


class MultilayerPerceptron(FrozenModel):
    """Linear layers with a ReLU between each pair."""

    kind: Literal["network"]
    embedding: LinearLayer | None
    """Maps feature j to the vector relu(x_j * weight[j] + bias[j])."""
    layers: list[LinearLayer]
    background: FloatArrayField
    """The SHAP background data, shape (rows, features)."""

    @cached_property
    def base_value(self) -> FloatArray:
        """The mean score of the background rows, shape (scores,)."""
        return np.asarray(self.predict_scores(self.background).mean(0))

    def predict_scores(self, x: FloatArray) -> FloatArray:
        """Return the scores, shape (rows, scores), of `x`, shape (rows, features)."""
        inputs = self._embed_features(x).reshape(len(x), -1)
        return self._apply_remaining_layers(inputs @ self.layers[0].weight)

    def compute_shap_values(self, row: FloatArray) -> FloatArray:
        """Return the SHAP values, shape (features, scores), of `row`, shape (features,).

        They are estimated from seeded feature permutations and their reverses; the sum is exact.
        """
        rng = np.random.default_rng(0)
        row_terms = self._compute_first_layer_terms(row)
        permutations_per_row = min(
            ceil(_MIN_PERMUTATION_COUNT / len(self.background)),
            _MAX_PERMUTATIONS_PER_BACKGROUND_ROW,
        )
        estimates = []
        for background_terms in map(self._compute_first_layer_terms, self.background):
            differences = row_terms - background_terms
            for _ in range(permutations_per_row):
                permutation = rng.permutation(len(row))
                for order in (permutation, permutation[::-1]):
                    increments = np.vstack([background_terms.sum(0), differences[order]])
                    scores = self._apply_remaining_layers(increments.cumsum(0))
                    estimates.append(np.diff(scores, axis=0)[np.argsort(order)])
        return np.asarray(np.mean(estimates, axis=0))

    def _embed_features(self, x: FloatArray) -> FloatArray:
        if self.embedding is None:
            return x[..., None]
        return np.maximum(x[..., None] * self.embedding.weight + self.embedding.bias, 0)

    def _compute_first_layer_terms(self, row: FloatArray) -> FloatArray:
        """Return each feature's additive term in the first layer, shape (features, units)."""
        embeddings = self._embed_features(row)
        weight = self.layers[0].weight.reshape(*embeddings.shape, -1)
        return np.asarray(np.einsum("fe,feu->fu", embeddings, weight))

    def _apply_remaining_layers(self, weighted_sums: FloatArray) -> FloatArray:
        """Return the scores, given the first layer's `weighted_sums` without its bias."""
        outputs = weighted_sums + self.layers[0].bias
        for layer in self.layers[1:]:
            outputs = np.maximum(outputs, 0) @ layer.weight + layer.bias
        return outputs
