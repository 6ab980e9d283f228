"""Convert a prediction or an estimate into the text and bars of a waterfall chart."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise

from retinome.base_schema import Schema
from retinome.exports.display_text import (
    describe_abbreviations,
    format_biomarker_name,
    format_classifier_name,
    format_identifier,
    format_probability,
    format_quantity,
)
from retinome.exports.prediction_text import (
    describe_estimate_interval,
    describe_operating_point,
    describe_regression_validation,
    format_estimate,
    format_outcome_value,
)
from retinome.schemas import (
    Estimate,
    EstimateExplanation,
    Explanation,
    Prediction,
    Result,
    Validation,
)

INCREASE_COLOR = "#c2410c"
DECREASE_COLOR = "#1d6fb8"
TOTAL_COLOR = "#1f2933"
_MAX_BIOMARKER_BARS = 5
_MIN_REPORTED_LOG_ODDS = 0.05
_MAX_REPORTED_ODDS_RATIO = 100
_CHANCE_AUROC = 0.5


class Step(Schema):
    """A bar of a waterfall chart, from `start` to `end` on an axis from 0 to 1.

    The first and last bars are totals, whose `start` equals their `end`.
    """

    label: str
    value: str
    effect: str
    start: float
    end: float
    colour: str
    biomarker: str | None = None
    """Null for a total, and for the sum of the remaining biomarkers."""


class Waterfall(Schema):
    """A prediction and its SHAP values as a waterfall chart."""

    headline: str
    scope: str
    """Sentences on the classifier's decision and classes, or on the estimate's interval."""
    steps: list[Step]
    legend: str
    validation: list[str]
    """A sentence for each test cohort."""


def build_waterfalls(result: Result) -> list[Waterfall]:
    """Return the chart of each prediction of `result`, then that of each estimate."""
    return [
        *map(build_waterfall, result.predictions),
        *map(_build_estimate_waterfall, result.estimates),
    ]


def build_waterfall(prediction: Prediction) -> Waterfall:
    """Return the chart of `prediction`, from the base value to the classifier's output."""
    explanation = prediction.explanation
    class_label = format_identifier(explanation.class_)
    # With more than two classes, the bars compare the explained class with the control only.
    if explanation.against and len(prediction.probabilities) > 2:
        class_label += f" rather than {format_identifier(explanation.against)}"
    ranked = sorted(prediction.probabilities.items(), key=lambda item: -item[1])
    probabilities = ", ".join(
        f"{format_identifier(name)} {format_probability(probability)}"
        for name, probability in ranked
    )

    def format_total(output: float) -> str:
        return f"{format_probability(_to_probability(explanation, output))} {class_label}"

    class_sentence = _describe_classes([name for name, _ in ranked])
    return Waterfall(
        headline=f"Prediction by {format_classifier_name(prediction.classifier)}: {probabilities}",
        scope=" ".join([*describe_operating_point(prediction), class_sentence]),
        steps=_build_steps(
            explanation, format_total, lambda shap: _format_effect(explanation, shap)
        ),
        legend=f"Each bar starts where the one above ends. Orange makes {class_label} more likely, "
        "and blue less.",
        validation=[_format_validation(validation) for validation in prediction.validation],
    )


def _build_estimate_waterfall(estimate: Estimate) -> Waterfall:
    def format_total(output: float) -> str:
        return format_outcome_value(estimate, output)

    def format_effect(shap: float) -> str:
        amount = format_total(abs(shap))
        if amount == format_total(0):
            return "little effect"
        return f"{'raises' if shap > 0 else 'lowers'} it by {amount}"

    return Waterfall(
        headline=format_estimate(estimate),
        scope=describe_estimate_interval(estimate),
        steps=_build_steps(estimate.explanation, format_total, format_effect),
        legend="Each bar starts where the one above ends. Orange raises the estimate, and blue "
        "lowers it.",
        validation=list(map(describe_regression_validation, estimate.validation)),
    )


def _describe_classes(class_names: list[str]) -> str:
    """List the possible outputs: a classifier without a severe class labels severe disease mild."""
    *others, last = (f"“{format_identifier(name)}”" for name in class_names)
    sentence = f"It can answer only {', '.join(others)} or {last}, whatever the eye has."
    return " ".join([sentence, *describe_abbreviations(class_names)])


def _build_steps(
    explanation: Explanation | EstimateExplanation,
    format_total: Callable[[float], str],
    format_effect: Callable[[float], str],
) -> list[Step]:
    bars: list[tuple[str | None, str, str, float]] = [
        (
            contribution.biomarker,
            format_biomarker_name(contribution.biomarker),
            format_quantity(contribution.biomarker, contribution.value),
            contribution.shap,
        )
        for contribution in explanation.contributions[:_MAX_BIOMARKER_BARS]
    ]
    if remaining := explanation.contributions[_MAX_BIOMARKER_BARS:]:
        label = f"{len(remaining)} other biomarker{'s' if len(remaining) > 1 else ''}"
        bars.append((None, label, "", sum(contribution.shap for contribution in remaining)))
    totals = list(accumulate((shap for *_, shap in bars), initial=explanation.base_value))
    axis_min, axis_span = min(totals), max(totals) - min(totals) or 1.0
    positions = [(total - axis_min) / axis_span for total in totals]

    def build_total_step(label: str, index: int) -> Step:
        effect = format_total(totals[index])
        position = positions[index]
        return Step(
            label=label, value="", effect=effect, start=position, end=position, colour=TOTAL_COLOR
        )

    contribution_steps = [
        Step(
            label=label,
            value=value,
            effect=format_effect(shap),
            start=start,
            end=end,
            colour=INCREASE_COLOR if shap > 0 else DECREASE_COLOR,
            biomarker=name,
        )
        for (name, label, value, shap), (start, end) in zip(bars, pairwise(positions), strict=True)
    ]
    return [
        build_total_step("A typical training image", 0),
        *contribution_steps,
        build_total_step("This image", -1),
    ]


def _to_probability(explanation: Explanation, output: float) -> float:
    # The logistic function in its tanh form, which cannot overflow.
    return output if explanation.space == "probability" else (1 + math.tanh(output / 2)) / 2


def _format_effect(explanation: Explanation, shap: float) -> str:
    verb = "raises" if shap > 0 else "lowers"
    if explanation.space == "probability":
        return f"{verb} it by {100 * abs(shap):.0f} points"
    if abs(shap) < _MIN_REPORTED_LOG_ODDS:
        return "little effect"
    if abs(shap) > math.log(_MAX_REPORTED_ODDS_RATIO):
        return f"{verb} the odds over {_MAX_REPORTED_ODDS_RATIO}-fold"
    return f"{verb} the odds {math.exp(abs(shap)):.1f}-fold"


def _format_validation(validation: Validation) -> str:
    low, high = validation.auroc_interval
    caveat = " That could be chance." if low <= _CHANCE_AUROC else ""
    return (
        f"Tested on {validation.subjects} unseen subjects ({validation.cohort}): "
        f"AUROC {validation.auroc:.2f} (95% interval {low:.2f} to {high:.2f}), "
        f"sensitivity {validation.sensitivity:.0%}, specificity {validation.specificity:.0%}."
        f"{caveat}"
    )
