"""The random forest and extra trees learners.

A score is the mean predicted probability of a class minus that of the control class, or the mean
prediction of a continuous outcome.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from retinome.classifiers.models.trees import Tree, TreeEnsemble
from retinome.studies.dataset import Targets, is_continuous
from retinome.studies.learners import Hyperparameters
from retinome.studies.learners.tree_export import subtract_control_score
from retinome.types import FloatArray

_TREE_COUNT = 100
_MAX_DEPTH = 12
_MAX_LEAF_ROWS_FRACTION = 1 / 8
"""Caps `leaf_rows` at this fraction of the rows, so that a tiny cohort can still be split."""
_REGRESSION_OPTIONS = {"max_features": 1 / 3, "max_leaf_nodes": 128}
"""No leaf of a regression tree is pure, so the limit bounds the file size and the time of SHAP."""


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> TreeEnsemble:
    """Return the portable form of `train_model(x, y, hyperparameters)`."""
    return export_model(train_model(x, y, hyperparameters))


def train_model(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> Any:
    """Return a scikit-learn forest fitted to `x` and `y`.

    Hyperparameters: `random_splits` (true for extra trees), `leaf_rows` (minimum rows per leaf).
    """
    has_random_splits = hyperparameters["random_splits"]
    forest_class = ExtraTreesClassifier if has_random_splits else RandomForestClassifier
    if is_continuous(y):
        regressor_class = ExtraTreesRegressor if has_random_splits else RandomForestRegressor
        forest_class = partial(regressor_class, **_REGRESSION_OPTIONS)
    max_leaf_rows = max(1, int(_MAX_LEAF_ROWS_FRACTION * len(y)))
    leaf_rows = min(int(hyperparameters["leaf_rows"]), max_leaf_rows)
    return forest_class(
        _TREE_COUNT, min_samples_leaf=leaf_rows, max_depth=_MAX_DEPTH, random_state=0
    ).fit(x, y)


def export_model(forest: Any) -> TreeEnsemble:
    """Return the trees of `forest`, a fitted scikit-learn forest, in the portable format."""
    trees = [
        Tree(
            left=tree.children_left,
            right=tree.children_right,
            feature=tree.feature,
            threshold=tree.threshold,
            cover=tree.weighted_n_node_samples,
            value=subtract_control_score(tree.value[:, 0]) / _TREE_COUNT,
        )
        for tree in (estimator.tree_ for estimator in forest.estimators_)
    ]
    return TreeEnsemble.from_trees(trees, np.zeros(trees[0].value.shape[1]))
