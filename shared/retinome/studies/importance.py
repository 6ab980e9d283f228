"""Feature importance from SHAP values, and the stability of its ranking."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from retinome.classifiers.models.trees import TreeEnsemble
from retinome.classifiers.predictor import Predictor, to_probabilities
from retinome.studies.dataset import Dataset
from retinome.studies.feature_selection.selector import select_features
from retinome.studies.model_selection.nested_cv import NestedCVResult
from retinome.studies.model_selection.trainer import FittedPipeline
from retinome.studies.progress import StepCallback
from retinome.studies.recipes import StudyRecipe
from retinome.studies.schemas import Agreement, Importance, RankedFeature
from retinome.studies.shap_background import limit_background
from retinome.studies.splits import sample_rows
from retinome.studies.tree_shap import compute_tree_shap
from retinome.types import FloatArray

TOP_FEATURE_COUNT = 5
_MAX_FINAL_SHAP_ROWS = 200
_MAX_FINAL_BACKGROUND_ROWS = 500
_MAX_RANKING_SHAP_ROWS = 60
_MAX_RANKING_BACKGROUND_ROWS = 48
_ACCURACY_CURVE_FEATURE_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100, 200)


class ShapSample(NamedTuple):
    """A sample of rows with their SHAP values."""

    x: FloatArray
    """The raw feature values, of shape (rows, features)."""
    shap_values: FloatArray
    """In the unit of the outputs, shape (rows, features, scores); 0 if not selected."""

    @property
    def importance(self) -> FloatArray:
        """The mean absolute SHAP value of each feature."""
        return np.asarray(np.abs(self.shap_values).mean((0, 2)))


def compute_final_shap_sample(pipeline: FittedPipeline, x: FloatArray) -> ShapSample:
    """Return the larger sample for the final classifier, whose importances are stored."""
    return compute_shap_sample(pipeline, x, _MAX_FINAL_SHAP_ROWS, _MAX_FINAL_BACKGROUND_ROWS)


def compute_shap_sample(
    pipeline: FittedPipeline,
    x: FloatArray,
    max_rows: int = _MAX_RANKING_SHAP_ROWS,
    max_background_rows: int = _MAX_RANKING_BACKGROUND_ROWS,
) -> ShapSample:
    """Return the SHAP values of `pipeline` on up to `max_rows` rows of `x` (rows, features)."""
    x = sample_rows(x, max_rows)
    model = limit_background(pipeline.predictor.model, max_background_rows)
    x_scaled = pipeline.selection.transform(x)
    shap_values = np.zeros((*x.shape, len(model.base_value)))
    shap_values[:, pipeline.selection.feature_indices] = (
        compute_tree_shap(model, x_scaled)
        if isinstance(model, TreeEnsemble)
        else list(map(model.compute_shap_values, x_scaled))
    )
    return ShapSample(x, pipeline.predictor.calibration.slope * shap_values)


def compute_out_of_fold_importance(cv_result: NestedCVResult) -> FloatArray:
    """Return each feature's importance on the test rows, averaged over the outer folds."""
    importances = [
        compute_shap_sample(pipeline, cv_result.dataset.x[test_mask]).importance
        for pipeline, test_mask in zip(cv_result.best_pipelines, cv_result.test_masks, strict=True)
    ]
    return np.asarray(np.mean(importances, 0))


def compute_importance_without_selection(
    pipeline: FittedPipeline, dataset: Dataset, recipe: StudyRecipe
) -> FloatArray:
    """Return each feature's importance after refitting `pipeline` on all features of `dataset`."""
    selection = select_features(dataset, replace(recipe, selection=()))
    x_scaled = selection.transform(dataset.x)
    model = pipeline.learner.fit(x_scaled, dataset.y, pipeline.hyperparameters)
    calibration = pipeline.predictor.calibration
    predictor = Predictor(scaling=selection.scaler, model=model, calibration=calibration)
    refitted_pipeline = replace(pipeline, selection=selection, predictor=predictor)
    return compute_shap_sample(refitted_pipeline, dataset.x).importance


def compute_accuracy_by_feature_count(
    cv_result: NestedCVResult, on_step: StepCallback
) -> dict[int, float]:
    """Return the out-of-fold accuracy with the top k features, by k.

    Each outer fold ranks the features on its training rows. `on_step` is called once per fold.
    """
    x, y = cv_result.dataset.x, cv_result.dataset.y
    pipelines = cv_result.best_pipelines
    max_count = max(len(pipeline.selection.feature_indices) for pipeline in pipelines)
    correct_counts = {k: 0 for k in (*_ACCURACY_CURVE_FEATURE_COUNTS, max_count) if k <= max_count}
    for pipeline, test_mask in zip(pipelines, cv_result.test_masks, strict=True):
        selection, train_mask = pipeline.selection, ~test_mask
        importance = compute_shap_sample(pipeline, x[train_mask]).importance
        ranking = np.argsort(-importance[selection.feature_indices], kind="stable")
        x_ranked = selection.transform(x)[:, ranking]
        for k in correct_counts:
            x_train, x_test = x_ranked[train_mask, :k], x_ranked[test_mask, :k]
            model = pipeline.learner.fit(x_train, y[train_mask], pipeline.hyperparameters)
            predicted_labels = to_probabilities(model.predict_scores(x_test)).argmax(1)
            correct_counts[k] += int(np.sum(predicted_labels == y[test_mask]))
        on_step()
    return {k: correct_count / len(y) for k, correct_count in correct_counts.items()}


def summarize_importance(
    feature_names: Sequence[str],
    families: Sequence[str],
    training_importance: FloatArray,
    other_importances: Mapping[str, FloatArray],
    accuracy_by_feature_count: dict[int, float],
) -> Importance:
    """Return the `importance` section of a study.

    `training_importance` is that of the final classifier on its training rows, and each of
    `other_importances` is compared with it. These and `families` have one entry per feature.
    """
    ranking = [
        RankedFeature(
            feature=feature_names[index],
            family=families[index],
            mean_absolute_shap=training_importance[index],
            share=training_importance[index] / training_importance.sum(),
        )
        for index in _rank_features(training_importance)
    ]
    family_fractions: dict[str, float] = {}
    for entry in ranking:
        family_fractions[entry.family] = family_fractions.get(entry.family, 0) + entry.share
    return Importance(
        ranking=ranking,
        family_shares=dict(sorted(family_fractions.items(), key=lambda item: -item[1])),
        agreement=[
            _compare_rankings(name, feature_names, training_importance, importance)
            for name, importance in {"training": training_importance, **other_importances}.items()
        ],
        accuracy_by_top_features=accuracy_by_feature_count,
    )


def _rank_features(importance: FloatArray) -> list[int]:
    """Return the indices of the features with a nonzero `importance`, in descending order."""
    return [int(index) for index in np.argsort(-importance, kind="stable") if importance[index] > 0]


def _compare_rankings(
    ranking_name: str,
    feature_names: Sequence[str],
    training_importance: FloatArray,
    other_importance: FloatArray,
) -> Agreement:
    """Return the agreement of two rankings, correlated over the final classifier's features."""
    used_indices = _rank_features(training_importance)
    top_indices = _rank_features(other_importance)[:TOP_FEATURE_COUNT]
    training_values = training_importance[used_indices]
    other_values = other_importance[used_indices]
    can_correlate = len(set(training_values)) > 2 and len(set(other_values)) > 1
    spearman = stats.spearmanr(training_values, other_values).statistic if can_correlate else None
    return Agreement(
        ranking=ranking_name,
        top_features=[feature_names[index] for index in top_indices],
        shared_top_features=len(set(top_indices) & set(used_indices[:TOP_FEATURE_COUNT])),
        spearman=spearman,
    )
