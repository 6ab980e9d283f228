"""The JSON schema of a comparison. Coordinates and `_px` values are in the baseline's pixels."""

from typing import Literal

from retinome.base_schema import Schema
from retinome.constants import Modality, Structure
from retinome.schemas import Position

RegistrationFailure = Literal["different_eyes", "insufficient_overlap", "insufficient_vessels"]
LesionStatus = Literal["new", "resolved", "persistent", "indeterminate"]


class RegistrationTransform(Schema):
    """Maps a pixel of the baseline to the follow-up's file.

    Each list has the coefficients of 1, x, y, x², xy and y².
    """

    x: list[float]
    y: list[float]


class Registration(Schema):
    """The alignment of two images by their vessels. The numbers are null if none was found."""

    succeeded: bool
    reason: str | None = None
    """Why it failed."""
    failure: RegistrationFailure | None = None
    """`reason` as a stable identifier for programs."""
    residual_px: float | None = None
    """The median distance between the aligned centrelines, matched or not."""
    overlap_fraction: float | None = None
    """The area that both images show, over that of the larger field of view."""
    matched_fraction: float | None = None
    """Of the centrelines in the overlap, in the image that has fewer."""
    rotation_degrees: float | None = None
    """Of the follow-up, clockwise."""
    scale_factor: float | None = None
    """Pixels of the follow-up per pixel of the baseline."""
    transform: RegistrationTransform | None = None


class Change(Schema):
    """One value in both images."""

    baseline: float
    follow_up: float
    change: float
    """`follow_up` minus `baseline`."""
    smallest_detectable_change: float | None
    """The limit of the differences between two images of an unchanged eye; null if unknown."""
    is_significant: bool
    """Whether the absolute `change` exceeds `smallest_detectable_change`."""


class VesselChange(Position):
    """The width of a vessel segment that both images show. (`x`, `y`) is its midpoint."""

    segment_id: int
    """As in the baseline's geometry.json."""
    structure: Structure
    length_px: float
    """The length over which both images have a width."""
    points: list[tuple[float, float]]
    """The centreline as (x, y)."""
    width_px: Change


class LesionChange(Position):
    """A lesion that is segmented in either image. (`x`, `y`) is its centroid."""

    structure: Structure
    status: LesionStatus
    """`indeterminate` if an image has too little contrast there, or it is tiny or at the rim."""
    area_px: float


class ComparisonProvenance(Schema):
    """The versions of the code, the biomarker definitions and the detectable changes."""

    code: str
    definitions: str
    thresholds: str


class Comparison(Schema):
    """The change between two images of one eye, in the retina that both show.

    If the registration failed, nothing is measured.
    """

    modality: Modality
    registration: Registration
    biomarkers: dict[str, Change]
    unavailable: dict[str, str]
    """The reason for each biomarker that is not in `biomarkers`."""
    vessels: list[VesselChange]
    lesions: list[LesionChange]
    notes: list[str]
    provenance: ComparisonProvenance


def build_change(baseline: float, follow_up: float, threshold: float | None) -> Change:
    """Return the change from `baseline` to `follow_up`; `threshold` is the smallest detectable."""
    change = follow_up - baseline
    return Change(
        baseline=baseline,
        follow_up=follow_up,
        change=change,
        smallest_detectable_change=threshold,
        is_significant=threshold is not None and abs(change) > threshold,
    )
