"""The ridge regression learner, one-vs-rest for classes."""

import numpy as np
from sklearn.linear_model import Ridge

from retinome.classifiers.models.linear import LinearModel
from retinome.studies.dataset import Targets, is_continuous
from retinome.studies.learners import Hyperparameters
from retinome.studies.learners.svm import make_one_vs_rest_signs
from retinome.studies.learners.tree_export import subtract_control_score
from retinome.types import FloatArray


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> LinearModel:
    """Return a linear model fitted to `x` and `y`. Hyperparameter: `penalty`, per row."""
    targets = (
        y[:, None] if is_continuous(y) else subtract_control_score(make_one_vs_rest_signs(y).T)
    )
    ridge = Ridge(hyperparameters["penalty"] * len(y)).fit(x, targets)
    weights = np.reshape(ridge.coef_, (-1, x.shape[1])).T
    return LinearModel(kind="linear", mean=x.mean(0), weights=weights, base_value=targets.mean(0))
