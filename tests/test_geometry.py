"""Crop transforms and mask helpers."""

import cv2
import numpy as np
import pytest

from retinome.geometry import (
    Box,
    CropTransform,
    fill_largest_component,
    get_bounding_box,
    resize_by_area,
)
from retinome.images.sampling import subsample_image
from retinome.types import Point


@pytest.mark.parametrize("box", [Box(10, 20, 190, 160), Box(-40, -30, 150, 230)])
@pytest.mark.parametrize("size_px", [60, 400])
def test_crop_transform_round_trips_masks_and_points(box, size_px):
    mask = np.zeros((200, 220), bool)
    mask[50:120, 40:140] = True
    transform = CropTransform.from_longer_side(box, size_px)

    logits = transform.transform_mask_coverage(mask).astype(np.float32) - 127.5
    restored_mask = transform.inverse_transform_logits(logits, mask.shape)
    assert get_bounding_box(restored_mask) == Box(40, 50, 140, 120)

    restored_point = transform.inverse_transform_point(transform.transform_point(Point(3.5, 70)))
    assert restored_point == pytest.approx((3.5, 70))


def test_crop_transform_makes_pixels_square():
    transform = CropTransform.from_longer_side(Box(0, 0, 300, 150), 600, aspect=2)
    assert (transform.width, transform.height) == (600, 600)


@pytest.mark.parametrize("channel_shape", [(), (3,)])
@pytest.mark.parametrize(
    "size", [(1, 1), (7, 5), (60, 40), (90, 60), (119, 79), (120, 33), (60, 33), (50, 100)]
)
def test_resize_by_area_matches_opencv(size, channel_shape):
    pixels = np.random.default_rng(0).integers(0, 256, (80, 125, *channel_shape), np.uint8)[:, 5:]
    expected = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    actual = resize_by_area(pixels, *size)
    # A build of OpenCV that fuses multiplications and additions rounds some ties differently.
    np.testing.assert_allclose(actual, expected, atol=1)
    assert np.mean(actual != expected) < 0.05


@pytest.mark.parametrize("stride", [1, 2, 7])
def test_subsample_image_matches_slicing(stride):
    pixels = np.random.default_rng(0).integers(0, 256, (41, 60, 3), np.uint8)[:, 5:]
    np.testing.assert_array_equal(subsample_image(pixels, stride), pixels[::stride, ::stride])


def test_fill_largest_component_fills_holes_and_drops_other_components():
    expected = np.zeros((30, 30), bool)
    expected[10:, 10:] = True
    mask = expected.copy()
    mask[15:20, 15:20] = False
    mask[1:5, 1:5] = True
    np.testing.assert_array_equal(fill_largest_component(mask), expected)
