"""Biomarker extraction that checks the declared scale and eye against the anatomy."""

from dataclasses import replace
from typing import NamedTuple

from retinome.biomarkers.context import NO_SCALE_REASON
from retinome.biomarkers.extractor import Measurements, extract_biomarkers
from retinome.constants import Eye
from retinome.images.checks import anatomy
from retinome.images.image import Image
from retinome.types import Point, Segmentation


class CheckedMeasurements(NamedTuple):
    """Measurements, their image without a contradicted scale, and the eye that it shows."""

    image: Image
    measurements: Measurements
    observed_eye: Eye | None


def measure_with_checks(
    image: Image,
    segmentation: Segmentation,
    *,
    inferred_eye: Eye | None,
    scale_conflict: str | None,
    is_anatomy_reliable: bool,
) -> CheckedMeasurements:
    """Measure `image`, without a scale that `segmentation` contradicts. Note a contradicted eye.

    `inferred_eye` applies if `image` declares none. `scale_conflict` says why a scale was already
    discarded. Nothing is checked unless `is_anatomy_reliable`.
    """
    declared_eye, observed_eye, eye_conflict = image.eye, None, None
    image = replace(image, eye=declared_eye or inferred_eye)
    measurements = extract_biomarkers(image, segmentation)
    if is_anatomy_reliable:
        landmark = measurements.disc
        disc = landmark and anatomy.Disc(Point(landmark.x, landmark.y), landmark.diameter_px)
        observed_eye = anatomy.find_observed_eye(disc, segmentation.fovea, image.aspect)
        eye_conflict = anatomy.describe_eye_conflict(declared_eye, observed_eye)
        if image.spacing:
            scale_conflict = anatomy.describe_scale_conflict(image.spacing, segmentation, disc)
    if scale_conflict and image.spacing:
        image = replace(image, spacing=None, unscaled_aspect=image.aspect)
        measurements = extract_biomarkers(image, segmentation)
    if scale_conflict:
        measurements = _explain_scale_conflict(measurements, scale_conflict)
    if eye_conflict:  # The quadrants already follow the observed eye.
        note = f"Check the laterality: {eye_conflict}. The tag is wrong, or the image is mirrored."
        measurements = replace(measurements, notes=[note, *measurements.notes])
    return CheckedMeasurements(image, measurements, observed_eye)


def _explain_scale_conflict(measurements: Measurements, conflict: str) -> Measurements:
    """Return `measurements` with `conflict` as a note, and in place of NO_SCALE_REASON."""
    note = f"The scale was not used: {conflict}."
    unavailable = {
        name: conflict if reason == NO_SCALE_REASON else reason
        for name, reason in measurements.unavailable.items()
    }
    return replace(measurements, unavailable=unavailable, notes=[note, *measurements.notes])
