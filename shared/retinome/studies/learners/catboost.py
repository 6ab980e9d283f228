"""The CatBoost learner."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor

from retinome.classifiers.models.trees import Tree, TreeEnsemble
from retinome.studies.dataset import Targets, count_scores, is_continuous
from retinome.studies.learners import Hyperparameters
from retinome.studies.learners.tree_export import (
    BOOSTING_ROUNDS,
    LeafNode,
    SplitNode,
    flatten_tree,
    subtract_control_score,
)
from retinome.types import FloatArray


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> TreeEnsemble:
    """Return the portable form of `train_model(x, y, hyperparameters)`."""
    # CatBoost raises if `y` or every feature is constant. Other learners fit a constant model.
    if not (np.ptp(y) and np.ptp(x, axis=0).any()):
        zero_scores = np.zeros(count_scores(y))
        constant_tree = flatten_tree(None, lambda _: LeafNode(zero_scores, len(y)))
        return TreeEnsemble.from_trees([constant_tree], zero_scores)
    return export_model(train_model(x, y, hyperparameters))


def train_model(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> Any:
    """Return a model fitted to `x` and `y`. Hyperparameters: `depth`, `learning_rate`."""
    model_class = CatBoostRegressor if is_continuous(y) else CatBoostClassifier
    return model_class(
        iterations=BOOSTING_ROUNDS,
        depth=int(hyperparameters["depth"]),
        learning_rate=hyperparameters["learning_rate"],
        border_count=32,
        rsm=0.6,
        thread_count=1,
        logging_level="Silent",
        allow_writing_files=False,
    ).fit(x, y)


def export_model(model: Any) -> TreeEnsemble:
    """Return the trees of `model`, a fitted CatBoost model, in the portable format."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.json"
        model.save_model(str(path), format="json")
        model_json = json.loads(path.read_bytes())
    scale, bias = model_json["scale_and_bias"]
    trees = [_convert_tree(tree_json, scale) for tree_json in model_json["oblivious_trees"]]
    return TreeEnsemble.from_trees(trees, subtract_control_score(np.array(bias, dtype=float)))


def _convert_tree(tree_json: dict[str, Any], scale: float) -> Tree:
    """Expand an oblivious tree: each level has one split, and split i is bit i of a leaf index."""
    splits, covers = tree_json["splits"] or [], tree_json["leaf_weights"]
    values = scale * subtract_control_score(np.reshape(tree_json["leaf_values"], (len(covers), -1)))

    def parse_node(node: tuple[int, int]) -> SplitNode | LeafNode:
        bit, leaf_index = node
        if bit < 0:
            return LeafNode(values[leaf_index], covers[leaf_index])
        children = ((bit - 1, leaf_index), (bit - 1, leaf_index | 1 << bit))
        return SplitNode(splits[bit]["float_feature_index"], splits[bit]["border"], children)

    return flatten_tree((len(splits) - 1, 0), parse_node)
