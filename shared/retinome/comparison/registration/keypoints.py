"""Candidate similarity transforms, from SIFT keypoints of two blurred vessel masks."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.comparison.registration.transform import QuadraticTransform
from retinome.comparison.registration.vessel_map import VesselMap
from retinome.geometry import resize_image

MAX_SCALE_RATIO = 4.0
"""Of the retinal widths of two fields of view that can be registered."""
_BLUR_SIGMA_PX = 0.8
_MAX_KEYPOINT_COUNT = 600
_MAX_MATCH_COUNT = 250
_MAX_CANDIDATE_COUNT = 3
_MIN_CLUSTER_SIZE = 3
# Two matches agree if their similarity factors differ by under this fraction, and each predicts
# the position of the other to within this fraction of their distance.
_MAX_FACTOR_ERROR_FRACTION = 0.35
# The next two are in normalized coordinates.
_MAX_INLIER_ERROR = 0.015
_MIN_INLIER_SPREAD = 0.01


class _Keypoints(NamedTuple):
    """Keypoints in normalized coordinates. `frame` has the size as modulus, and the direction."""

    position: ComplexArray
    frame: ComplexArray
    descriptors: NDArray[np.float32]


def propose_transforms(
    source: VesselMap, target: VesselMap, field_size_px: int
) -> Iterator[QuadraticTransform]:
    """Yield similarities from `source` to `target` in normalized coordinates, likeliest first.

    Keypoints are detected after resizing each field of view to `field_size_px`.
    """
    first, second = (_detect_keypoints(vessels, field_size_px) for vessels in (source, target))
    if min(len(first.position), len(second.position)) < _MIN_CLUSTER_SIZE:
        return
    similarities = first.descriptors @ second.descriptors.T
    rows, columns = np.arange(len(similarities)), similarities.argmax(axis=1)
    second_best, best = np.sqrt(1.001 - np.partition(similarities, -2, axis=1)[:, -2:]).T
    rows = np.argsort(best / second_best, kind="stable")[:_MAX_MATCH_COUNT]
    sources, targets = first.position[rows], second.position[columns[rows]]
    factors = second.frame[columns[rows]] / first.frame[rows]
    offsets = targets - targets[:, None]
    errors = np.abs(offsets - factors[:, None] * (sources - sources[:, None]))
    agrees = (errors <= _MAX_FACTOR_ERROR_FRACTION * np.abs(offsets)) & (
        np.abs(factors / factors[:, None] - 1) < _MAX_FACTOR_ERROR_FRACTION
    )
    agrees &= agrees.T
    for _ in range(_MAX_CANDIDATE_COUNT):
        cluster = np.flatnonzero(agrees[agrees.sum(axis=1).argmax()])
        if len(cluster) < _MIN_CLUSTER_SIZE:
            return
        agrees[cluster] = agrees[:, cluster] = False
        if transform := _fit_similarity(sources[cluster], targets[cluster]):
            yield transform


def _detect_keypoints(vessels: VesselMap, field_size_px: int) -> _Keypoints:
    """Return the keypoints of `vessels`, with RootSIFT descriptors of unit length."""
    grid = vessels.context.grid
    width, height = (
        max(8, round(size * field_size_px / grid.fov_size_px)) for size in (grid.width, grid.height)
    )
    coverage = resize_image(
        vessels.context.get_mask(vessels.structure) * np.uint8(255), width, height
    )
    keypoints, descriptors = cv2.SIFT.create(_MAX_KEYPOINT_COUNT).detectAndCompute(
        cv2.GaussianBlur(coverage, (0, 0), _BLUR_SIGMA_PX), None
    )
    x, y, size, angle = np.reshape([(*k.pt, k.size, k.angle) for k in keypoints], (-1, 4)).T
    position = (x + 0.5) * grid.width / width + 1j * (y + 0.5) * grid.height / height - (0.5 + 0.5j)
    histograms = np.asarray(descriptors if keypoints else np.empty((0, 128)), np.float32)
    return _Keypoints(
        vessels.normalize_points(position),
        size * np.exp(1j * np.radians(angle)),
        np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1)),
    )


def _fit_similarity(sources: ComplexArray, targets: ComplexArray) -> QuadraticTransform | None:
    """Return the similarity of `sources` to `targets` by RANSAC, or None if it is degenerate."""
    if sources.std() < _MIN_INLIER_SPREAD:
        return None
    matrix, _ = cv2.estimateAffinePartial2D(
        sources.view(np.float64).reshape(-1, 2),
        targets.view(np.float64).reshape(-1, 2),
        ransacReprojThreshold=_MAX_INLIER_ERROR,
    )
    if matrix is None:
        return None
    factor, _, offset = matrix[0] + 1j * matrix[1]
    if not 1 / MAX_SCALE_RATIO <= abs(factor) <= MAX_SCALE_RATIO:
        return None
    return QuadraticTransform.from_similarity(factor, offset)
