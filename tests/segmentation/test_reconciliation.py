"""Reconciliation of masks after one of them is replaced, on drawn vessels."""

import numpy as np
import pytest

from retinome.annotations.relabeling import build_relabeling
from retinome.errors import InvalidInputError
from retinome.images.image import Image
from retinome.segmentation.reconciliation import reconcile_masks, relabel_vessels
from retinome.types import Segmentation
from testkit.analysis_factory import find_vessel_segments

SHAPE = (400, 400)


def draw_box(top, bottom, left, right):
    mask = np.zeros(SHAPE, np.bool_)
    mask[top:bottom, left:right] = True
    return mask


ARTERY = draw_box(100, 107, 20, 380)
VEIN = draw_box(20, 380, 200, 207)
OTHER_VEIN = draw_box(300, 307, 20, 380)
MASKS = {"vessels": ARTERY | VEIN, "artery": ARTERY, "vein": VEIN}


def assert_masks_equal(actual, **expected):
    for name, mask in expected.items():
        assert np.array_equal(actual[name], mask), name


def test_reconcile_removes_relabeled_vein_with_its_former_crossing():
    actual = reconcile_masks(MASKS, {"artery": ARTERY | VEIN})
    assert_masks_equal(actual, vessels=ARTERY | VEIN, vein=np.zeros(SHAPE, np.bool_))


def test_reconcile_keeps_vein_that_a_drawn_artery_crosses():
    artery = ARTERY | OTHER_VEIN
    actual = reconcile_masks(MASKS, {"artery": artery})
    assert_masks_equal(actual, vessels=artery | VEIN, artery=artery, vein=VEIN)


def test_reconcile_erases_vessel_from_both_types_even_if_all_masks_are_sent():
    kept_mask = ~draw_box(50, 150, 150, 250)
    actual = reconcile_masks(MASKS, MASKS | {"vessels": MASKS["vessels"] & kept_mask})
    assert_masks_equal(actual, artery=ARTERY & kept_mask, vein=VEIN & kept_mask)


def test_reconcile_erases_artery_from_vessels():
    actual = reconcile_masks(MASKS, {"artery": np.zeros(SHAPE, np.bool_)})
    assert_masks_equal(actual, vessels=VEIN, vein=VEIN)


def test_reconcile_types_widened_vessel_but_not_distant_one():
    edge, distant = draw_box(107, 108, 20, 150), draw_box(350, 355, 20, 150)
    actual = reconcile_masks(MASKS, {"vessels": MASKS["vessels"] | edge | distant})
    assert_masks_equal(actual, artery=ARTERY | edge, vein=VEIN)


def test_reconcile_merges_edits_but_leaves_supplied_masks_unchanged():
    kept_mask, drawn = ~draw_box(0, 400, 0, 50), draw_box(350, 355, 60, 150)
    replacements = {"vessels": MASKS["vessels"] & kept_mask, "artery": ARTERY | drawn}
    assert_masks_equal(reconcile_masks(MASKS, replacements), **replacements)
    artery = (ARTERY & kept_mask) | drawn
    actual = reconcile_masks(MASKS, replacements, are_edits=True)
    assert_masks_equal(actual, artery=artery, vessels=artery | VEIN)


def test_reconcile_keeps_octa_masks_disjoint():
    faz = draw_box(90, 120, 30, 60)
    masks = {"vessels": ARTERY | VEIN, "large_vessels": VEIN, "capillaries": ARTERY & ~VEIN}
    masks["faz"] = np.zeros(SHAPE, np.bool_)
    actual = reconcile_masks(masks, {"faz": faz, "vessels": masks["vessels"] | OTHER_VEIN})
    assert_masks_equal(actual, capillaries=(ARTERY | OTHER_VEIN) & ~VEIN & ~faz, large_vessels=VEIN)


def test_relabeling_keeps_crossed_vein_whole_and_rejects_ambiguous_id():
    masks = {"vessels": VEIN | OTHER_VEIN | ARTERY, "artery": ARTERY, "vein": VEIN | OTHER_VEIN}
    image = Image(np.zeros(SHAPE, np.uint8), "fundus")
    segmentation = Segmentation(np.ones(SHAPE, np.bool_), masks)
    ids = [
        segment.segment_id
        for segment in find_vessel_segments(image, segmentation)
        if segment.structure == "vein" and np.abs(segment.points[:, 1] - 303).max() < 5
    ]
    correction = build_relabeling(image, segmentation, {"artery": ids})
    actual = relabel_vessels(masks, correction.relabeled_regions, correction.crossing_mask)
    near_crossing = draw_box(296, 311, 196, 211)
    assert np.array_equal(actual["vein"] & ~near_crossing, VEIN & ~near_crossing)
    assert actual["vein"][20:380, 201:206].all()
    assert actual["artery"][301:306, 20:380].all()
    with pytest.raises(InvalidInputError, match="in both"):
        build_relabeling(image, segmentation, {"artery": ids, "vein": ids})
