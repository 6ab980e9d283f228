"""Trace the temporal arcades through the points where vessels intersect circles around the disc.

An arcade is the chain of intersections with the largest sum of squared widths. The widest vessel
on a single circle is often another one: a branch that runs to the periphery, or a merged pair.
"""

from typing import NamedTuple

import numpy as np

from retinome.biomarkers.context import MeasurementTarget
from retinome.biomarkers.graph.vessel_graph import ComplexArray, VesselGraph
from retinome.types import FloatArray, IntArray

# Circle i has a radius of i / _CIRCLES_PER_DISTANCE disc-to-fovea distances. The circles beyond the
# fovea only select the vessel: an arcade stays wide and in view there.
_CIRCLES_PER_DISTANCE = 20
_FIRST_CIRCLE = 10
_LAST_MEASURED_CIRCLE = 20
_LAST_TRACED_CIRCLE = 32
# Angles from the disc-to-fovea axis.
_MIN_ARCADE_ANGLE_DEG = 10
_MAX_ARCADE_ANGLE_DEG = 110
# Limits between consecutive intersections of a chain, which bridges junctions and gaps in the mask.
_MAX_CIRCLE_STEP = 4
_MAX_ANGLE_STEP_DEG = 10
_MAX_SAME_VESSEL_ANGLE_STEP_DEG = 20


class _Intersections(NamedTuple):
    """Arrays with one element per intersection of a vessel with a circle, sorted by circle."""

    circle: IntArray
    angle_deg: FloatArray
    """Signed, from the disc-to-fovea axis."""
    width: FloatArray
    vessel_id: IntArray


def find_arcade_points(target: MeasurementTarget) -> ComplexArray:
    """Return the arcades' points on the measured circles, of shape (2, 11); NaN where absent.

    In their coordinates, the disc's center is at 0 and the fovea at 1.
    """
    context, graph = target.context, target.graph
    context.get_disc_fovea_distance()  # Raises if the fovea lies inside the disc.
    disc, fovea = complex(*context.get_ellipse("disc").center), complex(*context.get_fovea())
    intersections = _intersect_circles(graph, (graph.position - disc) * (1 / (fovea - disc)))
    points = np.full((2, _LAST_TRACED_CIRCLE + 1), np.nan, np.complex128)
    for arcade_points, sign in zip(points, (1, -1), strict=True):
        angles = sign * intersections.angle_deg
        is_candidate = (angles > _MIN_ARCADE_ANGLE_DEG) & (angles < _MAX_ARCADE_ANGLE_DEG)
        candidates = _Intersections._make(array[is_candidate] for array in intersections)
        chain = _find_widest_chain(candidates)
        circles, directions = candidates.circle[chain], np.radians(candidates.angle_deg[chain])
        arcade_points[circles] = circles / _CIRCLES_PER_DISTANCE * np.exp(1j * directions)
    return points[:, _FIRST_CIRCLE : _LAST_MEASURED_CIRCLE + 1]


def _intersect_circles(graph: VesselGraph, positions: ComplexArray) -> _Intersections:
    """Return where `graph`, whose points are `positions`, intersects the traced circles."""
    bands = (np.abs(positions) * _CIRCLES_PER_DISTANCE).astype(np.intp)
    circles = np.maximum(bands[:-1], bands[1:])
    indices = np.flatnonzero(
        (bands[:-1] != bands[1:])
        & (np.diff(graph.vessel_id) == 0)
        & (circles >= _FIRST_CIRCLE)
        & (circles <= _LAST_TRACED_CIRCLE)
    )
    indices = indices[np.argsort(circles[indices], kind="stable")]
    # A point near a junction takes the smaller of the nearest valid widths along its vessel.
    valid_indices = np.flatnonzero(graph.width > 0)
    widths = np.full(len(indices), np.inf)
    if len(valid_indices):
        ranks = np.searchsorted(valid_indices, indices, "right")
        neighbors = valid_indices.take(np.stack([ranks - 1, ranks]), mode="clip")
        is_same_vessel = graph.vessel_id[neighbors] == graph.vessel_id[indices]
        widths = graph.width[neighbors].min(axis=0, where=is_same_vessel, initial=np.inf)
    return _Intersections(
        circle=circles[indices],
        angle_deg=np.angle(positions[indices] + positions[indices + 1], deg=True),
        width=np.nan_to_num(widths, posinf=0),
        vessel_id=graph.vessel_id[indices],
    )


def _find_widest_chain(intersections: _Intersections) -> list[int]:
    """Return the indices of the chain of `intersections` with the largest sum of squared widths."""
    circles, angles, widths, vessel_ids = intersections
    if len(circles) == 0:
        return []
    # Element (i, j) is for the step from intersection j outward to i.
    circle_steps, angle_steps = circles[:, None] - circles, np.abs(angles[:, None] - angles)
    is_same_vessel = (vessel_ids[:, None] == vessel_ids) & (circle_steps == 1)
    max_angle_steps = np.where(is_same_vessel, _MAX_SAME_VESSEL_ANGLE_STEP_DEG, _MAX_ANGLE_STEP_DEG)
    is_linked = (
        (circle_steps > 0) & (circle_steps <= _MAX_CIRCLE_STEP) & (angle_steps <= max_angle_steps)
    )
    scores = widths**2
    _, circle_starts = np.unique(circles, return_index=True)
    for start, end in zip(circle_starts, [*circle_starts[1:], len(circles)], strict=True):
        scores[start:end] += (is_linked[start:end] * scores).max(axis=1)
    chain = [int(scores.argmax())]
    while (previous_scores := is_linked[chain[-1]] * scores).any():
        chain.append(int(previous_scores.argmax()))
    return chain
