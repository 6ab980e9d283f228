"""The OCTA paper's filter: drop a tuned model's unimportant features and refit, until none is."""

from collections.abc import Callable

import numpy as np

from retinome.classifiers.models import Model
from retinome.classifiers.models.trees import TreeEnsemble
from retinome.studies.feature_selection.selector import FeatureSelection, select_lowest
from retinome.studies.splits import sample_rows
from retinome.studies.tree_shap import compute_tree_shap
from retinome.types import FloatArray

MIN_IMPORTANCE_FRACTION = 0.001
_MAX_SAMPLE_ROWS = 48


def fit_with_importance_filter(
    x: FloatArray, selection: FeatureSelection, fit_model: Callable[[FloatArray], Model]
) -> tuple[FeatureSelection, Model]:
    """Return the subset of `selection` that survives the filter, and the model fitted to it.

    `x` (rows, all features) is raw, and `fit_model` receives its selected and scaled columns.
    """
    while True:
        x_scaled = selection.transform(x)
        model = fit_model(x_scaled)
        fractions = compute_importance_fractions(model, x_scaled)
        indices = select_lowest(-fractions, fractions >= MIN_IMPORTANCE_FRACTION, None)
        if len(indices) == len(fractions):
            return selection, model
        selection = selection.select_columns(indices)


def compute_importance_fractions(model: Model, x_scaled: FloatArray) -> FloatArray:
    """Return each feature's fraction of the importance in `model`, on a sample of `x_scaled`.

    For trees that is the mean absolute SHAP value. The SHAP values of other models are too slow to
    repeat, so it is the mean change of the score when the feature is set to its median.
    """
    x = sample_rows(x_scaled, _MAX_SAMPLE_ROWS)
    if isinstance(model, TreeEnsemble):
        importance = np.abs(compute_tree_shap(model, x)).mean((0, 2))
    else:
        scores = model.predict_scores(x)
        masks = 1 - np.eye(x.shape[1])
        importance = np.array([np.abs(model.predict_scores(x * m) - scores).mean() for m in masks])
    return np.asarray(importance / (importance.sum() or 1))
