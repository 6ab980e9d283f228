"""What classifiers and regressors share: their JSON file, version, description and inputs."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from retinome.base_schema import Schema
from retinome.classifiers.applicability import Feature, TrainingProvenance, find_abstention_reason
from retinome.classifiers.predictor import Predictor
from retinome.classifiers.serialization import VersionedFile
from retinome.constants import Modality
from retinome.schemas import (
    Abstention,
    Contribution,
    Estimate,
    Prediction,
    RegressionValidation,
    Result,
    Validation,
)
from retinome.types import FloatArray

NO_PROVENANCE_REASON = (
    "it was trained on a table that does not say how Retinome measured it. Run the study on the "
    "biomarkers.csv of `retinome analyze`, with all its columns"
)


class Description(Schema):
    """The metadata of a classifier or a regressor, without its model parameters."""

    name: str
    version: str
    modality: Modality | None
    """Null if it was not trained on Retinome's biomarkers, and so cannot be applied to images."""
    algorithm: str
    classes: list[str]
    """The control class first. Empty for a regressor."""
    biomarkers: list[str]
    """In descending order of importance."""
    weights: dict[str, str]
    """The version of each network on which its biomarkers depend."""
    definitions: str | None
    """The version of the biomarker definitions that measured the training images."""
    biomarker_versions: dict[str, int] = Field(default_factory=dict)
    """The version of each of `biomarkers`; empty if it was not recorded."""
    validation: list[Validation]
    """Empty for a regressor."""
    threshold: float | None = None
    """The probability of the non-control classes at its operating point, if it has one."""
    prevalence: float | None = None
    """The prevalence that its probabilities were adjusted to, if any."""
    outcome: str | None = None
    """The continuous outcome that a regressor estimates. Null for a classifier."""
    regression_validation: list[RegressionValidation] = Field(default_factory=list)


class TrainedModel(VersionedFile):
    """The content of `classifier.json`, which holds no code and no library-specific format.

    The order of the fields determines the version. `classes` and `validation` precede `features`
    in format 1, so they are declared here, and are empty for a regressor.
    """

    file_type: ClassVar[str] = "classifier"
    file_origin: ClassVar[str] = "the classifier.json that a study wrote"

    format: str
    name: str
    algorithm: str
    classes: list[str] = Field(default_factory=list)
    """The control class first."""
    origin: TrainingProvenance | None
    """None if the training table was not written by Retinome."""
    validation: list[Validation] = Field(default_factory=list)
    features: list[Feature]
    """In the order of the predictor's input columns."""
    predictor: Predictor

    @property
    def modality(self) -> Modality | None:
        """The modality of the training images; None if it is unknown."""
        return self.origin.modality if self.origin else None

    def describe(self) -> Description:
        """Return the model's metadata."""
        ranked_features = sorted(self.features, key=lambda feature: -feature.importance)
        return Description(
            name=self.name,
            version=self.version,
            modality=self.modality,
            algorithm=self.algorithm,
            classes=self.classes,
            biomarkers=[feature.name for feature in ranked_features],
            weights=self.origin.weights if self.origin else {},
            definitions=self.origin.definitions if self.origin else None,
            biomarker_versions={
                feature.name: feature.version for feature in ranked_features if feature.version
            },
            validation=self.validation,
        )

    @abstractmethod
    def predict(self, result: Result) -> Prediction | Estimate | Abstention:
        """Return the model's output for `result` with its SHAP values, or the reason to abstain."""

    def _check_output_count(self, expected_count: int) -> None:
        feature_count = len(self.features)
        try:
            shape = self.predictor.predict_outputs(np.zeros((1, feature_count))).shape
        except (IndexError, TypeError) as error:
            raise ValueError(f"the model does not accept {feature_count} features") from error
        if shape != (1, expected_count):
            raise ValueError(f"the model's output has shape {shape}, not (1, {expected_count})")

    def _find_abstention(self, result: Result) -> Abstention | None:
        reason: str | None = NO_PROVENANCE_REASON
        if self.origin:
            reason = find_abstention_reason(result, self.origin, self.features)
        return Abstention(classifier=self.name, reason=reason) if reason else None

    def _read_inputs(self, result: Result) -> FloatArray:
        """Return the predictor's input row for `result`, with NaN for a missing biomarker."""
        inputs = [item.saturate_value(result.biomarkers.get(item.name)) for item in self.features]
        return np.array(inputs, dtype=float)

    def _list_contributions(
        self, result: Result, shap_values: Sequence[float] | FloatArray
    ) -> list[Contribution]:
        """Return a contribution for each of `shap_values`, one per feature, the largest first."""
        contributions = [
            Contribution(biomarker=item.name, value=result.biomarkers.get(item.name), shap=shap)
            for item, shap in zip(self.features, shap_values, strict=True)
        ]
        return sorted(contributions, key=lambda contribution: -abs(contribution.shap))
