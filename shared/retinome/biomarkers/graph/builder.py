"""Build the vessel graph of a mask: fill holes, skeletonize, link edges and fit centerlines."""

from dataclasses import replace

import cv2
import numpy as np

from retinome.biomarkers.graph.centerlines import fit_centerlines
from retinome.biomarkers.graph.junctions import link_edges
from retinome.biomarkers.graph.skeleton import skeletonize_mask
from retinome.biomarkers.graph.vessel_graph import HalfEdges, Junctions, VesselGraph
from retinome.geometry import get_bounding_box
from retinome.images.hole_filter import fill_small_holes
from retinome.types import FloatArray, Mask

_PADDING_PX = 2
_EMPTY = np.empty(0)
_EMPTY_INTEGERS = _EMPTY.astype(np.intp)
_EMPTY_POINTS = _EMPTY.astype(np.complex128)
_EMPTY_HALF_EDGES = HalfEdges(
    _EMPTY_INTEGERS, _EMPTY_INTEGERS, _EMPTY_POINTS, _EMPTY_POINTS, _EMPTY, _EMPTY
)
_EMPTY_GRAPH = VesselGraph(
    x=_EMPTY,
    y=_EMPTY,
    normal_x=_EMPTY,
    normal_y=_EMPTY,
    curvature=_EMPTY,
    width=_EMPTY,
    vessel_id=_EMPTY_INTEGERS,
    branch_ratio=_EMPTY,
    junctions=Junctions(_EMPTY, _EMPTY, _EMPTY.astype(np.bool_), _EMPTY_HALF_EDGES),
)


def build_vessel_graph(mask: Mask, fov_size_px: float, max_hole_area_px: int) -> VesselGraph:
    """Return the vessel graph of `mask`, in its pixels.

    Smoothing and pruning scale with `fov_size_px`. Holes up to `max_hole_area_px` are filled.
    """
    box = get_bounding_box(mask)
    if box.width == 0:
        return _EMPTY_GRAPH
    canonical_mask, orientation = _orient_canonically(mask[box.slices])
    fill_small_holes(canonical_mask, max_hole_area_px)
    edges = skeletonize_mask(canonical_mask)
    if len(edges.pixels) == 0:
        return _EMPTY_GRAPH
    paths = link_edges(canonical_mask, edges, fov_size_px)
    if len(paths.x) == 0:
        return _EMPTY_GRAPH
    graph = fit_centerlines(canonical_mask, paths, fov_size_px)

    def restore_coordinates(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        height, width = canonical_mask.shape
        x, y = orientation.T @ [x - (width - 1) / 2, y - (height - 1) / 2]
        return x + box.center.x, y + box.center.y

    normal_x, normal_y = orientation.T @ [graph.normal_x, graph.normal_y]
    junction_x, junction_y = restore_coordinates(graph.junctions.x, graph.junctions.y)
    half_edges = graph.junctions.half_edges
    node_x, node_y = restore_coordinates(half_edges.position.real, half_edges.position.imag)
    direction_x, direction_y = orientation.T @ [
        half_edges.direction.real,
        half_edges.direction.imag,
    ]
    half_edges = half_edges._replace(
        position=node_x + 1j * node_y, direction=direction_x + 1j * direction_y
    )
    junctions = replace(graph.junctions, x=junction_x, y=junction_y, half_edges=half_edges)
    x, y = restore_coordinates(graph.x, graph.y)
    return replace(graph, x=x, y=y, normal_x=normal_x, normal_y=normal_y, junctions=junctions)


def _orient_canonically(mask: Mask) -> tuple[Mask, FloatArray]:
    """Return a padded copy of `mask` in canonical orientation, and the (2, 2) matrix applied.

    Of the eight flips and transposes, the canonical one has its centroid right of and below its
    center, and farther right than below. Thinning is not isotropic, so this is what gives a
    mirrored or rotated mask, such as a flipped left eye, exactly the same graph.
    """
    padded = cv2.copyMakeBorder(
        mask.view(np.uint8), _PADDING_PX, _PADDING_PX, _PADDING_PX, _PADDING_PX, cv2.BORDER_CONSTANT
    )
    moments = []
    for axis in (0, 1):
        sums = cv2.reduce(padded, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        moments.append(int(sums @ (2 * np.arange(len(sums)) - len(sums) + 1)))
    orientation = np.diag([-1.0 if moment < 0 else 1.0 for moment in moments])
    for flip_code, moment in zip((1, 0), moments, strict=True):
        if moment < 0:
            padded = cv2.flip(padded, flip_code)
    if abs(moments[0]) < abs(moments[1]):
        padded, orientation = cv2.transpose(padded), orientation[::-1]
    return padded.view(np.bool_), orientation
