"""The position of each bifurcation, and the angle between its daughters."""

from typing import NamedTuple

import numpy as np

from retinome.biomarkers.context import MeasurementContext, cache_per_image
from retinome.biomarkers.graph.vessel_graph import ComplexArray, HalfEdges
from retinome.types import FloatArray

# The cost of 1 px of path outside the mask, which connects a fragment to the disc.
_GAP_COST_FACTOR = 8
# A path through a crossing or a gap can reach a bifurcation through a daughter. Such a parent is
# rejected by the angle that it gives, or by its radius over the widest branch's.
_MAX_DAUGHTER_ANGLE_DEG = 140
_MIN_PARENT_RADIUS_RATIO = 0.8


class Bifurcations(NamedTuple):
    """Arrays with one element per bifurcation."""

    position: ComplexArray
    angle_deg: FloatArray


@cache_per_image
def get_bifurcations(context: MeasurementContext, structure: str) -> Bifurcations:
    """Return the nodes of `structure` where three edges meet, outside the disc."""
    half_edges = context.get_graph(structure).junctions.half_edges
    # Half-edge indices, of shape (bifurcations, 3).
    branches = np.flatnonzero(np.bincount(half_edges.node)[half_edges.node] == 3).reshape(-1, 3)
    positions, directions = half_edges.position[branches[:, 0]], half_edges.direction[branches]
    # Column k is the angle between the daughters if branch k is the parent.
    angles = np.abs(np.angle(directions[:, [1, 2, 0]] * directions[:, [2, 0, 1]].conj(), deg=True))
    min_angles = angles.min(axis=1)
    disc = context.find_ellipse("disc")
    if disc is None or len(branches) == 0:
        return Bifurcations(positions, min_angles)

    rim_distances = np.abs(half_edges.position - complex(*disc.center)) - disc.diameter / 2
    path_costs = _compute_path_costs(half_edges, _GAP_COST_FACTOR * np.maximum(rim_distances, 0))
    parents = np.arange(len(branches)), path_costs[branches].argmin(axis=1)
    radii = half_edges.radius[branches]
    is_parent_plausible = (angles[parents] <= _MAX_DAUGHTER_ANGLE_DEG) & (
        radii[parents] >= _MIN_PARENT_RADIUS_RATIO * radii.max(axis=1)
    )
    daughter_angles = np.where(is_parent_plausible, angles[parents], min_angles)
    is_outside_disc = rim_distances[branches[:, 0]] > 0
    return Bifurcations(positions[is_outside_disc], daughter_angles[is_outside_disc])


def _compute_path_costs(half_edges: HalfEdges, direct_costs: FloatArray) -> FloatArray:
    """Return the cost of the cheapest path to the disc that starts along each half-edge.

    A path follows edges at the cost of their length, and may leave the graph at any node for that
    node's `direct_costs`, which has one element per half-edge. This is Bellman-Ford.
    """
    node_starts = np.flatnonzero(np.diff(half_edges.node, prepend=-1))
    node_costs = direct_costs[node_starts]
    while True:
        path_costs = half_edges.length + node_costs[half_edges.opposite_node]
        relaxed_costs = np.minimum(node_costs, np.minimum.reduceat(path_costs, node_starts))
        if np.array_equal(relaxed_costs, node_costs):
            return np.asarray(path_costs)
        node_costs = relaxed_costs
