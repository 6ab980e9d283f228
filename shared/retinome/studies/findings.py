"""The results and warnings that studies of classes and of a continuous outcome share."""

from typing import Any

from retinome import __version__
from retinome.classifiers.trained_model import TrainedModel
from retinome.studies.fitting import FittedStudy
from retinome.studies.schemas import Gain
from retinome.studies.statistics.confounders import MISSING_COUNT_COVARIATE
from retinome.studies.statistics.demographics import describe_demographics


def get_common_fields(fitted: FittedStudy, model: TrainedModel) -> dict[str, Any]:
    """Return the fields that `Study` and `RegressionStudy` share, for the final `model`."""
    plan, cohort = fitted.plan, fitted.plan.cohort
    notes = cohort.notes + (plan.external.notes if plan.external else [])
    if (predictions := fitted.covariate_predictions) and not predictions.row_mask.all():
        omitted_count = (~predictions.row_mask).sum()
        notes.append(f"Rows left out of the covariate models for a missing value: {omitted_count}.")
    return {
        "code_version": __version__,
        "recipe": plan.recipe.name,
        "features": cohort.features,
        "classifier": model.describe(),
        "settings": dict(fitted.final_pipeline.hyperparameters),
        "chosen_in_folds": [item.learner.display_name for item in fitted.cv_result.best_pipelines],
        "selection": fitted.selection,
        "importance": fitted.importance,
        "demographics": describe_demographics(cohort, plan.external),
        "notes": notes,
    }


def list_adjusted_columns(fitted: FittedStudy) -> list[str]:
    """Return the table's spelling of each column of `Design.adjust`."""
    adjustment = fitted.plan.cohort.adjustment
    return list(dict.fromkeys(adjustment.column_names)) if adjustment else []


def describe_confounder(
    fitted: FittedStudy, name: str, metric_title: str, value: float, gain: Gain | None
) -> str:
    """Return the warning that the column `name` alone scores `value`, with the remedy.

    `gain` is that of the retina over the covariates in the same metric, if any were named.
    """
    warning = f"Confounder: '{name}' alone predicts the label ({metric_title} {value:.2f})."
    if gain and name in list_adjusted_columns(fitted):
        low, high = gain.interval
        return (
            f"{warning} Added to the covariates, the retina changes the {metric_title} by "
            f"{gain.value:+z.3f} ({low:+z.3f} to {high:+z.3f})."
        )
    if name == MISSING_COUNT_COVARIATE:
        return warning
    return f"{warning} Name it in --adjust (`adjust` over HTTP) to measure what the retina adds."
