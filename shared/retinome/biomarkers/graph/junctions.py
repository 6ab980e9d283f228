"""Link skeleton edges into vessels: prune spurs, merge junctions and pair the edges at each one.

Edge i has the half-edges 2i at its start and 2i + 1 at its end, so the twin of h is `h ^ 1`.
"""

from typing import NamedTuple

import numpy as np

from retinome.biomarkers.graph.skeleton import SkeletonEdges, estimate_radii, skeletonize_mask
from retinome.biomarkers.graph.vessel_graph import ComplexArray, HalfEdges, Junctions
from retinome.runtime.jit import jit_cached
from retinome.types import BoolArray, FloatArray, IntArray, Mask

# Two edges form one vessel if their turn in radians, plus the weighted log of their caliber ratio,
# is under the maximum cost.
_MAX_PAIRING_COST = 1.2
_CALIBER_COST_WEIGHT = 0.8
_MIN_COLLINEAR_COSINE = np.cos(np.radians(25))
# A junction extends this many vessel radii from its node.
_JUNCTION_EXTENT_RADII = 1.5
# Edge lengths, as multiples of the sum of the radii at both ends.
_MAX_OVERLAP_LENGTH_RATIO = 0.75
_MAX_CROSSING_LENGTH_RATIO = 3
# A crossing has under 10 adjacent junctions, and a dense capillary mesh under 30.
_MAX_CLUSTER_NODE_COUNT = 40
_PRUNING_PASS_COUNT = 2
_MIN_SPUR_TOLERANCE_PX = 2.0
# The field of view's size is divided by these to give lengths in pixels.
_SPUR_TOLERANCE_DIVISOR = 256
_DIRECTION_BASELINE_DIVISOR = 48


class VesselPaths(NamedTuple):
    """Skeleton pixels in order along each vessel. Vessel i starts at index `starts[i]`."""

    x: FloatArray
    y: FloatArray
    radius: FloatArray
    """An estimate of half the width, in pixels; 0 near a junction."""
    branch_ratio: FloatArray
    """As in `VesselGraph`."""
    starts: IntArray
    junctions: Junctions


def link_edges(mask: Mask, edges: SkeletonEdges, fov_size_px: float) -> VesselPaths:
    """Return the vessels that the `edges` of `mask` form. Pruning scales with `fov_size_px`."""
    graph = _HalfEdgeGraph(mask, edges)
    tolerance_px = max(_MIN_SPUR_TOLERANCE_PX, fov_size_px / _SPUR_TOLERANCE_DIVISOR)
    # A diagonal vessel with a serrated edge can have a spur at every pixel of its skeleton.
    # Contracting those junctions would collapse the whole vessel into one node.
    if (is_clustered := graph.find_large_clusters()).any():
        graph.prune_spurs(tolerance_px, is_clustered)
        # The spurs kept the skeleton two pixels wide.
        graph = _HalfEdgeGraph(mask, skeletonize_mask(graph.draw_active_edges(mask.shape)))
    graph.contract_edges(graph.find_adjacent_junctions())
    has_overlapping_nodes = graph.length < _MAX_OVERLAP_LENGTH_RATIO * graph.radius_sum + 1
    graph.contract_edges(graph.select_shortest(graph.find_inner_edges() & has_overlapping_nodes))
    for _ in range(_PRUNING_PASS_COUNT):
        graph.prune_spurs(tolerance_px)
    directions = graph.compute_directions(fov_size_px / _DIRECTION_BASELINE_DIVISOR)
    graph.contract_edges(graph.select_shortest(graph.find_crossing_edges(directions)))
    return graph.build_paths(directions)


class _HalfEdgeGraph:
    """A mutable skeleton graph. Every array but `positions` has one element per half-edge."""

    def __init__(self, mask: Mask, edges: SkeletonEdges) -> None:
        y, x = np.divmod(edges.pixels, mask.shape[1])
        self.positions = x + 1j * y
        # The half-edge's first index in `positions`, and the index step towards its twin.
        self.origin = np.column_stack([edges.starts[:-1], edges.starts[1:] - 1]).ravel()
        self.stride = np.tile([1, -1], len(edges.starts) - 1)
        self.twin = np.arange(len(self.origin)) ^ 1
        self.step_count = np.abs(self.origin - self.origin[self.twin])
        arc_positions = np.cumsum(np.abs(np.diff(self.positions, prepend=0)))
        self.length = np.abs(arc_positions[self.origin] - arc_positions[self.origin[self.twin]])
        node_pixels, self.node = np.unique(edges.pixels[self.origin], return_inverse=True)
        self.node_radius = estimate_radii(mask, node_pixels)[self.node]
        # The mean of the radii at one third and two thirds of the edge.
        sample_indices = self.origin + self.stride * (self.step_count // 3)
        sampled_radii = estimate_radii(mask, edges.pixels[sample_indices])
        self.edge_radius = (sampled_radii + sampled_radii[self.twin]) / 2
        self.is_active = np.ones(len(self.origin), np.bool_)

    @property
    def radius_sum(self) -> FloatArray:
        """The sum of the node radii at both ends of the edge."""
        return np.asarray(self.node_radius + self.node_radius[self.twin])

    def compute_degrees(self) -> IntArray:
        """Return the number of active half-edges at each half-edge's node."""
        return np.bincount(self.node, self.is_active).astype(np.intp)[self.node]

    def find_inner_edges(self) -> BoolArray:
        """Return whether each half-edge is active and connects two junctions."""
        is_at_junction = self.compute_degrees() >= 3
        return np.asarray(self.is_active & is_at_junction & is_at_junction[self.twin])

    def find_adjacent_junctions(self) -> BoolArray:
        """Return whether each half-edge connects two junctions on neighboring pixels."""
        return np.asarray(self.find_inner_edges() & (self.step_count == 1))

    def find_large_clusters(self) -> BoolArray:
        """Return whether each half-edge starts at one of too many adjacent junctions."""
        labels = self._label_nodes(self.find_adjacent_junctions())
        return np.asarray(np.bincount(labels)[labels[self.node]] > _MAX_CLUSTER_NODE_COUNT)

    def select_shortest(self, is_candidate: BoolArray) -> BoolArray:
        """Return the edges with `is_candidate` that are the shortest candidate at both nodes.

        Contracting every candidate would collapse a capillary mesh into one node.
        """
        tie_breaker = 1e-9 * (np.arange(len(is_candidate)) // 2)
        lengths = np.where(is_candidate, self.length + tie_breaker, np.inf)
        min_lengths = np.full(len(is_candidate), np.inf)
        np.minimum.at(min_lengths, self.node, lengths)
        is_shortest = is_candidate & (lengths == min_lengths[self.node])
        return np.asarray(is_shortest & is_shortest[self.twin])

    def contract_edges(self, is_selected: BoolArray) -> None:
        """Merge the two nodes of each edge with `is_selected`. Thinning splits crossings in two."""
        self.node = self._label_nodes(is_selected)[self.node]
        self.is_active &= ~is_selected

    def prune_spurs(self, tolerance_px: float, is_selected: BoolArray | bool = True) -> None:
        """Deactivate terminal and isolated edges that end within `tolerance_px` of their node.

        Only the half-edges with `is_selected` are considered.
        """
        degrees = self.compute_degrees()
        is_short = self.length < _JUNCTION_EXTENT_RADII * self.node_radius + tolerance_px
        is_spur = (degrees[self.twin] == 1) & (degrees != 2) & is_short & is_selected
        self.is_active &= ~(is_spur | is_spur[self.twin])

    def draw_active_edges(self, shape: tuple[int, ...]) -> Mask:
        """Return a mask of `shape` with the pixels of the active edges."""
        positions = self.positions[np.repeat(self.is_active[::2], self.step_count[::2] + 1)]
        mask = np.zeros(shape, np.bool_)
        mask[positions.imag.astype(np.intp), positions.real.astype(np.intp)] = True
        return mask

    def compute_directions(self, min_baseline_px: float) -> ComplexArray:
        """Return each half-edge's unit direction, over `min_baseline_px` if it is that long."""
        junction_extent = _JUNCTION_EXTENT_RADII * self.node_radius
        near_step = np.minimum(junction_extent, self.step_count / 3).astype(int)
        baseline = np.maximum(4 * self.node_radius, min_baseline_px)
        far_step = np.minimum(near_step + baseline, self.step_count).astype(int)
        vectors = (
            self.positions[self.origin + self.stride * far_step]
            - self.positions[self.origin + self.stride * near_step]
        )
        return np.asarray(vectors / np.maximum(np.abs(vectors), 1e-9))

    def find_crossing_edges(self, directions: ComplexArray) -> BoolArray:
        """Return whether each edge is the short overlap of two vessels that cross obliquely."""
        triples = _get_degree_three_half_edges(*self._group_by_node())
        # The directions of the other two half-edges at each node of degree three.
        left, right = np.zeros((2, len(self.origin)), np.complex128)
        left[triples] = directions[triples[[1, 2, 0]]]
        right[triples] = directions[triples[[2, 0, 1]]]

        def is_collinear(at_start: ComplexArray, at_end: ComplexArray) -> BoolArray:
            return np.asarray(-(at_start * at_end[self.twin].conj()).real > _MIN_COLLINEAR_COSINE)

        is_crossing = (is_collinear(left, left) & is_collinear(right, right)) | (
            is_collinear(left, right) & is_collinear(right, left)
        )
        is_short = self.length < _MAX_CROSSING_LENGTH_RATIO * self.radius_sum
        return np.asarray(is_crossing & is_short)

    def build_paths(self, directions: ComplexArray) -> VesselPaths:
        """Pair the half-edges at each node by `directions` and caliber, and return the vessels."""
        half_edges, node_starts = self._group_by_node()
        partners, branch_ratios = np.full(len(self.origin), -1), np.zeros(len(self.origin))
        _pair_half_edges(
            half_edges, node_starts, np.angle(directions), self.edge_radius, partners, branch_ratios
        )
        entries, starts_vessel = np.empty_like(half_edges), np.zeros(len(half_edges), np.bool_)
        count = _traverse_edges(half_edges, partners, self.is_active.copy(), entries, starts_vessel)
        entries, starts_vessel = entries[:count], starts_vessel[:count]

        # A skeleton leaves the vessel's axis near an endpoint and near a junction.
        degrees = self.compute_degrees()
        endpoint_extent = np.minimum(self.edge_radius + 1, self.step_count / 3)
        trim_counts = np.where(degrees == 1, endpoint_extent, 0).astype(int)
        junction_extent = np.where(degrees >= 3, _JUNCTION_EXTENT_RADII * self.node_radius + 1, 0)
        sizes = self.step_count[entries] + 1 - trim_counts[entries] - trim_counts[entries ^ 1]
        edge_starts = np.cumsum(sizes) - sizes
        # For each output pixel: its half-edge, and its number of steps from that one's origin.
        half_edge = np.repeat(entries, sizes)
        step = np.arange(len(half_edge)) - np.repeat(edge_starts - trim_counts[entries], sizes)
        positions = self.positions[self.origin[half_edge] + self.stride[half_edge] * step]
        has_valid_width = (step >= junction_extent[half_edge]) & (
            self.step_count[half_edge] - step >= junction_extent[half_edge ^ 1]
        )
        pixel_branch_ratios = np.zeros(len(half_edge))
        pixel_branch_ratios[edge_starts] = branch_ratios[entries]
        return VesselPaths(
            x=positions.real.copy(),
            y=positions.imag.copy(),
            radius=self.edge_radius[half_edge] * has_valid_width,
            branch_ratio=pixel_branch_ratios,
            starts=np.append(edge_starts[starts_vessel], len(half_edge)),
            junctions=self._build_junctions(half_edges, node_starts, directions, partners),
        )

    def _label_nodes(self, is_selected: BoolArray) -> IntArray:
        """Return, by node, the lowest node that the edges with `is_selected` connect it to."""
        start_nodes, end_nodes = self.node[is_selected], self.node[self.twin[is_selected]]
        labels = np.arange(len(self.node))
        while (labels[start_nodes] != labels[end_nodes]).any():
            np.minimum.at(labels, start_nodes, labels[end_nodes])
        return labels

    def _group_by_node(self) -> tuple[IntArray, IntArray]:
        """Return the active half-edges sorted by node, and the boundaries between the nodes."""
        active, count = np.flatnonzero(self.is_active), len(self.node)
        half_edges = np.sort(self.node[active] * count + active) % count
        return half_edges, np.flatnonzero(np.diff(self.node[half_edges], prepend=-1, append=-1))

    def _build_junctions(
        self,
        half_edges: IntArray,
        node_starts: IntArray,
        directions: ComplexArray,
        partners: IntArray,
    ) -> Junctions:
        degrees, starts = np.diff(node_starts), node_starts[:-1]
        centers = np.add.reduceat(self.positions[self.origin[half_edges]], starts) / degrees
        paired_counts = np.add.reduceat(partners[half_edges] >= 0, starts)
        node_ids = self.node[half_edges[starts]]
        is_junction = degrees >= 3
        return Junctions(
            x=centers.real[is_junction],
            y=centers.imag[is_junction],
            is_crossing=paired_counts[is_junction] >= 4,
            half_edges=HalfEdges(
                node=np.searchsorted(node_ids, self.node[half_edges]),
                opposite_node=np.searchsorted(node_ids, self.node[self.twin[half_edges]]),
                position=np.repeat(centers, degrees),
                direction=directions[half_edges],
                length=self.length[half_edges],
                radius=self.edge_radius[half_edges],
            ),
        )


def _get_degree_three_half_edges(half_edges: IntArray, node_starts: IntArray) -> IntArray:
    """Return the half-edges of the nodes of degree three, of shape (3, nodes)."""
    starts = node_starts[:-1][np.diff(node_starts) == 3]
    return np.asarray(half_edges[starts + np.arange(3)[:, None]])


@jit_cached()
def _pair_half_edges(
    half_edges: IntArray,
    node_starts: IntArray,
    headings: FloatArray,
    radii: FloatArray,
    partners: IntArray,
    branch_ratios: FloatArray,
) -> None:
    """Fill `partners` greedily by cost at each node, and `branch_ratios` from those unpaired."""
    for node in range(len(node_starts) - 1):
        start, end = node_starts[node], node_starts[node + 1]
        while True:
            min_cost = np.inf if end - start == 2 else _MAX_PAIRING_COST
            best_a, best_b = -1, -1
            for i in range(start, end):
                for j in range(i + 1, end):
                    a, b = half_edges[i], half_edges[j]
                    turn = abs(abs(headings[a] - headings[b]) - np.pi)
                    cost = turn + _CALIBER_COST_WEIGHT * abs(np.log(radii[a] / radii[b]))
                    if cost < min_cost and partners[a] < 0 and partners[b] < 0:
                        min_cost, best_a, best_b = cost, a, b
            if best_a < 0:
                break
            partners[best_a], partners[best_b] = best_b, best_a
        max_branch_radius = 0.0
        for i in range(start, end):
            if partners[half_edges[i]] < 0 and radii[half_edges[i]] > max_branch_radius:
                max_branch_radius = radii[half_edges[i]]
        for i in range(start, end):
            a = half_edges[i]
            if partners[a] >= 0:
                branch_ratios[a] = 2 * max_branch_radius / (radii[a] + radii[partners[a]])


@jit_cached()
def _traverse_edges(
    half_edges: IntArray,
    partners: IntArray,
    is_unvisited: BoolArray,
    entries: IntArray,
    starts_vessel: BoolArray,
) -> int:
    """Fill `entries` with the half-edge through which each edge is entered, and return the count.

    The edges of one vessel are consecutive, and closed loops come last.
    """
    count = 0
    for include_loops in range(2):
        for half_edge in half_edges:
            if is_unvisited[half_edge] and (include_loops or partners[half_edge] < 0):
                starts_vessel[count] = True
                while half_edge >= 0 and is_unvisited[half_edge]:
                    is_unvisited[half_edge] = is_unvisited[half_edge ^ 1] = False
                    entries[count] = half_edge
                    count += 1
                    half_edge = partners[half_edge ^ 1]
    return count
