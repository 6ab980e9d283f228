"""Centerline segments, over which tortuosity is computed."""

from typing import NamedTuple

import numpy as np

from retinome.biomarkers.centerline_points import (
    find_runs,
    get_points_in_region,
    get_points_outside_disc,
)
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError, cache_per_image
from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.types import BoolArray, FloatArray, IntArray

NO_SEGMENT_REASON = "no vessel segment was found in the region"
MIN_SEGMENT_LENGTH_FRACTION = 1 / 64
"""A fraction of the field of view's size."""
# A segment between bifurcations with a larger arc-to-chord ratio is a closed loop.
MAX_ARC_CHORD_RATIO = 8
# A V has an arc-to-chord ratio over the minimum, two nearly straight sides and an apex that is
# sharp or in the disc.
_MIN_V_ARC_CHORD_RATIO = 1.2
_MAX_V_SIDE_ARC_CHORD_RATIO = 1.2
_MIN_APEX_TURN_DEG = 50


class Segments(NamedTuple):
    """Weighted segments. Segment i spans the points `first[i]` to `last[i]`, both included.

    `position` and `cumulative_length` have one element per centerline point, in pixels.
    """

    position: ComplexArray
    cumulative_length: FloatArray
    first: IntArray
    last: IntArray
    weight: FloatArray
    mean_exponent: float = 1
    """0.5 for sliding segments, so that a few very tortuous ones do not dominate the mean."""

    @property
    def arc_lengths(self) -> FloatArray:
        return self.cumulative_length[self.last] - self.cumulative_length[self.first]

    @property
    def chord_lengths(self) -> FloatArray:
        return np.abs(self.position[self.last] - self.position[self.first])

    @property
    def arc_chord_ratios(self) -> FloatArray:
        return self.divide_arc_lengths(self.chord_lengths)

    def divide_arc_lengths(self, lengths: FloatArray) -> FloatArray:
        """Return each arc length over `lengths`, of shape (..., segments); 0/0 gives 1."""
        return (self.arc_lengths + 1e-9) / (lengths + 1e-9)

    def compute_mean(self, values: FloatArray) -> float:
        """Return the weighted mean of `values`, which has one element per segment."""
        return float(self.weight @ values / self.weight.sum())

    def compute_mean_excess(self, ratios: FloatArray) -> float:
        """Return the weighted power mean of `ratios - 1`, with the exponent `mean_exponent`."""
        powers = np.maximum(ratios - 1, 0) ** self.mean_exponent
        return float(self.compute_mean(powers) ** (1 / self.mean_exponent))

    def concatenate(self, other: "Segments") -> "Segments":
        """Return these segments followed by `other`, which belongs to another graph."""
        offset = len(self.position)
        return Segments(
            np.append(self.position, other.position),
            np.append(self.cumulative_length, other.cumulative_length),
            np.append(self.first, other.first + offset),
            np.append(self.last, other.last + offset),
            np.append(self.weight, other.weight),
            self.mean_exponent,
        )

    def select_subset(self, is_selected: BoolArray) -> "Segments":
        """Return the segments with `is_selected`; raise UnmeasurableError if there are none."""
        if not is_selected.any():
            raise UnmeasurableError(NO_SEGMENT_REASON)
        return self._replace(
            first=self.first[is_selected],
            last=self.last[is_selected],
            weight=self.weight[is_selected],
        )


@cache_per_image
def get_branch_segments(context: MeasurementContext, structure: str, region: str) -> Segments:
    """Return the segments of `structure` between bifurcations in `region`, weighted by length."""
    graph = context.get_graph(structure)
    first, last = find_runs(get_points_in_region(context, structure, region), graph.segment_id)
    apexes = find_apexes(context, structure, first, last)
    first, last = np.sort(np.append(first, apexes)), np.sort(np.append(last, apexes))
    arc_lengths = graph.cumulative_length[last] - graph.cumulative_length[first]
    segments = Segments(graph.position, graph.cumulative_length, first, last, arc_lengths)
    is_long = arc_lengths > MIN_SEGMENT_LENGTH_FRACTION * context.grid.fov_size_px
    is_open = arc_lengths < MAX_ARC_CHORD_RATIO * segments.chord_lengths
    return segments.select_subset(is_long & is_open)


def find_apexes(
    context: MeasurementContext, structure: str, first: IntArray, last: IntArray
) -> IntArray:
    """Return the apex of each V-shaped run among the runs of points `first` to `last`.

    An apex is a bifurcation whose parent is missing from the mask, at a crossing or in the disc.
    """
    graph = context.get_graph(structure)
    is_outside_disc = get_points_outside_disc(context, structure)
    turn_offsets = np.array([-1, 0, 1]) * MIN_SEGMENT_LENGTH_FRACTION * context.grid.fov_size_px
    arc_lengths = graph.cumulative_length[last] - graph.cumulative_length[first]
    chord_lengths = np.abs(graph.position[last] - graph.position[first])
    apexes = []
    for index in np.flatnonzero(arc_lengths > _MIN_V_ARC_CHORD_RATIO * chord_lengths):
        run = slice(first[index], last[index] + 1)
        points, arc_positions = graph.position[run], graph.cumulative_length[run]
        side_lengths = np.abs(points - points[0]) + np.abs(points - points[-1])
        apex = side_lengths.argmax()
        if arc_lengths[index] < _MAX_V_SIDE_ARC_CHORD_RATIO * side_lengths[apex]:
            turn_points = np.interp(arc_positions[apex] + turn_offsets, arc_positions, points)
            incoming, outgoing = np.diff(turn_points)
            is_sharp = abs(np.angle(outgoing * incoming.conj(), deg=True)) > _MIN_APEX_TURN_DEG
            if is_sharp or not is_outside_disc[run][apex]:
                apexes.append(first[index] + apex)
    return np.array(apexes, np.intp)
