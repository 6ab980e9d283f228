"""A trained model of a continuous outcome, and its estimate for an analysis result."""

from typing import Literal, Self

from pydantic import model_validator

from retinome.classifiers.trained_model import Description, TrainedModel
from retinome.schemas import Abstention, Estimate, EstimateExplanation, RegressionValidation, Result


class Regressor(TrainedModel):
    """A model whose predictor has one output, in the unit of the outcome."""

    format: Literal["retinome-regressor/1"]
    outcome: str
    """The name of the outcome's column in the training table."""
    residual_interval: tuple[float, float]
    """The 2.5th and 97.5th percentiles of the outcome minus its held-out estimate."""
    regression_validation: list[RegressionValidation]

    @model_validator(mode="after")
    def _check_predictor_shape(self) -> Self:
        self._check_output_count(1)
        return self

    def describe(self) -> Description:
        """Return the regressor's metadata."""
        fields = {"outcome": self.outcome, "regression_validation": self.regression_validation}
        return super().describe().model_copy(update=fields)

    def predict(self, result: Result) -> Estimate | Abstention:
        """Return the estimate of the outcome for `result`, or the reason to abstain."""
        if abstention := self._find_abstention(result):
            return abstention
        row = self._read_inputs(result)
        [[value]] = self.predictor.predict_outputs(row[None])
        shap_values = self.predictor.compute_shap_values(row)[:, 0]
        low_residual, high_residual = self.residual_interval
        return Estimate(
            classifier=self.name,
            outcome=self.outcome,
            value=value,
            interval=(value + low_residual, value + high_residual),
            explanation=EstimateExplanation(
                base_value=self.predictor.base_value[0],
                output=value,
                contributions=self._list_contributions(result, shap_values),
            ),
            validation=self.regression_validation,
        )
