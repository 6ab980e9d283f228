"""Helpers that convert a library's trees and scores to the portable model format."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from retinome.classifiers.models.trees import Tree
from retinome.types import FloatArray

BOOSTING_ROUNDS = 120
MIN_COVER = 1e-12
"""The cover of a leaf that no training row reached. It is nonzero because SHAP divides by it."""


class SplitNode(NamedTuple):
    """An internal node. A row goes to `children[0]` if its feature is at most `threshold`."""

    feature_index: int
    threshold: float
    children: Sequence[Any]
    """The two children, in the library's own representation."""


class LeafNode(NamedTuple):
    """A leaf's scores, and the weight of the training rows that reached it."""

    value: FloatArray
    cover: float


def subtract_control_score(class_scores: FloatArray) -> FloatArray:
    """Return `class_scores` (..., classes) relative to class 0, with shape (..., classes - 1).

    A single score is already relative to the control class, and is returned unchanged.
    """
    if class_scores.shape[-1] == 1:
        return class_scores
    return class_scores[..., 1:] - class_scores[..., :1]


def compute_score_weights(tree_index: int, class_count: int) -> FloatArray:
    """Return the weight of boosted tree `tree_index` in each of the `class_count - 1` scores.

    A multiclass booster adds one tree per class in each round; a binary one adds a single tree.
    """
    output_count = 1 if class_count == 2 else class_count
    return subtract_control_score(np.eye(output_count)[tree_index % output_count])


def flatten_tree(root: Any, parse_node: Callable[[Any], SplitNode | LeafNode]) -> Tree:
    """Return the tree under `root` as breadth-first arrays. `parse_node` converts each node."""
    nodes = [parse_node(root)]
    left_indices = []
    for node in nodes:  # The list grows during the loop.
        left_indices.append(len(nodes) if isinstance(node, SplitNode) else -1)
        if isinstance(node, SplitNode):
            nodes.extend(map(parse_node, node.children))
    left = np.array(left_indices)
    right = np.where(left < 0, -1, left + 1)
    score_count = next(len(node.value) for node in nodes if isinstance(node, LeafNode))
    feature, threshold = np.zeros(len(nodes), int), np.zeros(len(nodes))
    cover, value = np.zeros(len(nodes)), np.zeros((len(nodes), score_count))
    for index, node in reversed(list(enumerate(nodes))):
        if isinstance(node, LeafNode):
            cover[index], value[index] = max(node.cover, MIN_COVER), node.value
        else:
            feature[index], threshold[index] = node.feature_index, node.threshold
            cover[index] = cover[left[index]] + cover[right[index]]
    return Tree(left, right, feature, threshold, cover, value)
