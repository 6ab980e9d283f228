"""The search for a transform that aligns the vessels of two images."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from retinome.biomarkers.context import MeasurementContext, UnmeasurableError
from retinome.comparison.registration.keypoints import propose_transforms
from retinome.comparison.registration.refinement import refine_transform
from retinome.comparison.registration.transform import QuadraticTransform
from retinome.comparison.registration.verification import (
    Agreement,
    compute_match_tolerance,
    measure_agreement,
)
from retinome.comparison.registration.vessel_map import VesselMap
from retinome.constants import Structure

# In order of preference. An angiogram's capillaries differ between scans more than its large
# vessels do.
_STRUCTURES: tuple[Structure, ...] = ("large_vessels", "vessels", "deep_vessels")
# The first size registers most pairs, from their widest vessels.
_KEYPOINT_FIELD_SIZES_PX = (112, 192, 320)
# The tolerance of each step, in match tolerances.
_COARSE_SCHEDULE = np.array([6, 5, 5, 4, 3, 2.5, 2, 1.5])
_FINE_SCHEDULE = np.array([3, 2, 1.5, 1, 1])
_COARSE_POINT_COUNT = 500
_FINE_POINT_COUNT = 1200
# A lower score may be a local optimum that aligns only part of the overlap, so the search goes on.
_CONCLUSIVE_SCORE = 0.5
# In field sizes. With shorter centerlines, no pair can pass the verification.
_MIN_CENTERLINE_LENGTH = 0.5


class Candidate(NamedTuple):
    """A transform from `source` to `target` in normalized coordinates, and its verification."""

    transform: QuadraticTransform
    source: VesselMap
    target: VesselMap
    agreement: Agreement


def has_enough_vessels(context: MeasurementContext) -> bool:
    """Return True if a vessel mask of `context` is long enough to be registered."""
    return any(_is_usable(VesselMap(context, structure)) for structure in _STRUCTURES)


def find_best_candidate(
    baseline: MeasurementContext, follow_up: MeasurementContext
) -> Candidate | None:
    """Return the best transform that shows the two images to be of one eye, or None."""
    verified = []
    for candidate in iter_candidates(baseline, follow_up):
        if candidate.agreement.is_same_eye:
            verified.append(candidate)
            if candidate.agreement.score >= _CONCLUSIVE_SCORE:
                break
    return max(verified, key=lambda candidate: candidate.agreement.significance, default=None)


def iter_candidates(
    baseline: MeasurementContext, follow_up: MeasurementContext
) -> Iterator[Candidate]:
    """Yield refined transforms from `baseline` to `follow_up`, the cheapest to find first."""
    for structure in _STRUCTURES:
        source, target = VesselMap(baseline, structure), VesselMap(follow_up, structure)
        if not (_is_usable(source) and _is_usable(target)):
            continue
        for field_size_px in _KEYPOINT_FIELD_SIZES_PX:
            for transform in propose_transforms(source, target, field_size_px):
                yield _refine_candidate(transform, source, target)


def _is_usable(vessels: VesselMap) -> bool:
    try:
        return bool(vessels.centerlines.length.sum() >= _MIN_CENTERLINE_LENGTH)
    except UnmeasurableError:
        return False


def _refine_candidate(
    transform: QuadraticTransform, source: VesselMap, target: VesselMap
) -> Candidate:
    tolerance = compute_match_tolerance(transform, source, target)
    for schedule, point_count in (
        (_COARSE_SCHEDULE, _COARSE_POINT_COUNT),
        (_FINE_SCHEDULE, _FINE_POINT_COUNT),
    ):
        is_shared = target.contains_points(transform.map_points(source.centerlines.position))
        points = source.centerlines.select_points(is_shared).subsample_points(point_count)
        transform = refine_transform(transform, points, target.centerlines, schedule * tolerance)
    return Candidate(transform, source, target, measure_agreement(transform, source, target))
