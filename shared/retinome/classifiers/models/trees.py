"""An additive ensemble of decision trees, and its exact TreeSHAP values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from retinome.classifiers.models.shapley import compute_product_shapley
from retinome.classifiers.serialization import FloatArrayField, FrozenModel, IntArrayField
from retinome.types import FloatArray, IntArray


class Tree(NamedTuple):
    """Arrays with one entry per node. A row goes left if `row[feature] <= threshold`."""

    left: IntArray
    """The index of the left child, which follows its parent; -1 at a leaf."""
    right: IntArray
    feature: IntArray
    threshold: FloatArray
    cover: FloatArray
    """The total weight of the training rows that reached the node."""
    value: FloatArray
    """Shape (nodes, scores); used only at leaves."""


class _LeafPaths(NamedTuple):
    """One interval per feature on the path to each leaf, as arrays of shape (leaves, intervals)."""

    feature: IntArray
    low: FloatArray
    high: FloatArray
    cover_fraction: FloatArray
    """The fraction of the training rows that pass the interval's splits."""
    value: FloatArray
    """Shape (leaves, scores)."""


type _Interval = tuple[float, float, float]
"""`low`, `high` and `cover_fraction`."""
_UNBOUNDED_INTERVAL: _Interval = (-np.inf, np.inf, 1.0)


class TreeEnsemble(FrozenModel):
    """The concatenated node arrays of all trees; child indices are relative to their root."""

    kind: Literal["trees"]
    offset: FloatArrayField
    roots: IntArrayField
    left: IntArrayField
    right: IntArrayField
    feature: IntArrayField
    threshold: FloatArrayField
    cover: FloatArrayField
    value: FloatArrayField

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], offset: FloatArray) -> Self:
        """Return the ensemble whose scores are the sum of `trees` and `offset`, shape (scores,)."""
        nodes = Tree(*map(np.concatenate, zip(*trees, strict=True)))
        nodes = nodes._replace(feature=np.where(nodes.left < 0, 0, nodes.feature))
        roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
        return cls(kind="trees", offset=offset, roots=roots, **nodes._asdict())

    def to_trees(self) -> list[Tree]:
        """Return the individual trees."""
        arrays_by_field = (np.split(getattr(self, name), self.roots[1:]) for name in Tree._fields)
        return [Tree(*arrays) for arrays in zip(*arrays_by_field, strict=True)]

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        if len({getattr(self, name).shape[:1] for name in Tree._fields}) > 1:
            raise ValueError(f"the node arrays {', '.join(Tree._fields)} differ in length")
        if (self.cover <= 0).any():
            raise ValueError(f"cover must be above zero, but its minimum is {self.cover.min()}")
        node_counts = np.diff(self.roots, append=len(self.left))
        index_in_tree = np.arange(len(self.left)) - np.repeat(self.roots, node_counts)
        if (np.minimum(self.left, self.right) <= index_in_tree)[self.left >= 0].any():
            raise ValueError("left and right must be greater than the index of their node")
        return self

    @cached_property
    def base_value(self) -> FloatArray:
        """The cover-weighted mean score, shape (scores,)."""
        paths = self._leaf_paths
        return np.asarray(paths.cover_fraction.prod(1) @ paths.value + self.offset)

    def predict_scores(self, x: FloatArray) -> FloatArray:
        """Return the scores, shape (rows, scores), of `x`, shape (rows, features)."""
        nodes = np.tile(self.roots, (len(x), 1))
        while (is_internal := self.left[nodes] >= 0).any():
            goes_left = np.take_along_axis(x, self.feature[nodes], 1) <= self.threshold[nodes]
            children = np.where(goes_left, self.left[nodes], self.right[nodes])
            nodes = np.where(is_internal, self.roots + children, nodes)
        return np.asarray(self.value[nodes].sum(1) + self.offset)

    def compute_shap_values(self, row: FloatArray) -> FloatArray:
        """Return the SHAP values, shape (features, scores), of `row`, shape (features,).

        A leaf's weight is a product over its intervals: an indicator for a present feature, and
        the cover fraction for an absent one.
        """
        paths = self._leaf_paths
        is_inside = (paths.low < row[paths.feature]) & (row[paths.feature] <= paths.high)
        weights = compute_product_shapley(is_inside.astype(float), paths.cover_fraction)
        values_by_score = [
            np.bincount(paths.feature.ravel(), (weights * leaf_values[:, None]).ravel(), len(row))
            for leaf_values in paths.value.T
        ]
        return np.stack(values_by_score, axis=1, dtype=float)

    @cached_property
    def _leaf_paths(self) -> _LeafPaths:
        paths = [path for tree in self.to_trees() for path in _compute_leaf_intervals(tree)]
        max_length = max(1, *map(len, paths))
        padded = [
            [(feature, *interval) for feature, interval in path.items()]
            + [(0, *_UNBOUNDED_INTERVAL)] * (max_length - len(path))
            for path in paths
        ]
        feature, low, high, fraction = np.array(padded).transpose(2, 0, 1).copy()
        return _LeafPaths(feature.astype(int), low, high, fraction, self.value[self.left < 0])


def _compute_leaf_intervals(tree: Tree) -> list[dict[int, _Interval]]:
    """Return, for each leaf of `tree`, the interval of each feature on its path."""
    left, right, feature, threshold, cover, _ = (array.tolist() for array in tree)
    paths: list[dict[int, _Interval]] = [{} for _ in left]
    for node in np.flatnonzero(tree.left >= 0).tolist():
        low, high, fraction = paths[node].get(feature[node], _UNBOUNDED_INTERVAL)
        left_bounds = (low, min(high, threshold[node]))
        right_bounds = (max(low, threshold[node]), high)
        for child, bounds in ((left[node], left_bounds), (right[node], right_bounds)):
            interval = (*bounds, fraction * cover[child] / cover[node])
            paths[child] = paths[node] | {feature[node]: interval}
    return [path for path, child in zip(paths, left, strict=True) if child < 0]
