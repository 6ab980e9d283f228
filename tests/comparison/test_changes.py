"""The changes that a comparison reports between two views of a synthetic eye."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from retinome.biomarkers.catalog import BIOMARKER_SPECS
from retinome.biomarkers.detectable_change import (
    RetestConditions,
    compute_smallest_detectable_change,
)
from retinome.comparison.comparator import compare_analyses
from retinome.comparison.images import align_follow_up, draw_change_map
from testkit.analysis_factory import find_vessel_segments
from testkit.shapes import draw_ellipse, draw_vessel, make_ray
from testkit.visit_factory import DISC_CENTER, SCENE_CENTER, SCENE_SIZE_PX, draw_scene, make_visit

OTHER_CAMERA = {"size_px": 620, "center": SCENE_CENTER - 90 + 30j, "degrees": 15}


@pytest.fixture(scope="module")
def baseline():
    return make_visit(draw_scene(), size_px=500, um_per_px=26)


@pytest.fixture(scope="module")
def unchanged(baseline):
    return compare_analyses(baseline, make_visit(draw_scene(), **OTHER_CAMERA))


def list_significant(comparison):
    return [name for name, change in comparison.biomarkers.items() if change.is_significant]


def find_gap(scene):
    """Return the point near the scene's center that is farthest from its vessels and disc."""
    background = ~(scene["vessels"] | scene["disc"])
    distances = cv2.distanceTransform(background.view(np.uint8), cv2.DIST_L2, 3)
    distances *= draw_ellipse(SCENE_SIZE_PX, SCENE_CENTER, 230)
    y, x = np.unravel_index(distances.argmax(), distances.shape)
    return complex(x, y)


def test_compare_analyses_finds_no_change_in_same_image(baseline):
    comparison = compare_analyses(baseline, baseline)

    assert comparison.registration.overlap_fraction == 1
    changes = [*comparison.biomarkers.values(), *(item.width_px for item in comparison.vessels)]
    assert [change.change for change in changes] == pytest.approx([0] * len(changes), abs=1e-4)
    assert all(change.smallest_detectable_change > 0 for change in changes)


def test_compare_analyses_is_unchanged_by_releasing_arrays(baseline, unchanged, monkeypatch):
    monkeypatch.setattr("retinome.biomarkers.context._MAX_RETAINED_GRID_AREA_PX", 0)
    assert compare_analyses(baseline, make_visit(draw_scene(), **OTHER_CAMERA)) == unchanged


def test_compare_analyses_cancels_camera_change(unchanged):
    assert len(list_significant(unchanged)) < 0.05 * len(unchanged.biomarkers)
    assert not any(vessel.width_px.is_significant for vessel in unchanged.vessels)
    for measure in ("density", "width_px", "width_um", "width_dd", "length_density_per_px"):
        change = unchanged.biomarkers[f"vessels.whole.{measure}"]
        assert change.follow_up == pytest.approx(change.baseline, rel=0.03)
    superior_density = unchanged.biomarkers["vessels.superior.density"]
    assert superior_density.follow_up == pytest.approx(superior_density.baseline, rel=0.02)


def test_compare_analyses_accounts_for_every_biomarker(unchanged):
    expected_names = {spec.name for spec in BIOMARKER_SPECS if "fundus" in spec.modalities}

    assert unchanged.biomarkers.keys() ^ unchanged.unavailable.keys() == expected_names


def test_compare_analyses_ignores_retina_outside_overlap(baseline, unchanged):
    is_outside = ~draw_ellipse(SCENE_SIZE_PX, SCENE_CENTER, 410)
    scene = draw_scene() | {"vessels": draw_scene()["vessels"] & ~is_outside}

    comparison = compare_analyses(baseline, make_visit(scene, **OTHER_CAMERA))

    actual, expected = (
        item.biomarkers["vessels.whole.density"] for item in (comparison, unchanged)
    )
    assert actual.follow_up == pytest.approx(expected.follow_up, rel=1e-3)


def test_compare_analyses_excludes_shadow(baseline):
    is_lit = ~draw_ellipse(500, 350 + 250j, 90)
    masks = {name: mask & is_lit for name, mask in baseline.segmentation.masks.items()}
    pixels = np.where(is_lit[..., None], baseline.image.pixels, 20).astype(np.uint8)
    shadowed = replace(
        baseline,
        image=replace(baseline.image, pixels=pixels),
        segmentation=replace(baseline.segmentation, masks=masks),
    )

    comparison = compare_analyses(baseline, shadowed)

    assert comparison.registration.overlap_fraction == pytest.approx(0.88, abs=0.02)
    density = comparison.biomarkers["vessels.whole.density"]
    assert density.follow_up == pytest.approx(density.baseline, rel=0.02)


def test_compare_analyses_uses_true_disc_for_both_images(baseline, unchanged):
    scene = draw_scene() | {"disc": draw_ellipse(SCENE_SIZE_PX, find_gap(draw_scene()), 30)}

    comparison = compare_analyses(make_visit(scene, size_px=500), baseline)

    change = comparison.biomarkers["vessels.zone_b.width_dd"]
    expected = unchanged.biomarkers["vessels.zone_b.width_dd"].baseline
    assert (change.baseline, change.follow_up) == pytest.approx((expected, expected), rel=0.02)
    assert "same optic disc" in comparison.unavailable["cup.whole.cdr_vertical"]


def test_compare_analyses_flags_larger_cup(baseline):
    scene = draw_scene() | {"cup": draw_ellipse(SCENE_SIZE_PX, DISC_CENTER, 31)}

    comparison = compare_analyses(baseline, make_visit(scene, **OTHER_CAMERA))

    assert comparison.biomarkers["cup.whole.cdr_vertical"].change == pytest.approx(0.25, abs=0.02)
    assert "cup.whole.cdr_vertical" in list_significant(comparison)
    assert comparison.biomarkers["disc.whole.area_px"].change == 0


def test_compare_analyses_flags_vessel_widened_by_a_fifth():
    points = make_ray(SCENE_CENTER + 250j, 0, -200, 200)
    is_clear = ~draw_vessel(SCENE_SIZE_PX, points, 40)

    def make_scene(width_px):
        vessel = draw_vessel(SCENE_SIZE_PX, points, width_px)
        scene = {name: mask & is_clear for name, mask in draw_scene().items()}
        return scene | {name: scene[name] | vessel for name in ("vessels", "vein")}

    baseline = make_visit(make_scene(10), size_px=500, degrees=7)
    follow_up = make_visit(make_scene(12), size_px=500, degrees=12)

    comparison = compare_analyses(baseline, follow_up)

    (vessel,) = (item for item in comparison.vessels if item.width_px.is_significant)
    assert vessel.width_px.follow_up / vessel.width_px.baseline == pytest.approx(1.2, abs=0.04)
    segments = find_vessel_segments(baseline.image, baseline.segmentation)
    assert (vessel.segment_id, "vein") in {(item.segment_id, item.structure) for item in segments}
    change_map = draw_change_map(baseline, follow_up, comparison)
    assert tuple(change_map[round(vessel.y), round(vessel.x)]) == (230, 97, 0)


def test_compare_analyses_classifies_lesion_by_both_images(baseline):
    center = find_gap(draw_scene())
    diseased = make_visit(
        draw_scene() | {"red_lesions": draw_ellipse(SCENE_SIZE_PX, center, 9)}, **OTHER_CAMERA
    )
    masks = {**diseased.segmentation.masks, "red_lesions": np.zeros(diseased.image.shape, bool)}
    missed = replace(diseased, segmentation=replace(diseased.segmentation, masks=masks))
    hazy = replace(baseline, image=replace(baseline.image, pixels=baseline.image.pixels // 8 + 150))

    def list_statuses(first, second):
        return [lesion.status for lesion in compare_analyses(first, second).lesions]

    (lesion,) = compare_analyses(baseline, diseased).lesions
    assert lesion.status == "new"
    expected_center = (center - SCENE_CENTER) * 500 / 800 + 249.5 + 249.5j
    assert complex(lesion.x, lesion.y) == pytest.approx(expected_center, abs=1)
    assert lesion.area_px == pytest.approx(np.pi * (9 * 500 / 800) ** 2, rel=0.1)
    assert list_statuses(diseased, baseline) == ["resolved"]
    assert list_statuses(diseased, diseased) == list_statuses(missed, diseased) == ["persistent"]
    assert list_statuses(hazy, diseased) == ["indeterminate"]


def test_compare_analyses_does_not_confirm_tiny_or_hazy_lesion(baseline):
    center = find_gap(draw_scene())
    tiny, large = (
        make_visit(draw_scene() | {"red_lesions": draw_ellipse(SCENE_SIZE_PX, center, radius)}, 500)
        for radius in (1.3, 9)
    )
    hazy = replace(large, image=replace(large.image, pixels=large.image.pixels // 8 + 150))

    for follow_up in (tiny, hazy):
        (lesion,) = compare_analyses(baseline, follow_up).lesions
        assert lesion.status == "indeterminate"


def test_compare_analyses_does_not_confirm_lesion_at_edge_of_shadow(baseline):
    center = find_gap(draw_scene())
    diseased = make_visit(
        draw_scene() | {"red_lesions": draw_ellipse(SCENE_SIZE_PX, center, 9)}, 500
    )
    (lesion,) = compare_analyses(baseline, diseased).lesions
    assert lesion.status == "new"
    pixels, row, column = diseased.image.pixels.copy(), round(lesion.y), round(lesion.x)
    pixels[row - 15 : row + 15, column + 3 : column + 15] //= 4
    shadowed = replace(diseased, image=replace(diseased.image, pixels=pixels))

    (lesion,) = compare_analyses(baseline, shadowed).lesions

    assert lesion.status == "indeterminate"


def test_align_follow_up_reproduces_baseline_in_overlap(baseline, unchanged):
    aligned = align_follow_up(baseline, make_visit(draw_scene(), **OTHER_CAMERA), unchanged)

    is_shared = aligned.any(axis=2) & baseline.segmentation.fov_mask
    assert is_shared.sum() / baseline.segmentation.fov_mask.sum() == pytest.approx(0.85, abs=0.02)
    assert np.abs(aligned.astype(int) - baseline.image.pixels)[is_shared].mean() < 3


@pytest.mark.parametrize("modality", ["fundus", "slo", "octa"])
def test_smallest_detectable_change_grows_with_worse_conditions(modality):
    def compute_limit(conditions):
        return compute_smallest_detectable_change(
            "vessels.whole.width_px", modality, 5, 5, conditions
        )

    good, poor = (RetestConditions(extent_loss=loss, quality_loss=loss) for loss in (0, 1))
    assert 0 < compute_limit(good) < compute_limit(poor)
    assert compute_limit(good) < compute_limit(None)
    assert compute_smallest_detectable_change("faz.whole.centroid_x_px", modality, 1, 2) is None
