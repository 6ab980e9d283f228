"""The LightGBM learner."""

from functools import partial
from typing import Any

import lightgbm
import numpy as np

from retinome.classifiers.models.trees import TreeEnsemble
from retinome.studies.dataset import Targets, count_scores, is_continuous
from retinome.studies.learners import Hyperparameters
from retinome.studies.learners.tree_export import (
    BOOSTING_ROUNDS,
    LeafNode,
    SplitNode,
    compute_score_weights,
    flatten_tree,
)
from retinome.types import FloatArray


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> TreeEnsemble:
    """Return the portable form of `train_model(x, y, hyperparameters)`."""
    return export_model(train_model(x, y, hyperparameters), count_scores(y) + 1)


def train_model(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> lightgbm.Booster:
    """Return a booster fitted to `x` and `y`. Hyperparameters: `depth`, `learning_rate`."""
    class_count = count_scores(y) + 1
    objective = "binary" if class_count == 2 else "multiclass"
    parameters = {
        "objective": "regression" if is_continuous(y) else objective,
        "num_class": 1 if class_count == 2 else class_count,
        "max_depth": int(hyperparameters["depth"]),
        "learning_rate": hyperparameters["learning_rate"],
        "feature_fraction": 0.6,
        "min_data_in_leaf": int(np.clip(len(y) // 10, 1, 20)),
        "min_data_in_bin": 1,
        "max_bin": 63,
        "num_threads": 1,
        "force_col_wise": True,
        "verbosity": -1,
    }
    return lightgbm.train(parameters, lightgbm.Dataset(x, y), BOOSTING_ROUNDS)


def export_model(booster: lightgbm.Booster, class_count: int) -> TreeEnsemble:
    """Return the trees of `booster`, with `class_count - 1` scores, in the portable format."""
    trees = []
    for tree_index, tree_json in enumerate(booster.dump_model()["tree_info"]):
        parse_node = partial(_parse_node, compute_score_weights(tree_index, class_count))
        trees.append(flatten_tree(tree_json["tree_structure"], parse_node))
    return TreeEnsemble.from_trees(trees, np.zeros(class_count - 1))


def _parse_node(score_weights: FloatArray, node: dict[str, Any]) -> SplitNode | LeafNode:
    if "leaf_value" in node:
        return LeafNode(node["leaf_value"] * score_weights, node.get("leaf_count", 1))
    children = (node["left_child"], node["right_child"])
    return SplitNode(node["split_feature"], node["threshold"], children)
