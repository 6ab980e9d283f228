"""Read an analysis back from the result directory that a batch wrote."""

import json
from pathlib import Path

import cv2
import numpy as np

from retinome.analysis import Analysis, apply_result_metadata
from retinome.batch.output_directory import (
    GEOMETRY_FILE_NAME,
    OVERLAY_FILE_NAME,
    get_mask_path,
    read_result,
)
from retinome.errors import InvalidInputError, prefix_errors
from retinome.images.conversion import to_pixels
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.images.io.raster import open_raster
from retinome.images.io.reader import read_file, read_mask
from retinome.types import Mask, Point, Segmentation

_SLIVER_KERNEL = np.ones((5, 5), np.uint8)


def read_analysis(directory: Path) -> Analysis:
    """Return the analysis in `directory`. Its pixels are the overlay: the image is not stored."""
    try:
        result = read_result(directory)
    except OSError, ValueError:
        raise InvalidInputError(
            f"{directory} has no valid result.json. Pass an image file, or the directory that "
            "`retinome analyze` wrote for one image."
        ) from None
    shape, fovea = (result.image.height, result.image.width), result.landmarks.fovea
    with prefix_errors(f"{OVERLAY_FILE_NAME}: "):
        overlay = to_pixels(open_raster(read_file(directory / OVERLAY_FILE_NAME)).decode())
        if overlay.shape[:2] != shape:
            raise InvalidInputError(
                f"Its shape is {overlay.shape[:2]}, but the result's is {shape}."
            )
    masks = {}
    for structure in result.masks:
        path = get_mask_path(directory, structure)
        with prefix_errors(f"{path.name}: "):
            masks[structure] = read_mask(read_file(path), shape)
    # The overlay's colors can move the detected rim by a pixel, which must not cut the vessels.
    aperture_mask = detect_fov(overlay, result.image.modality) | masks.get("vessels", False)
    hidden_mask = aperture_mask & ~_read_field(directory / GEOMETRY_FILE_NAME, shape)
    # The opening removes the slivers that the simplified outline cuts from the rim.
    occlusion_mask = (
        cv2.morphologyEx(hidden_mask.view(np.uint8), cv2.MORPH_OPEN, _SLIVER_KERNEL) > 0
    )
    segmentation = Segmentation(
        aperture_mask & ~occlusion_mask,
        masks,
        Point(fovea.x, fovea.y) if fovea else None,
        occlusion_mask=occlusion_mask,
    )
    image = Image(overlay, projections=dict.fromkeys(result.image.projections, overlay))
    return Analysis(apply_result_metadata(image, result), segmentation, result)


def _read_field(geometry_path: Path, shape: tuple[int, int]) -> Mask:
    """Return the visible retina of `geometry_path`; all True without it, as in version 0.1.0."""
    if not geometry_path.exists():
        return np.ones(shape, np.bool_)
    mask = np.zeros(shape, np.uint8)
    try:
        for feature in json.loads(geometry_path.read_bytes())["features"]:
            if feature["properties"]["structure"] == "field":
                geometry = feature["geometry"]
                is_single = geometry["type"] == "Polygon"
                for rings in [geometry["coordinates"]] if is_single else geometry["coordinates"]:
                    cv2.fillPoly(mask, [np.rint(ring).astype(np.int32) for ring in rings], 1)
    except ValueError, KeyError, TypeError:
        raise InvalidInputError(f"{geometry_path.name} is not as Retinome wrote it.") from None
    return mask.view(np.bool_)
