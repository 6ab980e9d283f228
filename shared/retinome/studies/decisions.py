"""Evaluate an operating point that each outer fold selects on its own training rows."""

import numpy as np

from retinome.classifiers.classifier import apply_threshold
from retinome.classifiers.predictor import to_probabilities
from retinome.studies.fitting import FittedStudy
from retinome.studies.model_selection.trainer import FittedPipeline
from retinome.studies.operating_point import (
    ThresholdRule,
    compute_prevalence_shift,
    select_threshold,
    shift_threshold,
)
from retinome.studies.schemas import OperatingPoint
from retinome.studies.statistics.metrics import compute_performance


def select_pipeline_threshold(pipeline: FittedPipeline, rule: ThresholdRule) -> float:
    """Return the threshold that meets `rule` in the inner folds of `pipeline`."""
    probabilities = to_probabilities(pipeline.validation_outputs)
    return select_threshold(probabilities, pipeline.training_targets, rule)


def evaluate_operating_point(fitted: FittedStudy) -> OperatingPoint | None:
    """Return the operating point of `fitted`, or None if its plan has no rule for one."""
    plan, cv_result = fitted.plan, fitted.cv_result
    if plan.threshold_rule is None:
        return None
    rule, dataset, probabilities = plan.threshold_rule, cv_result.dataset, cv_result.probabilities
    fold_thresholds = [select_pipeline_threshold(item, rule) for item in cv_result.best_pipelines]
    decisions = apply_threshold(probabilities, np.select(cv_result.test_masks, fold_thresholds))
    threshold = select_pipeline_threshold(fitted.final_pipeline, rule)
    external = None
    if fitted.external:
        test_set, outputs, _ = fitted.external
        test_probabilities = to_probabilities(outputs)
        test_decisions = apply_threshold(test_probabilities, threshold)
        external = compute_performance(
            test_probabilities, test_set.y, test_set.subjects, test_decisions
        )

    is_case = dataset.y > 0
    sensitivity, specificity = np.mean(decisions[is_case] > 0), np.mean(decisions[~is_case] == 0)
    prevalence = plan.prevalence or is_case.mean()
    positive_rate = prevalence * sensitivity + (1 - prevalence) * (1 - specificity)
    negative_rate = prevalence * (1 - sensitivity) + (1 - prevalence) * specificity
    shift = compute_prevalence_shift(dataset.y, plan.prevalence)
    return OperatingPoint(
        rule=str(rule),
        threshold=shift_threshold(threshold, shift),
        fold_thresholds=[shift_threshold(item, shift) for item in fold_thresholds],
        sensitivity=sensitivity,
        specificity=specificity,
        positive_predictive_value=prevalence * sensitivity / positive_rate
        if positive_rate
        else None,
        negative_predictive_value=(1 - prevalence) * specificity / negative_rate
        if negative_rate
        else None,
        performance=compute_performance(probabilities, dataset.y, dataset.subjects, decisions),
        external=external,
    )
