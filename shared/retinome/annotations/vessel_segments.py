"""The vessel segments of a segmentation, with ids that depend only on its masks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from hashlib import blake2b
from itertools import count
from math import floor

import cv2
import numpy as np

from retinome.biomarkers.centerline_points import find_runs, get_pixel_indices
from retinome.biomarkers.context import MeasurementContext, cache_per_image
from retinome.biomarkers.graph.builder import build_vessel_graph
from retinome.biomarkers.graph.skeleton import estimate_radii
from retinome.biomarkers.graph.vessel_graph import VesselGraph
from retinome.biomarkers.measurement_grid import MeasurementGrid
from retinome.biomarkers.segments import MAX_ARC_CHORD_RATIO, find_apexes
from retinome.constants import Structure
from retinome.images.image import Image
from retinome.types import FloatArray, IntArray, Mask, Point, Segmentation

UNTYPED_STRUCTURE: Structure = "vessels"
_VESSEL_TYPES: tuple[Structure, ...] = ("artery", "vein", "large_vessels", "capillaries")
_MAX_SEGMENT_ID = 2**31 - 1
# Untyped pixels within this fraction of the field size from a typed vessel are its edge.
_EDGE_MARGIN_FRACTION = 1 / 512
# Centerlines often lie exactly on or between pixel centers. Rounding away from both keeps an id
# independent of the processor's floating-point error.
_ROUNDING_OFFSET_PX = 0.4871
_MIN_HALF_LENGTH_PX = 0.25
_NO_INDICES = np.empty(0, np.intp)


@dataclass(frozen=True)
class VesselSegment:
    """A centerline between two bifurcations or endpoints. Lengths are in image pixel widths."""

    segment_id: int
    structure: Structure
    points: FloatArray
    """(x, y) in image pixels, of shape (n, 2)."""
    widths_px: FloatArray
    """The width at each point; 0 near a junction, where it is undefined."""
    length_px: float
    width_px: float
    """The mean over `measured_length_px`. If that is 0, an estimate from chords of the mask."""
    measured_length_px: float
    """The part of `length_px` that has a width."""
    tortuosity_distance: float
    point_indices: IntArray
    """The indices of `points` in the structure's graph; empty for a fragment outside the graph."""


def create_context(image: Image, segmentation: Segmentation) -> MeasurementContext:
    """Return the measurement context of all masks of `segmentation`, also of skipped ones."""
    # Skip reasons are not stored, and segments must not depend on them.
    return MeasurementContext(image, replace(segmentation, skip_reasons={}), build_vessel_graph)


@cache_per_image
def get_vessel_segments(context: MeasurementContext) -> list[VesselSegment]:
    """Return the segments of each vessel type in `context`, and of the vessels without a type."""
    used_ids: set[int] = set()
    return [
        segment
        for structure in get_vessel_masks(context)
        for iter_segments in (_iter_graph_segments, _iter_fragments)
        for segment in iter_segments(context, structure, used_ids)
    ]


def list_graph_segments(context: MeasurementContext, structure: Structure) -> list[VesselSegment]:
    """Return those of `get_vessel_segments` that are of `structure` and have a centerline."""
    return list(_iter_graph_segments(context, structure, set()))


@cache_per_image
def get_vessel_masks(context: MeasurementContext) -> dict[Structure, Mask]:
    """Return the non-empty masks that have segments, in the grid of `context`.

    The mask of `vessels` has only the vessels of no type.
    """
    masks = {name: context.get_mask(name) for name in _VESSEL_TYPES if context.has_mask(name)}
    masks = {structure: mask for structure, mask in masks.items() if mask.any()}
    untyped_mask = context.get_mask(UNTYPED_STRUCTURE)
    if masks:
        typed_mask = reduce(np.logical_or, masks.values())
        untyped_mask = untyped_mask & ~typed_mask
        if untyped_mask.any():
            size_px = 2 * max(1, round(_EDGE_MARGIN_FRACTION * context.grid.fov_size_px)) + 1
            dilated = cv2.dilate(typed_mask.view(np.uint8), np.ones((size_px, size_px), np.uint8))
            untyped_mask &= dilated == 0
    masks[UNTYPED_STRUCTURE] = untyped_mask
    if context.has_mask("deep_vessels"):
        masks["deep_vessels"] = context.get_mask("deep_vessels")
    return {structure: mask for structure, mask in masks.items() if mask.any()}


@cache_per_image
def get_segment_graph(context: MeasurementContext, structure: Structure) -> VesselGraph:
    """Return the graph of the mask of `structure` in `get_vessel_masks`."""
    if structure == UNTYPED_STRUCTURE:
        return context.build_graph(get_vessel_masks(context)[structure], context.grid.fov_size_px)
    return context.get_graph(structure)


def to_image_points(grid: MeasurementGrid, x: FloatArray, y: FloatArray) -> FloatArray:
    """Return the points (`x`, `y`) of `grid` in image pixels, of shape (n, 2)."""
    return np.column_stack(grid.inverse_transform_point(Point(x, y)))  # type: ignore[arg-type]


def _iter_graph_segments(
    context: MeasurementContext, structure: Structure, used_ids: set[int]
) -> Iterator[VesselSegment]:
    graph, scale_factor = get_segment_graph(context, structure), context.grid.scale_factor
    if len(graph.x) == 0:
        return
    first, last = _find_segment_bounds(context, structure)
    points, widths_px = to_image_points(context.grid, graph.x, graph.y), graph.width / scale_factor
    lengths = graph.cumulative_length[last] - graph.cumulative_length[first]
    chord_lengths = np.abs(graph.position[last] - graph.position[first])
    # A point that two segments share counts in the one that starts at it.
    measured_lengths = np.add.reduceat(graph.valid_length, first)
    widths = np.add.reduceat(graph.valid_length * graph.width, first)
    widths /= np.maximum(measured_lengths, 1e-9)
    is_unmeasured = measured_lengths == 0
    midpoints = (first + last)[is_unmeasured] // 2
    widths[is_unmeasured] = _estimate_widths(
        context, structure, graph.x[midpoints], graph.y[midpoints]
    )
    for index in np.flatnonzero(chord_lengths > 0).tolist():
        run = slice(first[index], last[index] + 1)
        yield VesselSegment(
            segment_id=_allocate_id(structure, points[run], used_ids),
            structure=structure,
            points=points[run],
            widths_px=widths_px[run],
            length_px=float(lengths[index] / scale_factor),
            width_px=float(widths[index] / scale_factor),
            measured_length_px=float(min(measured_lengths[index], lengths[index]) / scale_factor),
            tortuosity_distance=max(1.0, float(lengths[index] / chord_lengths[index])),
            point_indices=np.arange(run.start, run.stop),
        )


def _find_segment_bounds(
    context: MeasurementContext, structure: Structure
) -> tuple[IntArray, IntArray]:
    """Return the first and last point of each segment. Consecutive ones of a vessel share one."""
    graph = get_segment_graph(context, structure)
    first, last = find_runs(np.ones(len(graph.x), np.bool_), graph.segment_id)
    if structure != UNTYPED_STRUCTURE:  # Split as the tortuosity biomarkers do.
        first = np.union1d(first, find_apexes(context, structure, first, last))
    last = _find_last_points(graph, first)
    lengths = graph.cumulative_length[last] - graph.cumulative_length[first]
    is_loop = lengths > MAX_ARC_CHORD_RATIO * np.abs(graph.position[last] - graph.position[first])
    first = np.union1d(first, (first + last)[is_loop] // 2)
    return first, _find_last_points(graph, first)


def _find_last_points(graph: VesselGraph, first: IntArray) -> IntArray:
    vessel_ends = np.searchsorted(graph.vessel_id, graph.vessel_id[first], "right") - 1
    return np.asarray(np.minimum(np.append(first[1:], len(graph.x)), vessel_ends))


def _estimate_widths(
    context: MeasurementContext, structure: Structure, x: FloatArray, y: FloatArray
) -> FloatArray:
    """Return the shortest chord of the mask of `structure` through each (`x`, `y`), at least 1."""
    padded_mask = np.pad(get_vessel_masks(context)[structure], 2)
    rows, columns = np.divmod(get_pixel_indices(context, x, y), context.grid.width)
    pixels = (rows + 2) * padded_mask.shape[1] + columns + 2
    return np.maximum(2 * estimate_radii(padded_mask, pixels), 1)


def _iter_fragments(
    context: MeasurementContext, structure: Structure, used_ids: set[int]
) -> Iterator[VesselSegment]:
    """Yield the major axis of each component that is too small to have a centerline."""
    graph, scale_factor = get_segment_graph(context, structure), context.grid.scale_factor
    mask = get_vessel_masks(context)[structure]
    label_count, components = cv2.connectedComponents(mask.view(np.uint8))
    labels = np.asarray(components, np.int32)
    is_fragment = np.arange(label_count) > 0
    is_fragment[labels.take(get_pixel_indices(context, graph.x, graph.y))] = False
    pixels = np.flatnonzero(mask)
    pixels = pixels[is_fragment[labels.take(pixels)]]
    rows, columns = np.divmod(pixels, context.grid.width)
    _, first_pixels, fragments, areas = np.unique(
        labels.take(pixels), return_index=True, return_inverse=True, return_counts=True
    )

    def compute_means(values: FloatArray | IntArray) -> FloatArray:
        return np.asarray(np.bincount(fragments, values, len(areas)) / areas)

    centers = compute_means(columns) + 1j * compute_means(rows)
    offsets = columns + 1j * rows - centers[fragments]
    moments = compute_means((offsets**2).real) + 1j * compute_means((offsets**2).imag)
    major_variances = (compute_means(np.abs(offsets) ** 2) + np.abs(moments)) / 2
    lengths = np.sqrt(12 * major_variances + 1)  # Of the bar with that variance.
    half_lengths = np.maximum((lengths - 1) / 2, _MIN_HALF_LENGTH_PX)  # Between pixel centers.
    half_axes = half_lengths * np.exp(0.5j * np.angle(moments.round(6) + 0))
    ends = np.column_stack([centers - half_axes, centers + half_axes]).ravel()
    end_points = to_image_points(context.grid, ends.real, ends.imag).reshape(-1, 2, 2)
    for index in np.argsort(first_pixels).tolist():
        points = end_points[index]
        yield VesselSegment(
            segment_id=_allocate_id(structure, points, used_ids),
            structure=structure,
            points=points,
            widths_px=np.zeros(2),
            length_px=float(2 * half_lengths[index] / scale_factor),
            width_px=float(areas[index] / lengths[index] / scale_factor),
            measured_length_px=0.0,
            tortuosity_distance=1.0,
            point_indices=_NO_INDICES,
        )


def _allocate_id(structure: Structure, points: FloatArray, used_ids: set[int]) -> int:
    """Return a hash of `structure` and the ends and middle of `points`, and add it to `used_ids`.

    Unlike an index, it cannot denote another vessel once the masks or the algorithm change.
    """
    key_points = [
        [floor(x + _ROUNDING_OFFSET_PX), floor(y + _ROUNDING_OFFSET_PX)]
        for x, y in (points[index].tolist() for index in (0, len(points) // 2, -1))
    ]
    for attempt in count():
        digest = blake2b(f"{structure} {key_points} {attempt}".encode(), digest_size=8)
        segment_id = 1 + int.from_bytes(digest.digest()) % _MAX_SEGMENT_ID
        if segment_id not in used_ids:
            break
    used_ids.add(segment_id)
    return segment_id
