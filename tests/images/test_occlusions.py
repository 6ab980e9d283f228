"""Removal of shadows, eyelashes and glare from the field of view."""

import cv2
import numpy as np
import pytest

import retinome
from retinome.images.fov.detector import detect_fov
from retinome.images.fov.occlusions import detect_occlusions, exclude_occlusions
from retinome.types import Segmentation
from testkit.sample_images import make_fundus_image

PIXELS = make_fundus_image(512)
FOV_MASK = detect_fov(PIXELS)
ROWS, COLUMNS = np.indices(FOV_MASK.shape)
LID_MASK = ROWS < 110 - (COLUMNS - 256) ** 2 / 1500


def blend(region_mask, color, opacity, blur_px):
    """Return PIXELS with `color` drawn over `region_mask`."""
    alpha = opacity * cv2.GaussianBlur(np.float32(region_mask), (0, 0), blur_px) * FOV_MASK
    return np.uint8(PIXELS + alpha[..., None] * (np.array(color) - PIXELS))


def make_eyelash_mask():
    mask = np.zeros(FOV_MASK.shape, np.uint8)
    for x in range(160, 360, 35):
        cv2.line(mask, (x, 0), (x + 25, 150), 1, 6)
    return mask > 0


def make_circle_mask(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) < radius


@pytest.mark.parametrize(
    ("region_mask", "color", "opacity", "blur_px"),
    [
        (LID_MASK, (0, 0, 0), 0.9, 5),
        (LID_MASK.T[:, ::-1], (0, 0, 0), 0.9, 5),
        (LID_MASK[::-1], (240, 235, 225), 0.9, 5),
        (make_eyelash_mask(), (15, 10, 10), 0.8, 1),
    ],
    ids=["lid", "pupil", "glare", "eyelashes"],
)
def test_detect_occlusions_covers_hidden_retina(region_mask, color, opacity, blur_px):
    occlusion_mask = detect_occlusions(blend(region_mask, color, opacity, blur_px), FOV_MASK)
    assert occlusion_mask[region_mask & FOV_MASK].mean() > 0.9
    assert occlusion_mask[~region_mask & FOV_MASK].mean() < 0.05


@pytest.mark.parametrize(
    ("region_mask", "color"),
    [
        (make_circle_mask(256, 256, 70), (20, 12, 8)),
        (make_circle_mask(470, 256, 80), (20, 12, 8)),
        (make_circle_mask(256, 470, 90), (45, 5, 5)),
        (make_circle_mask(330, 330, 50), (245, 240, 220)),
    ],
    ids=["macula", "macula at the rim", "hemorrhage at the rim", "atrophy"],
)
def test_detect_occlusions_keeps_dark_or_bright_retina(region_mask, color):
    assert detect_occlusions(blend(region_mask, color, 1, 4), FOV_MASK) is None


def test_exclude_occlusions_keeps_disc_and_area_of_supplied_vessels():
    pixels = blend(LID_MASK, (0, 0, 0), 0.9, 5)
    masks = {"vessels": COLUMNS % 10 == 0, "disc": make_circle_mask(256, 60, 20)}
    segmentation = Segmentation(FOV_MASK, masks)
    actual = exclude_occlusions(segmentation, pixels, [])
    assert not (actual.masks["vessels"] & FOV_MASK & ~actual.fov_mask).any()
    assert actual.fov_mask[masks["disc"]].all()
    assert actual.fov_mask.sum() < 0.9 * FOV_MASK.sum()
    np.testing.assert_array_equal(actual.aperture_mask, FOV_MASK)
    assert exclude_occlusions(segmentation, pixels, ["vessels"]) is segmentation


def test_analyze_notes_occlusion_and_keeps_scale_of_aperture():
    result = retinome.analyze(blend(LID_MASK.T, (0, 0, 0), 0.9, 5), fov_mm=13)
    assert any("Shadows, eyelashes or glare hide" in note for note in result.notes)
    assert result.image.um_per_px == pytest.approx(13_000 / FOV_MASK.any(axis=0).sum(), rel=0.01)
