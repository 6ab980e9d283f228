"""Analyses of synthetic eyes, seen through any camera, for testing comparisons."""

from functools import cache

import cv2
import numpy as np

from retinome.analysis import Analysis
from retinome.images.image import Image, Spacing
from retinome.types import Point, Segmentation
from testkit.analysis_factory import make_analysis
from testkit.shapes import draw_branching_tree, draw_ellipse, paint_vessels

SCENE_SIZE_PX = 1200
FIELD_WIDTH_PX = 800
"""In the scene's pixels, like the positions below."""
SCENE_CENTER = 600 + 600j
DISC_CENTER = 480 + 590j
FOVEA = 740 + 610j


@cache
def draw_scene(seed=0):
    """Return the masks of the retina `seed` by structure. Copy the dictionary to change it."""
    artery, vein = (
        draw_branching_tree(SCENE_SIZE_PX, [seed, index], DISC_CENTER) for index in range(2)
    )
    return {
        "vessels": artery | vein,
        "artery": artery,
        "vein": vein,
        "disc": draw_ellipse(SCENE_SIZE_PX, DISC_CENTER, 52),
        "cup": draw_ellipse(SCENE_SIZE_PX, DISC_CENTER, 18),
        "red_lesions": np.zeros_like(artery),
    }


def make_visit(
    scene, size_px=400, center=SCENE_CENTER, degrees=0, zoom=1, curvature=0, um_per_px=None
):
    """Return the analysis of a photograph of `scene`, whose round field is centered on `center`.

    The camera is rotated by `degrees` and magnifies by `zoom`. `curvature` is the fraction by
    which a quadratic distortion displaces the rim.
    """
    factor = FIELD_WIDTH_PX / size_px / zoom * np.exp(-1j * np.radians(degrees))
    image_center = complex(size_px - 1, size_px - 1) / 2
    y, x = np.indices((size_px, size_px))
    offsets = x + 1j * y - image_center
    points = center + factor * (offsets + curvature * np.abs(offsets) ** 2 / (size_px / 2))
    fov_mask = np.abs(offsets) < size_px / 2
    maps = points.real.astype(np.float32), points.imag.astype(np.float32)
    masks = {
        name: (cv2.remap(mask * np.uint8(255), *maps, cv2.INTER_LINEAR) > 127) & fov_mask
        for name, mask in scene.items()
    }
    pixels = paint_vessels(masks["vessels"] | masks["red_lesions"]) * fov_mask[..., None]
    disc, fovea = ((point - center) / factor for point in (DISC_CENTER, FOVEA))
    disc, fovea = (
        {"x": (point + image_center).real, "y": (point + image_center).imag}
        if abs(point) < size_px / 2
        else None
        for point in (disc, fovea)
    )
    result = make_analysis(
        landmarks={"disc": disc and {**disc, "diameter_px": 104 / abs(factor)}, "fovea": fovea},
        masks=dict.fromkeys(masks, "network"),
        quality={"gradable": True, "reasons": [], "score": 0.9, "sharpness": 0.6},
    ).result
    result.image = result.image.model_copy(
        update={"width": size_px, "height": size_px, "um_per_px": um_per_px, "eye": None}
    )
    image = Image(pixels, "fundus", spacing=um_per_px and Spacing(um_per_px, um_per_px))
    return Analysis(image, Segmentation(fov_mask, masks, fovea and Point(**fovea)), result)
