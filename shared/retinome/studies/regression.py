"""The results and the regressor of a study of a continuous outcome."""

from collections.abc import Iterator, Sequence

import numpy as np

from retinome.classifiers.regressor import Regressor
from retinome.schemas import RegressionValidation
from retinome.studies.camera_traits import describe_camera_dependence
from retinome.studies.classifier_builder import get_model_fields
from retinome.studies.cohort.outcome import describe_outliers
from retinome.studies.findings import describe_confounder, get_common_fields, list_adjusted_columns
from retinome.studies.fitting import FittedStudy
from retinome.studies.outputs.predictions import ColumnBuilder
from retinome.studies.plan import ALL_FEATURES
from retinome.studies.regression_schemas import (
    RegressionConfounder,
    RegressionCovariates,
    RegressionPerformance,
    RegressionStudy,
)
from retinome.studies.statistics.confounders import screen_outcome_confounders
from retinome.studies.statistics.features import describe_correlations, summarize_values
from retinome.studies.statistics.hypothesis_tests import average_by_subject
from retinome.studies.statistics.regression_metrics import (
    compute_regression_gains,
    compute_regression_performance,
)

_RESIDUAL_QUANTILES = (0.025, 0.975)


def summarize_regression(
    fitted: FittedStudy, name: str
) -> tuple[RegressionStudy, Regressor, ColumnBuilder]:
    """Return the results of `fitted`, its regressor `name`, and its columns of predictions.csv."""
    cohort, cv_result = fitted.plan.cohort, fitted.cv_result
    dataset = cohort.data
    comparisons = [
        cv_result.to_regression_comparison(ALL_FEATURES),
        *(
            result.to_regression_comparison(item.feature_set_name)
            for item, result in fitted.variant_results
        ),
    ]
    performance, external = comparisons[0].chosen, None
    validations = [_make_validation("nested cross-validation", performance)]
    if fitted.external:
        test_set, outputs, _ = fitted.external
        external = compute_regression_performance(outputs[:, 0], test_set.y, test_set.subjects)
        validations.append(_make_validation("external cohort", external))
    # These are the quantiles at which a new residual, not a past one, has the stated probability.
    low, high = np.quantile(
        dataset.y - cv_result.outputs[:, 0], _RESIDUAL_QUANTILES, method="weibull"
    )
    regressor = Regressor(
        format="retinome-regressor/1",
        **get_model_fields(name, fitted.final_pipeline, cohort, fitted.shap_sample.importance),
        outcome=cohort.label_name,
        residual_interval=(low, high),
        regression_validation=validations,
    )
    covariates = _compare_with_covariates(fitted)
    confounders = screen_outcome_confounders(cohort, cv_result.test_masks)
    subject_means = average_by_subject(dataset.y[:, None], dataset.subjects)[:, 0]
    study = RegressionStudy(
        **get_common_fields(fitted, regressor),
        outcome=cohort.label_name,
        outcome_summary=summarize_values(subject_means),
        performance=performance,
        external=external,
        covariates=covariates,
        comparisons=comparisons,
        confounders=confounders,
        statistics=describe_correlations(dataset, cohort.features),
        warnings=list(_generate_warnings(fitted, performance, confounders, covariates)),
    )
    return study, regressor, lambda outputs, _: {"predicted": outputs[:, 0].tolist()}


def _make_validation(cohort_name: str, performance: RegressionPerformance) -> RegressionValidation:
    return RegressionValidation(
        cohort=cohort_name,
        subjects=performance.subjects,
        r2=performance.r2,
        r2_interval=performance.intervals["r2"],
        mae=performance.mae,
        mae_interval=performance.intervals["mae"],
    )


def _compare_with_covariates(fitted: FittedStudy) -> RegressionCovariates | None:
    if not (predictions := fitted.covariate_predictions):
        return None
    row_mask = predictions.row_mask
    dataset = fitted.plan.cohort.data.select_rows(row_mask)
    alone, with_retina = predictions.alone[row_mask, 0], predictions.with_retina[row_mask, 0]
    return RegressionCovariates(
        columns=list_adjusted_columns(fitted),
        alone=compute_regression_performance(alone, dataset.y, dataset.subjects),
        with_retina=compute_regression_performance(with_retina, dataset.y, dataset.subjects),
        gains=compute_regression_gains(alone, with_retina, dataset.y, dataset.subjects),
    )


def _generate_warnings(
    fitted: FittedStudy,
    performance: RegressionPerformance,
    confounders: Sequence[RegressionConfounder],
    covariates: RegressionCovariates | None,
) -> Iterator[str]:
    cohort = fitted.plan.cohort
    if performance.intervals["r2"][0] <= 0:
        yield "The model is not shown to beat the outcome's mean: its R²'s interval reaches 0."
    if warning := describe_outliers(cohort.label_name, cohort.data.y):
        yield warning
    gain = covariates.gains["r2"] if covariates else None
    for confounder in confounders:
        if confounder.flagged:
            yield describe_confounder(fitted, confounder.name, "R²", confounder.r2, gain)
    if warning := describe_camera_dependence(fitted.importance.ranking, cohort.provenance):
        yield warning
