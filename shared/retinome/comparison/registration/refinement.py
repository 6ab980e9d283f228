"""Refinement of a transform by iterative closest points between two sets of centerlines."""

from typing import NamedTuple

import numpy as np

from retinome.comparison.registration.transform import QuadraticTransform, compute_monomials
from retinome.comparison.registration.vessel_map import Centerlines
from retinome.types import BoolArray, FloatArray, IntArray

# The sine of 25 degrees.
_MAX_DIRECTION_SINE = 0.42
_MIN_MATCH_COUNT = 20
# Each row is 0 for a similarity: the difference of the linear terms, and the quadratic terms.
# Penalizing them leaves a similarity wherever the matches do not determine a distortion.
_DISTORTION_TERMS = np.vstack([[0, 1j, -1, 0, 0, 0], np.eye(6)[3:]])
_DISTORTION_ROWS = np.block(
    [
        [_DISTORTION_TERMS.real, -_DISTORTION_TERMS.imag],
        [_DISTORTION_TERMS.imag, _DISTORTION_TERMS.real],
    ]
)
_DISTORTION_PENALTY = _DISTORTION_ROWS.T @ _DISTORTION_ROWS
# Per unit of squared tolerance, so that the penalty falls as the matches become reliable.
_PENALTY_WEIGHT = 3000


class Matches(NamedTuple):
    """For each source point, its nearest target point, and whether they are on one vessel."""

    target_indices: IntArray
    is_matched: BoolArray
    offsets: FloatArray
    """The signed distance from the target's centerline; meaningless unless `is_matched`."""


def map_centerlines(centerlines: Centerlines, transform: QuadraticTransform) -> Centerlines:
    """Return the image of `centerlines` under `transform`."""
    tangents = transform.map_vectors(centerlines.position, centerlines.tangent)
    stretches = np.abs(tangents) + 1e-12
    position = transform.map_points(centerlines.position)
    return Centerlines(position, tangents / stretches, centerlines.length * stretches)


def match_centerlines(source: Centerlines, target: Centerlines, tolerance: float) -> Matches:
    """Match each point of `source` to a parallel centerline of `target` within `tolerance`."""
    indices = target.find_nearest_points(source.position, tolerance)
    rotations = target.tangent[indices].conj()
    is_parallel = np.abs((source.tangent * rotations).imag) < _MAX_DIRECTION_SINE
    offsets = ((source.position - target.position[indices]) * rotations).imag
    return Matches(indices, (indices >= 0) & is_parallel, offsets)


def refine_transform(
    transform: QuadraticTransform,
    source: Centerlines,
    target: Centerlines,
    tolerances: FloatArray,
) -> QuadraticTransform:
    """Return `transform` after one robust point-to-line step for each of `tolerances`."""
    monomials = compute_monomials(source.position)
    for tolerance in tolerances:
        matches = match_centerlines(map_centerlines(source, transform), target, tolerance)
        is_matched = matches.is_matched
        if np.count_nonzero(is_matched) < _MIN_MATCH_COUNT:
            break
        offsets = matches.offsets[is_matched]
        normals = 1j * target.tangent[matches.target_indices[is_matched], None]
        terms = monomials[is_matched] * normals
        jacobian = np.hstack([terms.real, terms.imag])
        weighted_jacobian = jacobian.T * (1 - (offsets / tolerance) ** 2) ** 2  # Tukey's biweight.
        penalty = _PENALTY_WEIGHT * tolerance**2 * _DISTORTION_PENALTY
        parameters = np.append(transform.coefficients.real, transform.coefficients.imag)
        parameters -= np.linalg.solve(
            weighted_jacobian @ jacobian + penalty + 1e-6 * np.eye(len(parameters)),
            weighted_jacobian @ offsets + penalty @ parameters,
        )
        transform = QuadraticTransform(parameters[:6] + 1j * parameters[6:])
    return transform
