"""A joint search for a feature subset and an SVM's C and gamma, by marine predators."""

from typing import NamedTuple

import numpy as np

from retinome.studies.dataset import Dataset
from retinome.studies.feature_selection.marine_predators import minimize_cost
from retinome.studies.feature_selection.smo_solver import (
    compute_out_of_fold_scores,
    compute_rbf_kernel,
)
from retinome.studies.learners.svm import make_one_vs_rest_signs
from retinome.studies.splits import make_stratified_folds
from retinome.types import FloatArray, IntArray

POPULATION_SIZE = 20
ITERATION_COUNT = 50
FOLD_COUNT = 5
LOG2_RANGES = {"c": (-2, 6), "gamma": (-5, 2)}
FEATURE_PENALTY = 0.01
"""Added to the error rate in proportion to the features used, so a tie favors a smaller subset."""
_SELECTION_THRESHOLD = 0.5


class SearchResult(NamedTuple):
    """A feature subset, and the SVM's `c` and `gamma`."""

    feature_indices: IntArray
    hyperparameters: dict[str, float]


def decode_position(position: FloatArray) -> SearchResult:
    """Return the solution at `position`: one coordinate in [0, 1] per feature, then C and gamma.

    A feature is selected if its coordinate exceeds 0.5. If none does, the largest is selected.
    """
    feature_coordinates, svm_coordinates = position[:-2], position[-2:].tolist()
    feature_indices = np.flatnonzero(feature_coordinates > _SELECTION_THRESHOLD)
    if not len(feature_indices):
        feature_indices = feature_coordinates.argmax(0, keepdims=True)
    hyperparameters = {
        name: float(2 ** (low + (high - low) * fraction))
        for (name, (low, high)), fraction in zip(LOG2_RANGES.items(), svm_coordinates, strict=True)
    }
    return SearchResult(feature_indices, hyperparameters)


def search_features(
    dataset: Dataset, seed: int, *, keep_all_features: bool = False
) -> SearchResult:
    """Return the solution with the lowest cross-validated error on `dataset` that the search finds.

    `dataset.x` is scaled and imputed. `seed` determines the folds and the search. With
    `keep_all_features`, only C and gamma are searched.
    """
    x, signs_by_problem = dataset.x.astype(np.float32), make_one_vs_rest_signs(dataset.y)
    row_count, feature_count = x.shape
    test_masks = np.array(make_stratified_folds(dataset.y, dataset.subjects, FOLD_COUNT, seed))

    fixed_coordinates = np.ones(feature_count if keep_all_features else 0)

    def compute_cost(position: FloatArray) -> float:
        feature_indices, hyperparameters = decode_position(np.append(fixed_coordinates, position))
        selected_count = len(feature_indices)
        gamma = hyperparameters["gamma"] / selected_count
        kernel = compute_rbf_kernel(x[:, feature_indices], gamma)
        scores = [
            compute_out_of_fold_scores(kernel, signs, test_masks, hyperparameters["c"])
            for signs in signs_by_problem
        ]
        predicted_labels = scores[0] > 0 if len(scores) == 1 else np.argmax(scores, axis=0)
        error_count = np.count_nonzero(predicted_labels != dataset.y)
        return float(error_count / row_count + FEATURE_PENALTY * selected_count / feature_count)

    dimension_count = feature_count + len(LOG2_RANGES) - len(fixed_coordinates)
    best_position, _ = minimize_cost(
        compute_cost, dimension_count, POPULATION_SIZE, ITERATION_COUNT, seed
    )
    return decode_position(np.append(fixed_coordinates, best_position))
