"""Resampling in strips and windows equals resampling with the exact coordinates."""

import cv2
import numpy as np
import pytest

from retinome.comparison.registration.grid_mapping import GridMapping

SHAPE = (301, 277)


def map_points(points):
    return points * 0.9 * np.exp(0.2j) + (30.3 - 20.1j)


def test_pull_image_matches_exact_coordinates_in_any_window():
    rows, columns = np.indices(SHAPE)
    expected = map_points(columns + 1j * rows)
    ramp = np.indices((400, 400), np.float32)[1]
    mapping = GridMapping(map_points, SHAPE)
    for window in (np.s_[:, :], np.s_[17:290, 33:900], np.s_[128:129, 15:16]):
        points = expected[window]
        is_inside = (points.real > 0) & (points.imag > 0)
        actual = mapping.pull_image(ramp, window)
        assert actual[is_inside] == pytest.approx(points.real[is_inside], abs=0.05)
    assert mapping.pull_image(ramp, np.s_[:5, 300:]).shape == (5, 0)


@pytest.mark.parametrize("center", [(100, 120), (30, 0), (399, 399)])
def test_pull_mask_loses_no_pixel_outside_its_window(center):
    mask = cv2.circle(np.zeros((400, 400), np.uint8), center, 9, 1, cv2.FILLED) > 0
    mapping = GridMapping(map_points, SHAPE)
    assert np.array_equal(mapping.pull_mask(mask), mapping.pull_mask(mask, np.s_[:, :]))
