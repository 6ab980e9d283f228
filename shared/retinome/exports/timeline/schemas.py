"""The JSON schema of a timeline. Each list of values has one element per visit of its series."""

import datetime

from retinome.base_schema import Schema
from retinome.constants import Eye, Modality
from retinome.schemas import Centering


class TimelineVisit(Schema):
    """One analysed image."""

    analysis_id: str
    """Without a server, the name of the result."""
    acquired_at: str | None
    gradable: bool
    """If false, its values are unreliable, and are left out of changes and asymmetries."""
    reasons: list[str]
    um_per_px: float | None
    warnings: list[str]


class NormalRange(Schema):
    """The 2.5th and the 97.5th percentile at the patient's age and sex."""

    low: float
    high: float


class BiomarkerTrend(Schema):
    """The values of one biomarker, and its change from the first to the last gradable visit."""

    label: str
    unit: str
    values: list[float | None]
    reference_ranges: list[NormalRange | None]
    change: float | None = None
    """Null unless the values of all gradable, dated visits are comparable."""
    smallest_detectable_change: float | None = None
    is_significant: bool | None = None
    """Whether `change` exceeds `smallest_detectable_change`; null if either is null."""
    reason: str | None = None
    """Why `is_significant` is null."""


class PredictionTrend(Schema):
    """The probability of each class by one version of a classifier."""

    classifier: str
    version: str | None
    probabilities: dict[str, list[float | None]]


class EstimateTrend(Schema):
    """The estimates by one version of a regressor."""

    classifier: str
    version: str | None
    outcome: str
    values: list[float | None]


class Series(Schema):
    """The visits of one eye that show the same retina and were measured by the same definitions."""

    eye: Eye | None
    modality: Modality
    definitions: str
    centering: Centering | None
    scan_width_mm: int | None
    """The nominal size of an OCTA scan, rounded."""
    visits: list[TimelineVisit]
    """Oldest first, and undated ones last."""
    key_biomarkers: list[str]
    """The biomarkers of the report, each in the unit that most gradable visits have."""
    biomarkers: dict[str, BiomarkerTrend]
    predictions: list[PredictionTrend]
    estimates: list[EstimateTrend]


class EyeDifference(Schema):
    """One biomarker in both eyes."""

    right: float
    left: float
    difference: float
    """Right minus left."""
    relative_difference: float | None
    """`difference` over the mean magnitude of both values; null if that is 0."""


class Asymmetry(Schema):
    """The comparable biomarkers of the best gradable image of each eye on one day."""

    date: datetime.date
    modality: Modality
    right_analysis_id: str
    left_analysis_id: str
    biomarkers: dict[str, EyeDifference]


class Timeline(Schema):
    """One patient's biomarkers and predictions over visits."""

    patient_id: str | None
    patient_id_issuer: str | None
    series: list[Series]
    asymmetry: list[Asymmetry]
    """Oldest first."""
    notes: list[str]
