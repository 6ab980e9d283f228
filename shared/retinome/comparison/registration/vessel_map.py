"""The vessels of one image, in coordinates that do not depend on its resolution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from retinome.biomarkers.centerline_points import get_fov_membership
from retinome.biomarkers.context import MeasurementContext
from retinome.biomarkers.graph.vessel_graph import ComplexArray, VesselGraph
from retinome.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Centerlines:
    """Centerline points, as arrays with one element per point."""

    position: ComplexArray
    tangent: ComplexArray
    """A unit vector along the vessel, of either sign."""
    length: FloatArray
    """The centerline length that the point represents."""

    @classmethod
    def from_graph(cls, graph: VesselGraph) -> Self:
        """Return the points of `graph`, in its pixels."""
        return cls(graph.position, graph.normal_y - 1j * graph.normal_x, graph.point_length)

    def select_points(self, index: BoolArray) -> Self:
        """Return the points at `index`."""
        return type(self)(self.position[index], self.tangent[index], self.length[index])

    def subsample_points(self, max_count: int) -> Self:
        """Return up to `max_count` evenly spaced points, which represent the same length."""
        stride = 1 + len(self.position) // max_count
        return type(self)(
            self.position[::stride], self.tangent[::stride], stride * self.length[::stride]
        )

    def find_nearest_points(self, points: ComplexArray, max_distance: float) -> IntArray:
        """Return the index of the point nearest to each of `points`; -1 beyond `max_distance`."""
        _, indices = self._tree.query(_to_columns(points), distance_upper_bound=max_distance)
        return np.where(indices < len(self.position), indices, -1)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(_to_columns(self.position), balanced_tree=False, compact_nodes=False)


@dataclass(frozen=True)
class VesselMap:
    """The mask `structure` of `context`.

    Normalized coordinates have their origin at the center of the grid, and the field size as unit.
    """

    context: MeasurementContext
    structure: str

    @property
    def graph(self) -> VesselGraph:
        return self.context.get_graph(self.structure)

    @cached_property
    def centerlines(self) -> Centerlines:
        """The points of `graph`, in normalized coordinates."""
        centerlines = Centerlines.from_graph(self.graph)
        return Centerlines(
            self.normalize_points(centerlines.position),
            centerlines.tangent,
            centerlines.length / self.context.grid.fov_size_px,
        )

    def normalize_points(self, points: ComplexArray) -> ComplexArray:
        """Return `points`, which are in grid pixels, in normalized coordinates."""
        return (points - self._center) / self.context.grid.fov_size_px

    def denormalize_points(self, points: ComplexArray) -> ComplexArray:
        """Return `points`, which are in normalized coordinates, in grid pixels."""
        return points * self.context.grid.fov_size_px + self._center

    def contains_points(self, points: ComplexArray) -> BoolArray:
        """Return whether each of the normalized `points` is in the field of view."""
        grid_points = self.denormalize_points(points)
        return get_fov_membership(self.context, grid_points.real, grid_points.imag)

    @property
    def _center(self) -> complex:
        return complex(self.context.grid.width - 1, self.context.grid.height - 1) / 2


def _to_columns(points: ComplexArray) -> FloatArray:
    return np.column_stack([points.real, points.imag])
