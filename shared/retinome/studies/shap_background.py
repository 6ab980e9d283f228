"""Bound the cost of SHAP values, which is proportional to a model's background rows."""

import numpy as np

from retinome.classifiers.models import Model
from retinome.classifiers.models.additive import AdditiveModel
from retinome.classifiers.models.linear import LinearModel
from retinome.classifiers.models.trees import TreeEnsemble
from retinome.types import FloatArray

_SQUARE_WEIGHT = 0.5
_SCORE_WEIGHT = 3


def limit_background(model: Model, max_rows: int) -> Model:
    """Return `model` with at most `max_rows` background rows.

    They are selected to match the mean and variance of each feature, and the mean score, which
    gives a smaller SHAP error than a random sample.
    """
    if isinstance(model, TreeEnsemble | AdditiveModel | LinearModel):
        return model
    if len(model.background) <= max_rows:
        return model
    x = model.background
    moments = np.hstack([x, _SQUARE_WEIGHT * x**2, _SCORE_WEIGHT * model.predict_scores(x)])
    # `model_copy` would also copy the cached `base_value`.
    fields = {name: getattr(model, name) for name in type(model).model_fields}
    return model.model_validate(fields | {"background": x[_select_by_herding(moments, max_rows)]})


def _select_by_herding(vectors: FloatArray, count: int) -> list[int]:
    """Return `count` distinct row indices, selected greedily so that their mean is that of all."""
    centered = vectors - vectors.mean(0)
    squared_norms = (centered**2).sum(1)
    selected_sum = np.zeros(centered.shape[1])
    indices = []
    for _ in range(count):
        index = int(np.argmin(squared_norms + 2 * centered @ selected_sum))
        indices.append(index)
        selected_sum += centered[index]
        squared_norms[index] = np.inf
    return indices
