"""The vessel graph: the centerlines, widths and junctions of a vessel mask."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retinome.types import BoolArray, FloatArray, IntArray

ComplexArray = NDArray[np.complex128]
"""Points or direction vectors as x + iy."""

MAX_POINTS_PER_FOV = 640
"""Centerline points are 1 px apart, or the field of view's size over this if that is larger."""
# A branch counts as 0 bifurcations at the first caliber ratio, rising linearly to 1 at the second.
_MIN_BRANCH_RATIO = 0.6
_FULL_BRANCH_RATIO = 0.9


class PrefixSums(NamedTuple):
    """Cumulative sums over the points. A difference is the total between two points."""

    width: FloatArray
    valid_width_count: FloatArray
    bifurcation_count: FloatArray


class HalfEdges(NamedTuple):
    """The pruned skeleton's topology, as arrays with one element per edge end, sorted by node.

    Nodes, which include endpoints, are numbered consecutively from 0. Lengths are in pixels.
    """

    node: IntArray
    opposite_node: IntArray
    position: ComplexArray
    """The position of `node`."""
    direction: ComplexArray
    """The unit vector along which the edge leaves `node`."""
    length: FloatArray
    radius: FloatArray


@dataclass(frozen=True)
class Junctions:
    """Bifurcations and crossings, as arrays with one element per junction, in pixels."""

    x: FloatArray
    y: FloatArray
    is_crossing: BoolArray
    half_edges: HalfEdges
    """The edges of all nodes, with one element per half-edge instead."""


@dataclass(frozen=True)
class VesselGraph:
    """Smooth sub-pixel centerlines, as arrays with one element per point, in pixels.

    A vessel continues through crossings and past its branches. Its points are contiguous and
    ordered along it.
    """

    x: FloatArray
    y: FloatArray
    normal_x: FloatArray
    normal_y: FloatArray
    curvature: FloatArray
    """Signed, in 1/px."""
    width: FloatArray
    """Along the normal; 0 near a junction, where the width is undefined."""
    vessel_id: IntArray
    """The index of the point's vessel, in ascending order."""
    branch_ratio: FloatArray
    """The caliber of a branch that starts here over the vessel's caliber; 0 if there is none."""
    junctions: Junctions

    @cached_property
    def position(self) -> ComplexArray:
        return np.asarray(self.x + 1j * self.y)

    @cached_property
    def segment_id(self) -> IntArray:
        """A label that changes at every bifurcation and between vessels."""
        return np.asarray(self.vessel_id + np.cumsum(self.branch_ratio > 0))

    @cached_property
    def step_length(self) -> FloatArray:
        """The distance from the previous point; 0 at the first point of a vessel."""
        is_same_vessel = np.diff(self.vessel_id) == 0
        step_length = np.zeros(len(self.x))
        step_length[1:] = np.sqrt(np.diff(self.x) ** 2 + np.diff(self.y) ** 2) * is_same_vessel
        return step_length

    @cached_property
    def cumulative_length(self) -> FloatArray:
        """The prefix sum of `step_length`. A difference within one vessel is an arc length."""
        return np.cumsum(self.step_length)

    @cached_property
    def point_length(self) -> FloatArray:
        """The centerline length assigned to the point: half of each adjacent step."""
        return (self.step_length + np.roll(self.step_length, -1)) / 2

    @cached_property
    def valid_length(self) -> FloatArray:
        """`point_length` where the width is defined; 0 near junctions."""
        return self.point_length * (self.width > 0)

    @cached_property
    def vessel_lengths(self) -> FloatArray:
        """The length of each vessel, indexed by vessel id."""
        return np.asarray(np.bincount(self.vessel_id, self.step_length), np.float64)

    @cached_property
    def prefix_sums(self) -> PrefixSums:
        bifurcation_counts = np.clip(
            (self.branch_ratio - _MIN_BRANCH_RATIO) / (_FULL_BRANCH_RATIO - _MIN_BRANCH_RATIO), 0, 1
        )
        return PrefixSums(*np.cumsum([self.width, self.width > 0, bifurcation_counts], axis=1))

    def find_inflections(self, max_radius_px: float) -> IntArray:
        """Return the indices of the points where the curvature changes sign.

        A bend with a radius over `max_radius_px` counts as straight.
        """
        curved = np.flatnonzero(np.abs(self.curvature) > 1 / max_radius_px)
        changes_sign = np.diff(self.curvature[curved] > 0) & (np.diff(self.vessel_id[curved]) == 0)
        return np.asarray((curved[:-1][changes_sign] + curved[1:][changes_sign]) // 2)
