"""Connected-component filtering of network logits."""

import numpy as np
import pytest

from retinome.segmentation.postprocessing import (
    find_max_dice_threshold,
    select_strongest_component,
    suppress_other_components,
)


def test_select_strongest_component_ranks_by_probability_and_fills_holes():
    logits = np.full((40, 40), -5, np.float32)
    logits[2:12, 2:13] = 0.1
    logits[20:30, 20:30] = 5
    logits[24:26, 24:26] = -5
    mask = suppress_other_components(select_strongest_component(logits), logits) > 0
    assert mask.sum() == 100
    assert mask[20:30, 20:30].all()
    assert not select_strongest_component(logits, min_area_px=101).any()


def test_find_max_dice_threshold_lowers_only_diffuse_predictions():
    radius = np.hypot(*np.ogrid[-40:40, -40:40]).astype(np.float32)
    sharp, diffuse = 3 * (20 - radius), -0.2 - radius / 4
    assert (sharp > find_max_dice_threshold(sharp)).sum() == pytest.approx(1257, rel=0.02)
    assert not (diffuse > 0).any()
    assert 50 < (diffuse > find_max_dice_threshold(diffuse)).sum() < 150
    for absent in (diffuse - 3, diffuse - 8):
        assert not (absent > find_max_dice_threshold(absent)).any()
