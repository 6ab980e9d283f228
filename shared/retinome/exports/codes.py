"""Unit codes, metric codes and identifiers that the DICOM and FHIR exports share."""

import uuid
from typing import NamedTuple

from retinome.exports.display_text import get_unit
from retinome.schemas import RegressionValidation, Validation

# Must never change: a retry has to produce the same identifiers as the first attempt.
_UUID_NAMESPACE = uuid.UUID("6c1f0a52-7b0e-4f5d-9d43-52f1b7a0c9e4")

RETINOME_SYSTEM = "urn:retinome"
HL7_SYSTEM = "http://terminology.hl7.org/CodeSystem"

UCUM_CODES = {
    "ratio": "{ratio}",
    "dimensionless": "1",
    "count": "{count}",
    "degree": "deg",
    "µm": "um",
    "mm²": "mm2",
    "1/mm": "/mm",
    "px": "{pixels}",
    "px²": "{pixels2}",
    "1/px": "/{pixels}",
    "1/px²": "/{pixels2}",
    "DD": "{DD}",
    "1/DD": "/{DD}",
    "1/DD²": "/{DD2}",
}


class ValidationMetric(NamedTuple):
    """One figure of a classifier's validation."""

    code: str
    label: str
    value: float


def list_validation_metrics(
    validation: Validation | RegressionValidation,
) -> list[ValidationMetric]:
    """Return the figures of `validation`. Only a mean absolute error has a unit, the outcome's."""
    if isinstance(validation, RegressionValidation):
        return [
            ValidationMetric("subjects", "Subjects", validation.subjects),
            ValidationMetric("r2", "R squared", validation.r2),
            ValidationMetric("r2_low", "R squared, lower 95% limit", validation.r2_interval[0]),
            ValidationMetric("r2_high", "R squared, upper 95% limit", validation.r2_interval[1]),
            ValidationMetric("mae", "Mean absolute error", validation.mae),
        ]
    auroc_low, auroc_high = validation.auroc_interval
    return [
        ValidationMetric("subjects", "Subjects", validation.subjects),
        ValidationMetric("auroc", "AUROC", validation.auroc),
        ValidationMetric("auroc_low", "AUROC, lower 95% limit", auroc_low),
        ValidationMetric("auroc_high", "AUROC, upper 95% limit", auroc_high),
        ValidationMetric("accuracy", "Accuracy", validation.accuracy),
        ValidationMetric("sensitivity", "Sensitivity", validation.sensitivity),
        ValidationMetric("specificity", "Specificity", validation.specificity),
    ]


def get_ucum_code(biomarker_name: str) -> str:
    """Return the UCUM code of the unit of `biomarker_name`."""
    return UCUM_CODES[get_unit(biomarker_name)]


def make_deterministic_uuid(analysis_id: str, resource_name: str) -> uuid.UUID:
    """Return the version 5 UUID of `resource_name` within the analysis `analysis_id`."""
    return uuid.uuid5(_UUID_NAMESPACE, f"{analysis_id}/{resource_name}")
