"""The results and the classifier of a study of classes."""

from collections.abc import Iterator, Sequence
from functools import partial

from retinome.classifiers.classifier import Classifier, DecisionRule, apply_threshold
from retinome.classifiers.predictor import to_probabilities
from retinome.studies.camera_traits import describe_camera_dependence
from retinome.studies.classifier_builder import build_classifier, make_validation, shift_classifier
from retinome.studies.decisions import evaluate_operating_point, select_pipeline_threshold
from retinome.studies.findings import describe_confounder, get_common_fields, list_adjusted_columns
from retinome.studies.fitting import Evaluation, FittedStudy
from retinome.studies.model_selection.trainer import FittedPipeline
from retinome.studies.operating_point import compute_prevalence_shift
from retinome.studies.outputs.predictions import ColumnBuilder, Columns
from retinome.studies.plan import ALL_FEATURES, StudyPlan
from retinome.studies.schemas import Confounder, Covariates, OperatingPoint, Performance, Study
from retinome.studies.statistics.confounders import screen_confounders
from retinome.studies.statistics.features import describe_features
from retinome.studies.statistics.metrics import (
    compare_class_pairs,
    compute_auroc_gain,
    compute_performance,
    exceeds_chance,
)
from retinome.types import FloatArray


def summarize_classification(
    fitted: FittedStudy, name: str
) -> tuple[Study, Classifier, ColumnBuilder]:
    """Return the results of `fitted`, its classifier `name`, and its columns of predictions.csv."""
    plan, cohort, cv_result = fitted.plan, fitted.plan.cohort, fitted.cv_result
    dataset, class_names, probabilities = cohort.data, cohort.classes.names, cv_result.probabilities
    comparisons = [
        cv_result.to_comparison(ALL_FEATURES, class_names),
        *(
            result.to_comparison(item.feature_set_name, item.class_names)
            for item, result in fitted.variant_results
        ),
    ]
    performance, external = comparisons[0].chosen, _compute_test_performance(fitted.external)
    operating_point = evaluate_operating_point(fitted)
    classifier = _build_final_classifier(fitted, name, performance, external, operating_point)
    covariates = _compare_with_covariates(fitted)
    confounders = screen_confounders(cohort, cv_result.test_masks, probabilities)
    matching_variables = {"age": cohort.age, "sex": cohort.sex}
    study = Study(
        **get_common_fields(fitted, classifier),
        classes=class_names,
        performance=performance,
        test=_compute_test_performance(fitted.test),
        test_matched_on=[key for key, values in matching_variables.items() if values is not None],
        external=external,
        comparisons=comparisons,
        confounders=confounders,
        statistics=describe_features(
            dataset, cohort.features, class_names, plan.recipe.normality_test
        ),
        warnings=list(_generate_warnings(fitted, performance, confounders, covariates)),
        covariates=covariates,
        operating_point=operating_point,
        prevalence=plan.prevalence,
        class_pairs=compare_class_pairs(
            cv_result.outputs, dataset.y, dataset.subjects, class_names
        ),
    )
    return study, classifier, partial(_build_prediction_columns, fitted)


def _compute_test_performance(evaluation: Evaluation | None) -> Performance | None:
    if evaluation is None:
        return None
    test_set, outputs, _ = evaluation
    return compute_performance(to_probabilities(outputs), test_set.y, test_set.subjects)


def _build_final_classifier(
    fitted: FittedStudy,
    name: str,
    performance: Performance,
    external: Performance | None,
    point: OperatingPoint | None,
) -> Classifier:
    """Return the classifier; if it has the operating point `point`, its validations are at that."""
    plan = fitted.plan
    if point:
        performance, external = point.performance, point.external
    validations = [make_validation("nested cross-validation", performance)]
    if external:
        validations.append(make_validation("external cohort", external))
    classifier = build_classifier(
        name, fitted.final_pipeline, plan.cohort, fitted.shap_sample.importance, validations
    )
    if point is None:
        return classifier
    return shift_classifier(classifier, _get_shift(plan)).copy_with(
        operating_point=DecisionRule.model_validate(point, from_attributes=True),
        prevalence=plan.prevalence,
    )


def _get_shift(plan: StudyPlan) -> float:
    return compute_prevalence_shift(plan.cohort.data.y, plan.prevalence)


def _build_prediction_columns(
    fitted: FittedStudy, log_odds: FloatArray, pipeline: FittedPipeline
) -> Columns:
    plan, probabilities = fitted.plan, to_probabilities(log_odds)
    names = plan.cohort.classes.names
    columns = {"predicted": [names[label] for label in probabilities.argmax(1)]}
    probabilities_by_prefix = {"probability": probabilities}
    if plan.threshold_rule:
        threshold = select_pipeline_threshold(pipeline, plan.threshold_rule)
        columns["decision"] = [names[label] for label in apply_threshold(probabilities, threshold)]
    if plan.prevalence:
        probabilities_by_prefix["adjusted_probability"] = to_probabilities(
            log_odds + _get_shift(plan)
        )
    return columns | {
        f"{prefix}.{name}": values[:, label].tolist()
        for prefix, values in probabilities_by_prefix.items()
        for label, name in enumerate(names)
    }


def _compare_with_covariates(fitted: FittedStudy) -> Covariates | None:
    if not (predictions := fitted.covariate_predictions):
        return None
    row_mask = predictions.row_mask
    dataset = fitted.plan.cohort.data.select_rows(row_mask)
    alone, with_retina = predictions.alone[row_mask], predictions.with_retina[row_mask]
    return Covariates(
        columns=list_adjusted_columns(fitted),
        alone=compute_performance(alone, dataset.y, dataset.subjects),
        with_retina=compute_performance(with_retina, dataset.y, dataset.subjects),
        gains={"auroc": compute_auroc_gain(alone, with_retina, dataset.y, dataset.subjects)},
    )


def _generate_warnings(
    fitted: FittedStudy,
    performance: Performance,
    confounders: Sequence[Confounder],
    covariates: Covariates | None,
) -> Iterator[str]:
    if not exceeds_chance(performance.intervals["auroc"]):
        yield "The classifier is not shown to beat chance: its AUROC's interval reaches 0.5."
    gain = covariates.gains["auroc"] if covariates else None
    for confounder in confounders:
        if confounder.flagged:
            yield describe_confounder(fitted, confounder.name, "AUROC", confounder.auroc, gain)
    provenance = fitted.plan.cohort.provenance
    if warning := describe_camera_dependence(fitted.importance.ranking, provenance):
        yield warning
