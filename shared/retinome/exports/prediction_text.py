"""Sentences on a classifier's decision and a regressor's estimate, which all exports share."""

import math

from retinome.exports.display_text import format_identifier
from retinome.schemas import Estimate, Prediction, RegressionValidation

_MAX_DECIMALS = 8


def describe_operating_point(prediction: Prediction) -> list[str]:
    """Return sentences on the decision and the prevalence of `prediction`, where it has them."""
    control, *cases = map(format_identifier, prediction.probabilities)
    target = cases[0] if len(cases) == 1 else f"any class but {control}"
    sentences = []
    if decision := prediction.decision:
        sentences.append(
            f"Decision: {format_identifier(decision.label)}, at a threshold of "
            f"{100 * decision.threshold:.3g}% for {target} (sensitivity "
            f"{decision.sensitivity:.0%}, specificity {decision.specificity:.0%})."
        )
    if prediction.prevalence:
        sentences.append(
            f"The probabilities assume a prevalence of {100 * prediction.prevalence:.3g}%."
        )
    return sentences


def format_outcome_value(estimate: Estimate, value: float) -> str:
    """Return `value` with the decimals that give the interval of `estimate` three digits."""
    low, high = estimate.interval
    decimals = 2 - math.floor(math.log10(high - low)) if high > low else _MAX_DECIMALS
    return f"{value:z,.{min(max(decimals, 0), _MAX_DECIMALS)}f}"


def format_estimate(estimate: Estimate) -> str:
    """Return the regressor, the outcome and the value of `estimate`, without a full stop."""
    value = format_outcome_value(estimate, estimate.value)
    return f"Estimate by {estimate.classifier}: {estimate.outcome} {value}"


def describe_estimate_interval(estimate: Estimate) -> str:
    """Return a sentence with the prediction interval of `estimate`."""
    low, high = (format_outcome_value(estimate, bound) for bound in estimate.interval)
    return f"95% prediction interval: {low} to {high}."


def describe_regression_validation(validation: RegressionValidation) -> str:
    """Return a sentence with the metrics of `validation`."""
    low, high = validation.r2_interval
    caveat = " That could be no better than the mean." if low <= 0 else ""
    return (
        f"Tested on {validation.subjects} unseen subjects ({validation.cohort}): "
        f"R² {validation.r2:z.2f} (95% interval {low:z.2f} to {high:z.2f}), "
        f"mean absolute error {validation.mae:.3g}.{caveat}"
    )
