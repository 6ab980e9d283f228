"""Mask metrics on drawn shapes."""

import numpy as np
import pytest

from retinome.training import mask_metrics


def test_centerline_dice_weights_thin_and_wide_vessels_equally():
    wide, thin = np.zeros((2, 60, 400), bool)
    wide[10:19], thin[40] = True, True
    assert mask_metrics.compute_centerline_dice(wide, wide | thin) == pytest.approx(2 / 3, abs=0.02)


def test_type_swap_adds_fragments_and_lowers_type_accuracy():
    expected_artery, expected_vein, swapped = np.zeros((3, 60, 400), bool)
    expected_artery[10], expected_vein[40], swapped[10, 100:300] = True, True, True
    artery, vein = expected_artery & ~swapped, expected_vein | swapped
    assert mask_metrics.count_fragments(expected_artery, expected_vein) == 2
    assert mask_metrics.count_fragments(artery, vein) == 4
    assert mask_metrics.compute_type_accuracy(artery, vein, expected_artery, expected_vein) == 0.75


def test_vertical_cup_ratio_ignores_width():
    cup, disc = np.zeros((2, 100, 100), bool)
    disc[10:90, 10:90], cup[30:50, 15:85] = True, True
    assert mask_metrics.compute_vertical_cup_ratio(cup, disc) == 0.25
