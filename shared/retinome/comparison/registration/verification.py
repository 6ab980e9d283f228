"""The test of whether a transform aligns two sets of vessels better than chance does."""

from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from retinome.comparison.registration.refinement import map_centerlines, match_centerlines
from retinome.comparison.registration.transform import QuadraticTransform
from retinome.comparison.registration.vessel_map import Centerlines, VesselMap

# As a fraction of the larger field of view, and at least in pixels of the coarser image.
_MATCH_TOLERANCE = 0.004
_MIN_MATCH_TOLERANCE_PX = 1.5
# On DeepDRiD's training images, pairs of one eye score about 0.5 or more, with a significance over
# 0.7. Different eyes reach such a score only over a few vessels, with a significance under 0.35.
_MIN_SCORE = 0.3
_MIN_SIGNIFICANCE = 0.55
# A capillary mesh scores low, because it differs between scans, but over a far greater length.
_MIN_MESH_SIGNIFICANCE = 0.9
# Displacements, in tolerances, at which centerlines coincide only by chance.
_CHANCE_OFFSETS = 8 * np.exp(2j * np.pi * np.arange(3) / 3)
_MAX_POINT_COUNT = 1200
_MAX_ANISOTROPY = 0.2


class Agreement(NamedTuple):
    """How well two sets of centerlines coincide in their overlap."""

    matched_fraction: float = 0
    """Of the centerlines of the image that has fewer: blur and shadows hide vessels."""
    chance_fraction: float = 0
    length: float = 0
    """The length of these centerlines, in units of 250 tolerances: usually one field of view."""
    residual: float = 0
    """Their median distance from the other image's, in the target's normalized coordinates."""

    @property
    def score(self) -> float:
        """Cohen's kappa: 0 for agreement by chance, and 1 for complete agreement."""
        return (self.matched_fraction - self.chance_fraction) / (1 - self.chance_fraction + 1e-9)

    @property
    def significance(self) -> float:
        """`score` in proportion to its standard error, which falls with the root of `length`."""
        return self.score * sqrt(self.length)

    @property
    def is_same_eye(self) -> bool:
        min_significance = _MIN_SIGNIFICANCE if self.score >= _MIN_SCORE else _MIN_MESH_SIGNIFICANCE
        return self.significance >= min_significance


def compute_match_tolerance(
    transform: QuadraticTransform, source: VesselMap, target: VesselMap
) -> float:
    """Return the largest distance between matched centerlines, in the coordinates of `target`."""
    scale_factor = _compute_scale_factor(transform)
    pixel_size = max(
        scale_factor / source.context.grid.fov_size_px, 1 / target.context.grid.fov_size_px
    )
    return max(_MATCH_TOLERANCE * max(1, scale_factor), _MIN_MATCH_TOLERANCE_PX * pixel_size)


def measure_agreement(
    transform: QuadraticTransform, source: VesselMap, target: VesselMap
) -> Agreement:
    """Return the agreement of `target` with `source` under `transform`; none if it is distorted."""
    source_sample = source.centerlines.subsample_points(_MAX_POINT_COUNT)
    mapped_sample = map_centerlines(source_sample, transform)
    is_shared = target.contains_points(mapped_sample.position)
    shared_points = source_sample.position[is_shared]
    if not is_shared.any() or transform.compute_anisotropies(shared_points).max() > _MAX_ANISOTROPY:
        return Agreement()
    target_sample = target.centerlines.subsample_points(_MAX_POINT_COUNT)
    preimages = transform.invert_points(target_sample.position, shared_points.mean())
    target_sample = target_sample.select_points(source.contains_points(preimages))
    sample, dense = mapped_sample.select_points(is_shared), target.centerlines
    if target_sample.length.sum() < sample.length.sum():
        sample, dense = target_sample, map_centerlines(source.centerlines, transform)
    if len(sample.position) == 0:
        return Agreement()
    tolerance = compute_match_tolerance(transform, source, target)
    matched_fraction, *chance_fractions = (
        match_centerlines(
            replace(sample, position=sample.position + offset * tolerance), dense, tolerance
        ).is_matched.mean()
        for offset in (0, *_CHANCE_OFFSETS)
    )
    return Agreement(
        float(matched_fraction),
        float(np.mean(chance_fractions)),
        float(sample.length.sum() * _MATCH_TOLERANCE / tolerance),
        _compute_median_distance(sample, dense),
    )


def _compute_scale_factor(transform: QuadraticTransform) -> float:
    return float(abs(transform.compute_similarity_factors(np.zeros(1, np.complex128))[0]))


def _compute_median_distance(source: Centerlines, target: Centerlines) -> float:
    """Return the median distance of all points of `source`, matched or not, from `target`."""
    indices = target.find_nearest_points(source.position, np.inf)
    offsets = (source.position - target.position[indices]) * target.tangent[indices].conj()
    # A point of `target` represents a line segment of its length.
    overshoots = np.maximum(np.abs(offsets.real) - target.length[indices] / 2, 0)
    return float(np.median(np.hypot(overshoots, offsets.imag)))
