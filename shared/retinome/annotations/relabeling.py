"""The image regions that relabeling vessel segments as artery or vein affects."""

from collections.abc import Collection, Mapping, Sequence

import cv2
import numpy as np

from retinome.annotations.segment_masks import select_segment_pixels
from retinome.annotations.vessel_segments import VesselSegment, create_context, get_vessel_segments
from retinome.constants import Structure
from retinome.corrections import Correction
from retinome.errors import InvalidInputError
from retinome.geometry import get_bounding_box
from retinome.images.image import Image
from retinome.types import Mask, Segmentation

# Of the image's longer side. The margin covers the wider vessel that other weights may find.
_MARGIN_FRACTION = 0.004
_ENDPOINT_RADIUS_PX = 2


def build_relabeling(
    image: Image, segmentation: Segmentation, ids_by_type: Mapping[Structure, Collection[int]]
) -> Correction:
    """Return the correction that gives the segments of `ids_by_type` their key as their type.

    It holds regions instead of ids, so it also applies to another segmentation of `image`.
    Raises InvalidInputError if an id is unknown or has both types.
    """
    if "artery" not in segmentation.masks:
        raise InvalidInputError(f"An image of the modality {image.modality} has no artery or vein.")
    if shared_ids := set(ids_by_type.get("artery", ())) & set(ids_by_type.get("vein", ())):
        raise InvalidInputError(
            f"The segment {min(shared_ids)} is in both artery_segments and vein_segments."
        )
    context = create_context(image, segmentation)
    segments, masks = get_vessel_segments(context), segmentation.masks
    context.release_arrays()
    margin_px = max(1, round(_MARGIN_FRACTION * max(image.shape)))
    kernel = np.ones((2 * margin_px + 1, 2 * margin_px + 1), np.uint8)
    regions, crossing_mask = {}, np.zeros(image.shape, np.bool_)
    for vessel_type, ids in ids_by_type.items():
        region = np.zeros_like(crossing_mask)
        for structure, pixels in select_segment_pixels(image, segmentation, ids, context).items():
            region |= pixels
            if structure == vessel_type:  # Confirming a type must not cut the vessels it crosses.
                crossing_mask |= pixels & masks["artery"] & masks["vein"]
                continue
            same_type = [segment for segment in segments if segment.structure == structure]
            crossings = _find_crossings(same_type, set(ids), image.shape) & masks[structure]
            crossing_mask |= crossings
            region |= crossings
        margin_mask = (cv2.dilate(region.view(np.uint8), kernel) > 0) & ~masks["vessels"]
        regions[vessel_type] = region | margin_mask
    return Correction(relabeled_regions=regions, crossing_mask=crossing_mask)


def _find_crossings(
    segments: Sequence[VesselSegment], selected_ids: set[int], shape: tuple[int, int]
) -> Mask:
    """Return where a selected segment overlaps another one, except where either of them ends."""
    selected, unselected, endpoints = np.zeros((3, *shape), np.uint8)
    for segment in segments:
        points = np.round(segment.points).astype(np.int32)
        canvas = selected if segment.segment_id in selected_ids else unselected
        cv2.polylines(canvas, [points], False, 1, max(1, round(segment.width_px)))
        for x, y in points[[0, -1]].tolist():
            cv2.circle(endpoints, (x, y), _ENDPOINT_RADIUS_PX, 1, cv2.FILLED)
    crossing_mask = (selected & unselected).view(np.bool_)
    box = get_bounding_box(crossing_mask)
    if box.width:
        label_count, label_image = cv2.connectedComponents(crossing_mask[box.slices].view(np.uint8))
        labels = np.asarray(label_image, np.int32)
        is_crossing = np.arange(label_count) > 0
        is_crossing[labels[endpoints[box.slices] > 0]] = False
        crossing_mask[box.slices] = is_crossing[labels]
    return crossing_mask
