"""Fit the imputation, scaling and feature selection steps of a recipe."""

from dataclasses import dataclass

import numpy as np

from retinome.classifiers.predictor import FeatureScaler
from retinome.studies.dataset import Dataset, is_continuous
from retinome.studies.feature_selection.svm_search import search_features
from retinome.studies.learners import Hyperparameters
from retinome.studies.recipes import StudyRecipe
from retinome.studies.statistics.hypothesis_tests import (
    SIGNIFICANCE_LEVEL,
    compare_groups,
    compute_subject_means,
    correlate_features,
)
from retinome.types import BoolArray, FloatArray, IntArray

_MIN_FEATURE_COUNT = 3


@dataclass(frozen=True)
class FeatureSelection:
    """The preprocessing that is fitted to the training rows before any model."""

    feature_indices: IntArray
    scaler: FeatureScaler
    """Imputes and scales the selected features."""
    hyperparameters: Hyperparameters
    """Those of the recipe, and any that the selection tuned."""

    def transform(self, x: FloatArray) -> FloatArray:
        """Return the selected features of raw `x` (rows, all features), imputed and scaled."""
        return self.scaler.transform(x[:, self.feature_indices])

    def select_columns(self, indices: IntArray) -> FeatureSelection:
        """Return the selection of the features at `indices` within this one."""
        scaler = self.scaler.select_columns(indices)
        return FeatureSelection(self.feature_indices[indices], scaler, self.hyperparameters)


def select_features(dataset: Dataset, recipe: StudyRecipe, seed: int = 0) -> FeatureSelection:
    """Return the result of the steps of `recipe.selection` on `dataset`.

    `seed` affects only the marine predators search.
    """
    scaler = FeatureScaler.fit(dataset.x)
    x_scaled = scaler.transform(dataset.x)
    feature_indices = np.arange(dataset.x.shape[1])
    hyperparameters = dict(recipe.hyperparameters)
    for step in recipe.selection:
        scaled_dataset = dataset.replace_features(x_scaled[:, feature_indices])
        match step:
            case "p_value":
                # Test the raw values: imputed ones are all tied, and could fake a difference.
                raw_dataset = dataset.replace_features(dataset.x[:, feature_indices])
                p_values = _compute_p_values(raw_dataset, recipe)
                is_significant = p_values < SIGNIFICANCE_LEVEL
                selected_indices = select_lowest(p_values, is_significant, recipe.max_features)
            case "importance":
                continue  # It needs a tuned model: see `importance_filter`.
            case "marine_predators" | "marine_predators_tuning":
                selected_indices, svm_hyperparameters = search_features(
                    scaled_dataset, seed, keep_all_features=step == "marine_predators_tuning"
                )
                hyperparameters |= svm_hyperparameters
        feature_indices = feature_indices[selected_indices]
    return FeatureSelection(
        feature_indices, scaler.select_columns(feature_indices), hyperparameters
    )


def _compute_p_values(dataset: Dataset, recipe: StudyRecipe) -> FloatArray:
    if is_continuous(dataset.y):
        return correlate_features(dataset).p_values
    return compare_groups(compute_subject_means(dataset), recipe.normality_test).p_values


def select_lowest(
    costs: FloatArray, passes_threshold: BoolArray, max_count: int | None
) -> IntArray:
    """Return the sorted indices of the lowest `costs`: as many as pass, up to `max_count`.

    At least _MIN_FEATURE_COUNT are returned even if they fail, so that a model can be fitted.
    """
    count = max(passes_threshold.sum(), _MIN_FEATURE_COUNT)
    return np.sort(np.argsort(costs, kind="stable")[:count][:max_count])
