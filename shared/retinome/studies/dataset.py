"""The feature matrix, targets and subject indices of a study."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from retinome.types import BoolArray, FloatArray, IntArray

Targets = NDArray[Any]
"""Shape (rows,): integer class indices with 0 for the control class, or a float outcome."""
_MAX_STRATUM_COUNT = 5
_MIN_SUBJECTS_PER_STRATUM = 10


def is_continuous(y: Targets) -> bool:
    """Return True if `y` is a continuous outcome, and False if it holds class indices."""
    return bool(np.issubdtype(y.dtype, np.floating))


def count_scores(y: Targets) -> int:
    """Return the number of scores of a model of `y`: one, or one per non-control class."""
    return 1 if is_continuous(y) else int(y.max())


def make_strata(y: Targets, subjects: IntArray) -> IntArray:
    """Return each row's class or, for an outcome, the quantile bin of its subject's mean."""
    if not is_continuous(y):
        return y
    _, subject_indices = np.unique(subjects, return_inverse=True)
    means = np.bincount(subject_indices, y) / np.bincount(subject_indices)
    stratum_count = np.clip(len(means) // _MIN_SUBJECTS_PER_STRATUM, 1, _MAX_STRATUM_COUNT)
    ranks = np.argsort(np.argsort(means, kind="stable"))
    return np.asarray(ranks * stratum_count // len(means))[subject_indices]


@dataclass(frozen=True)
class Dataset:
    """One row per image. Several rows may belong to one subject."""

    x: FloatArray
    """Shape (rows, features); NaN marks a missing value."""
    y: Targets
    subjects: IntArray
    """The subject index of each row."""

    @property
    def class_count(self) -> int:
        return int(self.y.max()) + 1

    @property
    def strata(self) -> IntArray:
        """The group of each row by which folds are stratified."""
        return make_strata(self.y, self.subjects)

    def select_rows(self, rows: BoolArray | IntArray) -> Self:
        """Return the subset given by `rows`, a boolean mask or an array of row indices."""
        return type(self)(self.x[rows], self.y[rows], self.subjects[rows])

    def replace_features(self, x: FloatArray) -> Self:
        """Return a copy whose feature matrix is `x`, which has the same number of rows."""
        return replace(self, x=x)
