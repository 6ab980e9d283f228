"""Gap closing and type assignment on drawn logits."""

import numpy as np
import pytest

from retinome.geometry import Box, CropTransform
from retinome.segmentation.vessels import VesselLogits, threshold_vessel_logits
from retinome.training.mask_metrics import count_fragments

SIZE_PX = 200
HORIZONTAL = np.s_[98:103, 10:190]
VERTICAL = np.s_[10:190, 95:106]


def make_logits():
    """Return the logits of one horizontal artery."""
    vessels, artery, vein = np.full((3, SIZE_PX, SIZE_PX), -8, np.float32)
    vessels[HORIZONTAL], artery[HORIZONTAL], vein[HORIZONTAL] = 5, 3, -3
    return VesselLogits(vessels, artery, vein)


def compute_masks(logits, scale_factor=1, modality="slo"):
    size_px = round(scale_factor * SIZE_PX)
    transform = CropTransform(Box(0, 0, size_px, size_px), SIZE_PX, SIZE_PX)
    return threshold_vessel_logits(logits, transform, np.ones((size_px, size_px), bool), modality)


@pytest.mark.parametrize("scale_factor", [0.7, 1, 3])
@pytest.mark.parametrize(
    ("gap_px", "gap_logit", "expected_count"), [(10, -1, 1), (10, -6, 2), (60, -1, 2)]
)
def test_vessel_gap_is_closed_only_if_short_and_faint(
    gap_px, gap_logit, expected_count, scale_factor
):
    logits = make_logits()
    logits.vessels[98:103, 70 : 70 + gap_px] = gap_logit
    masks = compute_masks(logits, scale_factor)
    assert count_fragments(masks["vessels"]) == expected_count
    assert np.array_equal(masks["artery"], masks["vessels"])
    assert not masks["vein"].any()


def test_short_piece_takes_the_type_of_its_vessel():
    logits = make_logits()
    logits.artery[:, 90:100], logits.vein[:, 90:100] = -1, 1
    masks = compute_masks(logits)
    assert np.array_equal(masks["artery"], logits.vessels > 0)
    assert not masks["vein"].any()


def test_artery_continues_across_a_vein():
    logits = make_logits()
    logits.vessels[VERTICAL], logits.artery[VERTICAL], logits.vein[VERTICAL] = 5, -3, 3
    masks = compute_masks(logits)
    assert count_fragments(masks["artery"]) == count_fragments(masks["vein"]) == 1
    assert masks["vein"][VERTICAL].all()
    rows, columns = np.nonzero(masks["artery"] & masks["vein"])
    assert (columns.min(), columns.max()) == (95, 105)
    assert 96 <= rows.min() <= rows.max() <= 104


@pytest.mark.parametrize("logit", [-8, 8])
def test_uniform_logits_give_uniform_masks(logit):
    constant = np.full((SIZE_PX, SIZE_PX), logit, np.float32)
    masks = compute_masks(VesselLogits(constant, constant, -constant))
    assert masks["vessels"].mean() == masks["artery"].mean() == (logit > 0)


@pytest.mark.parametrize("scale_factor", [1, 3])
def test_vessel_along_rim_is_removed_and_crossing_vessel_is_kept(scale_factor):
    logits = make_logits()
    logits.vessels[:, 95:106] = 5
    expected = compute_masks(logits, scale_factor)["vessels"]
    logits.vessels[2:6, 30:170] = 2
    vessel_mask = compute_masks(logits, scale_factor, "fundus")["vessels"]
    assert not vessel_mask[: 7 * scale_factor].any()
    assert np.array_equal(vessel_mask[12 * scale_factor :], expected[12 * scale_factor :])


@pytest.mark.parametrize(
    ("length_px", "hole_logit", "is_filled"), [(30, -0.5, True), (30, -3, False), (90, -0.5, False)]
)
def test_vessel_hole_is_filled_only_if_small_and_uncertain(length_px, hole_logit, is_filled):
    logits = make_logits()
    hole = np.s_[99:102, 50 : 50 + length_px]
    logits.vessels[hole] = hole_logit
    masks = compute_masks(logits, modality="fundus")
    assert masks["vessels"][hole].mean() == masks["artery"][hole].mean() == is_filled


@pytest.mark.parametrize("scale_factor", [0.9, 3])
def test_resampling_creates_no_fragment_beside_removed_component(scale_factor):
    logits = make_logits()
    logits.vessels[10:70, 10:70] = -2
    logits.vessels[20:60, 20:60] = -0.01
    logits.vessels[37:43, 37:43] = 2
    assert count_fragments(compute_masks(logits, scale_factor)["vessels"]) == 1
