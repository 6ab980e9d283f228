"""Nested cross-validation: selection, tuning and calibration are repeated in each outer fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retinome.classifiers.predictor import to_probabilities
from retinome.studies.dataset import Dataset, count_scores
from retinome.studies.model_selection.trainer import (
    FittedPipeline,
    fit_pipelines,
    select_best_pipeline,
)
from retinome.studies.progress import StepCallback
from retinome.studies.recipes import StudyRecipe
from retinome.studies.regression_schemas import RegressionComparison
from retinome.studies.schemas import Comparison
from retinome.studies.statistics.metrics import compute_performance
from retinome.studies.statistics.regression_metrics import compute_regression_performance
from retinome.types import BoolArray, FloatArray


@dataclass(frozen=True)
class NestedCVResult:
    """The pipelines and out-of-fold predictions of a nested cross-validation."""

    dataset: Dataset
    test_masks: Sequence[BoolArray]
    best_pipelines: list[FittedPipeline]
    """The pipeline that each outer fold selected on its training rows."""
    outputs: FloatArray
    """Out-of-fold log odds or estimates from `best_pipelines`, of shape (rows, scores)."""
    outputs_by_algorithm: dict[str, FloatArray]

    @property
    def probabilities(self) -> FloatArray:
        """The out-of-fold probabilities of a classification, of shape (rows, classes)."""
        return to_probabilities(self.outputs)

    def to_comparison(self, feature_set_name: str, class_names: list[str]) -> Comparison:
        """Return the out-of-fold metrics, labeled with `feature_set_name` and `class_names`."""
        labels, subjects = self.dataset.y, self.dataset.subjects
        return Comparison(
            features=feature_set_name,
            feature_count=self.dataset.x.shape[1],
            classes=class_names,
            chosen=compute_performance(self.probabilities, labels, subjects),
            algorithms={
                algorithm: compute_performance(to_probabilities(outputs), labels, subjects)
                for algorithm, outputs in self.outputs_by_algorithm.items()
            },
        )

    def to_regression_comparison(self, feature_set_name: str) -> RegressionComparison:
        """Return the out-of-fold metrics of a regression, labeled with `feature_set_name`."""
        values, subjects = self.dataset.y, self.dataset.subjects
        return RegressionComparison(
            features=feature_set_name,
            feature_count=self.dataset.x.shape[1],
            chosen=compute_regression_performance(self.outputs[:, 0], values, subjects),
            algorithms={
                algorithm: compute_regression_performance(outputs[:, 0], values, subjects)
                for algorithm, outputs in self.outputs_by_algorithm.items()
            },
        )


def run_nested_cv(
    dataset: Dataset, test_masks: Sequence[BoolArray], recipe: StudyRecipe, on_step: StepCallback
) -> NestedCVResult:
    """Fit `recipe` to `dataset` without each of `test_masks`, and predict the masked rows.

    `on_step` is called `count_training_steps(recipe)` times per fold.
    """
    outputs = np.zeros((len(dataset.y), count_scores(dataset.y)))
    by_algorithm: dict[str, FloatArray] = {}
    best_pipelines = []
    for test_mask in test_masks:
        pipelines = fit_pipelines(dataset.select_rows(~test_mask), recipe, on_step)
        for pipeline in pipelines:
            algorithm = pipeline.learner.display_name
            by_algorithm.setdefault(algorithm, np.zeros_like(outputs))
            by_algorithm[algorithm][test_mask] = pipeline.predict_outputs(dataset.x[test_mask])
        best_pipeline = select_best_pipeline(pipelines)
        best_pipelines.append(best_pipeline)
        outputs[test_mask] = by_algorithm[best_pipeline.learner.display_name][test_mask]
    return NestedCVResult(dataset, test_masks, best_pipelines, outputs, by_algorithm)
