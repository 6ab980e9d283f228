"""Fit the models of a study plan, for classes and for a continuous outcome alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from retinome.studies.dataset import Dataset, is_continuous
from retinome.studies.feature_selection.selector import FeatureSelection, select_features
from retinome.studies.importance import (
    ShapSample,
    compute_accuracy_by_feature_count,
    compute_final_shap_sample,
    compute_importance_without_selection,
    compute_out_of_fold_importance,
    compute_shap_sample,
    summarize_importance,
)
from retinome.studies.model_selection.covariate_models import (
    CovariatePredictions,
    predict_with_covariates,
)
from retinome.studies.model_selection.nested_cv import NestedCVResult, run_nested_cv
from retinome.studies.model_selection.trainer import (
    FittedPipeline,
    count_training_steps,
    fit_best_pipeline,
)
from retinome.studies.plan import StudyPlan, StudyVariant
from retinome.studies.progress import ProgressTracker, StepCallback
from retinome.studies.schemas import Importance, Selected
from retinome.studies.splits import make_matched_test_mask, make_stratified_folds
from retinome.types import FloatArray

_REPEATED_SEARCH_COUNT = 20
# Progress weights, relative to one hyperparameter trial.
_SHAP_STEPS_PER_FOLD = 5
_REPORT_STEPS = 20


class Evaluation(NamedTuple):
    """A pipeline's outputs and feature importance on a data set that it was not fitted to."""

    dataset: Dataset
    outputs: FloatArray
    importance: FloatArray


@dataclass(frozen=True)
class FittedStudy:
    """The models and the held-out outputs of a plan."""

    plan: StudyPlan
    cv_result: NestedCVResult
    variant_results: list[tuple[StudyVariant, NestedCVResult]]
    covariate_predictions: CovariatePredictions | None
    final_pipeline: FittedPipeline
    test: Evaluation | None
    """On the matched test set of a classification."""
    external: Evaluation | None
    selection: Selected
    shap_sample: ShapSample
    """That of `final_pipeline`."""
    importance: Importance


def count_study_steps(plan: StudyPlan) -> int:
    """Return the progress steps of fitting and reporting `plan`."""
    fold_count = plan.recipe.outer_fold_count
    # The recipe runs once per outer fold, for the final model and, with classes, for the test set.
    run_count = fold_count + (1 if is_continuous(plan.cohort.data.y) else 2)
    main_steps = run_count * count_training_steps(plan.recipe)
    variant_steps = sum(count_training_steps(variant.recipe) for variant in plan.list_variants())
    fold_steps = fold_count * (variant_steps + _SHAP_STEPS_PER_FOLD)
    return main_steps + fold_steps + _count_repeated_searches(plan) + _REPORT_STEPS


def fit_study(plan: StudyPlan, tracker: ProgressTracker) -> FittedStudy:
    """Return the models of `plan`, reporting each step to `tracker`."""
    recipe, dataset, adjustment = plan.recipe, plan.cohort.data, plan.cohort.adjustment
    masks = make_stratified_folds(dataset.strata, dataset.subjects, recipe.outer_fold_count, seed=0)
    on_step = tracker.start_stage("Nested cross-validation")
    cv_result = run_nested_cv(dataset, masks, recipe, on_step)
    covariate_predictions = (
        predict_with_covariates(cv_result, adjustment.values) if adjustment else None
    )
    variant_results = []
    for variant in plan.list_variants():
        on_step = tracker.start_stage(f"Comparing: {variant.feature_set_name}")
        variant_results.append(
            (variant, run_nested_cv(variant.dataset, masks, variant.recipe, on_step))
        )

    test = None
    if not is_continuous(dataset.y):
        test = _evaluate_on_matched_test_set(plan, tracker.start_stage("Test set"))
    pipeline = fit_best_pipeline(dataset, recipe, tracker.start_stage("Final model"))
    external = _evaluate_pipeline(pipeline, plan.external.data) if plan.external else None
    on_step = tracker.start_stage("Repeating the selection")
    selection = _summarize_selection(plan, cv_result, pipeline, on_step)

    on_step = tracker.start_stage("Explaining", _SHAP_STEPS_PER_FOLD)
    shap_sample = compute_final_shap_sample(pipeline, dataset.x)
    evaluations = {"test": test, "external": external}
    importance = _analyze_importance(
        plan, cv_result, pipeline, shap_sample.importance, evaluations, on_step
    )
    return FittedStudy(
        plan=plan,
        cv_result=cv_result,
        variant_results=variant_results,
        covariate_predictions=covariate_predictions,
        final_pipeline=pipeline,
        test=test,
        external=external,
        selection=selection,
        shap_sample=shap_sample,
        importance=importance,
    )


def _count_repeated_searches(plan: StudyPlan) -> int:
    return _REPEATED_SEARCH_COUNT if "marine_predators" in plan.recipe.selection else 0


def _evaluate_on_matched_test_set(plan: StudyPlan, on_step: StepCallback) -> Evaluation | None:
    """Train without a matched test set and evaluate on it. Return None if it lacks a class."""
    cohort, dataset = plan.cohort, plan.cohort.data
    test_mask = make_matched_test_mask(dataset.y, dataset.subjects, cohort.age, cohort.sex, seed=0)
    if len(np.unique(dataset.y[test_mask])) < dataset.class_count:
        return None
    pipeline = fit_best_pipeline(dataset.select_rows(~test_mask), plan.recipe, on_step)
    return _evaluate_pipeline(pipeline, dataset.select_rows(test_mask))


def _evaluate_pipeline(pipeline: FittedPipeline, test_set: Dataset) -> Evaluation:
    importance = compute_shap_sample(pipeline, test_set.x).importance
    return Evaluation(test_set, pipeline.predict_outputs(test_set.x), importance)


def _summarize_selection(
    plan: StudyPlan,
    cv_result: NestedCVResult,
    final_pipeline: FittedPipeline,
    on_step: StepCallback,
) -> Selected:
    """Return the final features, and their frequency in the folds and in repeated searches."""
    feature_names = plan.cohort.features

    def compute_frequencies(selections: Sequence[FeatureSelection]) -> dict[str, float]:
        counts = Counter(
            feature_names[index] for selection in selections for index in selection.feature_indices
        )
        return {name: count / len(selections) for name, count in counts.most_common()}

    fold_selections = [pipeline.selection for pipeline in cv_result.best_pipelines]
    repeated_selections = []
    for seed in range(1, 1 + _count_repeated_searches(plan)):
        repeated_selections.append(select_features(plan.cohort.data, plan.recipe, seed))
        on_step()
    return Selected(
        features=[feature_names[index] for index in final_pipeline.selection.feature_indices],
        share_of_folds=compute_frequencies(fold_selections),
        share_of_runs=compute_frequencies(repeated_selections),
    )


def _analyze_importance(
    plan: StudyPlan,
    cv_result: NestedCVResult,
    final_pipeline: FittedPipeline,
    training_importance: FloatArray,
    evaluations: Mapping[str, Evaluation | None],
    on_step: StepCallback,
) -> Importance:
    """Return the ranking by `training_importance`, compared with those from other rows."""
    other_importances = {
        "validation": compute_out_of_fold_importance(cv_result),
        **{name: result.importance for name, result in evaluations.items() if result},
        "no selection": compute_importance_without_selection(
            final_pipeline, cv_result.dataset, plan.recipe
        ),
    }
    has_classes = not is_continuous(cv_result.dataset.y)
    accuracies = compute_accuracy_by_feature_count(cv_result, on_step) if has_classes else {}
    return summarize_importance(
        plan.cohort.features, plan.families, training_importance, other_importances, accuracies
    )
