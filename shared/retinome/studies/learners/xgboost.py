"""The XGBoost learner."""

import json
from typing import Any

import numpy as np
import xgboost

from retinome.classifiers.models.trees import Tree, TreeEnsemble
from retinome.studies.dataset import Targets, count_scores, is_continuous
from retinome.studies.learners import Hyperparameters
from retinome.studies.learners.tree_export import (
    BOOSTING_ROUNDS,
    MIN_COVER,
    compute_score_weights,
    subtract_control_score,
)
from retinome.types import FloatArray


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> TreeEnsemble:
    """Return the portable form of `train_model(x, y, hyperparameters)`."""
    return export_model(train_model(x, y, hyperparameters), count_scores(y) + 1)


def train_model(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> xgboost.Booster:
    """Return a booster fitted to `x` and `y`.

    Hyperparameters: `depth`, `learning_rate`, and optionally `increasing`, which constrains the
    score to be non-decreasing in every feature.
    """
    class_count = count_scores(y) + 1
    parameters: dict[str, Any] = {
        "max_depth": int(hyperparameters["depth"]),
        "eta": hyperparameters["learning_rate"],
        "subsample": 0.8,
        "colsample_bytree": 0.6,
        # The default of 1 requires at least four rows per leaf, too many for a tiny cohort.
        "min_child_weight": min(1, len(y) / 40),
        "max_bin": 64,
        "nthread": 1,
        "objective": "binary:logistic" if class_count == 2 else "multi:softprob",
    }
    if is_continuous(y):
        parameters |= {"objective": "reg:squarederror", "min_child_weight": min(5, len(y) / 10)}
    if class_count > 2:
        parameters["num_class"] = class_count
    if hyperparameters.get("increasing"):
        parameters["monotone_constraints"] = (1,) * x.shape[1]
    return xgboost.train(parameters, xgboost.DMatrix(x, y, nthread=1), BOOSTING_ROUNDS)


def export_model(booster: xgboost.Booster, class_count: int) -> TreeEnsemble:
    """Return the trees of `booster`, with `class_count - 1` scores, in the portable format."""
    model_json = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = [
        _convert_tree(tree_json, compute_score_weights(tree_index, class_count))
        for tree_index, tree_json in enumerate(model_json["trees"])
    ]
    # XGBoost releases store the intercept differently, so derive it from one prediction.
    zero_row = np.zeros((1, booster.num_features()))
    margins = booster.predict(xgboost.DMatrix(zero_row, nthread=1), output_margin=True)
    tree_scores = TreeEnsemble.from_trees(trees, np.zeros(class_count - 1)).predict_scores(zero_row)
    intercept = subtract_control_score(margins.ravel().astype(float)) - tree_scores[0]
    return TreeEnsemble.from_trees(trees, intercept)


def _convert_tree(tree_json: dict[str, Any], score_weights: FloatArray) -> Tree:
    # `split_conditions` holds the value of a leaf, or the threshold of a split. XGBoost tests
    # `x < threshold` and `Tree` tests `x <= threshold`, so take the next lower float32.
    conditions = np.array(tree_json["split_conditions"])
    return Tree(
        left=np.array(tree_json["left_children"]),
        right=np.array(tree_json["right_children"]),
        feature=np.array(tree_json["split_indices"]),
        threshold=np.nextafter(conditions.astype(np.float32), -np.inf).astype(float),
        cover=np.maximum(tree_json["sum_hessian"], MIN_COVER),
        value=conditions[:, None] * score_weights,
    )
