"""The mask pixels that belong to vessel segments."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from retinome.annotations.vessel_segments import (
    UNTYPED_STRUCTURE,
    VesselSegment,
    create_context,
    get_vessel_segments,
)
from retinome.biomarkers.context import MeasurementContext
from retinome.constants import Structure
from retinome.errors import InvalidInputError
from retinome.images.image import Image
from retinome.types import BoolArray, FloatArray, Mask, Segmentation

# A pixel farther than this fraction of the field size from a centerline does not belong to it.
_MAX_DISTANCE_FRACTION = 1 / 20
_NEIGHBOR_COUNT = 12
_MAX_REPORTED_ID_COUNT = 5


def select_segment_pixels(
    image: Image,
    segmentation: Segmentation,
    segment_ids: Iterable[int],
    context: MeasurementContext | None = None,
) -> dict[Structure, Mask]:
    """Return the pixels of `segment_ids` in each mask that has one of them, in the image's grid.

    A pixel belongs to the segment of its mask whose wall is nearest. Under `vessels` are only
    pixels of no vessel type. Raises InvalidInputError if an id is unknown.
    `context` is that of `create_context`, if the caller already has it.
    """
    requested_ids = set(segment_ids)
    context = context or create_context(image, segmentation)
    segments = get_vessel_segments(context)
    if unknown_ids := sorted(requested_ids - {segment.segment_id for segment in segments}):
        listed_ids = ", ".join(map(str, unknown_ids[:_MAX_REPORTED_ID_COUNT]))
        ellipsis = ", ..." if len(unknown_ids) > _MAX_REPORTED_ID_COUNT else ""
        raise InvalidInputError(
            f"No vessel segment has the segment_id {listed_ids}{ellipsis}. "
            "Use the ids in the geometry.json of this analysis."
        )
    max_distance_px = _MAX_DISTANCE_FRACTION * context.grid.fov_size_px / context.grid.scale_factor
    selected_masks: dict[Structure, Mask] = {}
    for structure in dict.fromkeys(s.structure for s in segments if s.segment_id in requested_ids):
        mask = segmentation.masks[structure]
        competitors = [segment for segment in segments if segment.structure == structure]
        if structure == UNTYPED_STRUCTURE:  # The untyped edge of a typed vessel belongs to that.
            competitors = [segment for segment in segments if segment.structure != "deep_vessels"]
            for typed_structure in {segment.structure for segment in competitors} - {structure}:
                mask = mask & ~segmentation.masks[typed_structure]
        is_selected = np.array(
            [s.segment_id in requested_ids and s.structure == structure for s in competitors]
        )
        selected_masks[structure] = _select_nearest_pixels(
            mask, competitors, is_selected, image.aspect, max_distance_px
        )
    return selected_masks


def _select_nearest_pixels(
    mask: Mask,
    segments: Sequence[VesselSegment],
    is_selected: BoolArray,
    aspect: float,
    max_distance_px: float,
) -> Mask:
    """Return the pixels of `mask` whose nearest of `segments` has `is_selected`."""
    polylines = [_get_polyline(segment) for segment in segments]
    point_counts = list(map(len, polylines))
    points = np.concatenate(polylines) * (1, aspect)
    radii = np.repeat([segment.width_px / 2 for segment in segments], point_counts)
    is_selected_point = np.repeat(is_selected, point_counts)
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    pixels = np.column_stack([columns, rows * aspect])
    selected_tree = KDTree(points[is_selected_point])
    lower, upper = selected_tree.mins - max_distance_px, selected_tree.maxes + max_distance_px
    is_near = np.asarray(((pixels >= lower) & (pixels <= upper)).all(axis=1))
    distances, _ = selected_tree.query(pixels[is_near], distance_upper_bound=max_distance_px)
    is_near[is_near] = np.isfinite(distances)
    neighbor_ranks = list(range(1, min(_NEIGHBOR_COUNT, len(points)) + 1))
    distances, neighbors = KDTree(points).query(pixels[is_near], neighbor_ranks)
    # The distance to the wall keeps a thin branch from taking a wedge out of its parent.
    nearest = np.take_along_axis(neighbors, (distances - radii[neighbors]).argmin(1)[:, None], 1)
    selected_mask = np.zeros(mask.shape, np.bool_)
    selected_mask[rows[is_near], columns[is_near]] = is_selected_point[nearest[:, 0]]
    return selected_mask


def _get_polyline(segment: VesselSegment) -> FloatArray:
    """Return points on `segment` that it shares with no other: the midpoints of its steps."""
    return (segment.points[1:] + segment.points[:-1]) / 2
