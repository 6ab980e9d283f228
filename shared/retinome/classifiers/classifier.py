"""A trained classifier, and its prediction for an analysis result."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from retinome.classifiers.predictor import to_probabilities
from retinome.classifiers.serialization import FrozenModel
from retinome.classifiers.trained_model import Description, TrainedModel
from retinome.schemas import Abstention, Decision, Explanation, Prediction, Result, Validation
from retinome.types import FloatArray, IntArray


class DecisionRule(FrozenModel):
    """A classifier's operating point, with its metrics from nested cross-validation."""

    rule: str
    threshold: float
    """On the summed probability of the non-control classes."""
    sensitivity: float
    specificity: float


class Classifier(TrainedModel):
    """A model of class probabilities."""

    format: Literal["retinome-classifier/1"]
    classes: list[str]
    validation: list[Validation]
    operating_point: DecisionRule | None = None
    prevalence: float | None = None
    """The prevalence of the non-control classes that the predictor's intercepts assume."""

    @model_validator(mode="after")
    def _check_predictor_shape(self) -> Self:
        self._check_output_count(len(self.classes) - 1)
        return self

    def describe(self) -> Description:
        """Return the classifier's metadata."""
        threshold = self.operating_point.threshold if self.operating_point else None
        fields = {"threshold": threshold, "prevalence": self.prevalence}
        return super().describe().model_copy(update=fields)

    def predict(self, result: Result) -> Prediction | Abstention:
        """Return the class probabilities for `result`, or the reason to abstain.

        SHAP values explain the most probable non-control class, in log odds against the control.
        """
        if abstention := self._find_abstention(result):
            return abstention
        row = self._read_inputs(result)
        log_odds = self.predictor.predict_outputs(row[None])
        probabilities, score_index = to_probabilities(log_odds), int(log_odds.argmax())
        shap_values = self.predictor.compute_shap_values(row)[:, score_index]
        decision = None
        if self.operating_point:
            [label] = apply_threshold(probabilities, self.operating_point.threshold)
            decision = Decision(label=self.classes[label], **dict(self.operating_point))
        return Prediction(
            classifier=self.name,
            probabilities=dict(zip(self.classes, probabilities[0], strict=True)),
            explanation=Explanation(
                **{"class": self.classes[score_index + 1]},
                against=self.classes[0],
                space="log_odds",
                base_value=self.predictor.base_value[score_index],
                output=log_odds[0, score_index],
                contributions=self._list_contributions(result, shap_values),
            ),
            validation=self.validation,
            decision=decision,
            prevalence=self.prevalence,
        )


def apply_threshold(probabilities: FloatArray, threshold: float | FloatArray) -> IntArray:
    """Return the class index of each row of `probabilities`, shape (rows, classes).

    It is the most probable non-control class if those classes together reach `threshold` (a number,
    or one per row), and otherwise the control class.
    """
    case_probabilities = probabilities[:, 1:]
    return np.where(case_probabilities.sum(1) >= threshold, case_probabilities.argmax(1) + 1, 0)
