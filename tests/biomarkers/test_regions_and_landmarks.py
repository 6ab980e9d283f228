"""Biomarkers of the optic disc, the fovea, the regions around them, and vessel junctions."""

import numpy as np
import pytest
from skimage.draw import polygon2mask

from retinome.images.image import Spacing
from testkit.shapes import (
    compute_arc_chord_ratio,
    draw_ellipse,
    draw_vessels,
    make_arc,
    make_ray,
    measure_masks,
    rotate_points,
)

SIZE_PX = 600
CENTER = 300 + 300j


def test_disc_measures_match_drawn_disc_cup_and_fovea():
    disc = draw_ellipse(SIZE_PX, 150 + 280j, 50, 60)
    cup = draw_ellipse(SIZE_PX, 150 + 280j, 20, 36)
    values = measure_masks(disc=disc, cup=cup, fovea=400 + 310j).values
    expected = {
        "disc.whole.width_px": 100,
        "disc.whole.height_px": 120,
        "disc.whole.area_px": np.pi * 50 * 60,
        "disc.whole.disc_to_cup_ratio": 2.5,
        "cup.whole.cdr_horizontal": 0.4,
        "cup.whole.cdr_vertical": 0.6,
        "cup.whole.cdr_area": 0.24,
        "disc.whole.fovea_distance_px": np.hypot(250, 30),
        "disc.whole.fovea_angle": np.degrees(np.arctan2(30, 250)),
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("center_x", "radius_y"), [(25, 58), (5, 58), (0, 50), (-15, 50)])
def test_truncated_disc_fit_recovers_full_ellipse(center_x, radius_y):
    result = measure_masks("slo", disc=draw_ellipse(SIZE_PX, center_x + 300j, 50, radius_y))
    assert result.disc == pytest.approx((center_x, 300, 2 * np.sqrt(50 * radius_y)), abs=4)
    assert any("border cuts the disc" in note for note in result.notes)


def test_truncated_disc_fit_uses_prior_for_implausibly_narrow_arc():
    values = measure_masks("slo", disc=draw_ellipse(SIZE_PX, 5 + 300j, 25, 55)).values
    width, height = values["disc.whole.width_px"], values["disc.whole.height_px"]
    assert width == pytest.approx(0.9 * height, rel=0.01)
    assert width > 90


@pytest.mark.parametrize("center_x", [-6, 0, 10, 25])
def test_truncated_disc_fit_recovers_diameter_of_irregular_outline(center_x):
    angles = np.linspace(0, 2 * np.pi, 200)
    outline = (60 * np.cos(angles) + 66j * np.sin(angles)) * (1 + 0.02 * np.cos(5 * angles + 1))
    vertices = np.column_stack([outline.imag + 300, outline.real + center_x])
    disc = polygon2mask((SIZE_PX, SIZE_PX), vertices)
    original, rotated = (measure_masks("slo", disc=mask).disc for mask in (disc, np.rot90(disc)))
    assert original.diameter_px == pytest.approx(2 * np.sqrt(60 * 66), rel=0.04)
    assert rotated.diameter_px == pytest.approx(original.diameter_px)


@pytest.mark.parametrize(
    ("center_x", "radius", "is_accepted"), [(0, 60, True), (0, 30, False), (40, 30, True)]
)
def test_truncated_disc_is_rejected_when_too_small_for_fovea_distance(
    center_x, radius, is_accepted
):
    disc = draw_ellipse(SIZE_PX, center_x + 300j, radius)
    assert bool(measure_masks("slo", disc=disc, fovea=400 + 300j).disc) == is_accepted


def test_truncated_disc_fit_rejects_non_elliptic_shape():
    concave_mask = draw_ellipse(SIZE_PX, 5 + 300j, 30) & ~draw_ellipse(SIZE_PX, 25 + 315j, 20)
    result = measure_masks("slo", disc=concave_mask)
    assert result.disc is None
    assert "no optic disc" in result.unavailable["disc.whole.width_px"]


def test_truncated_disc_fit_rejects_small_segment_but_accepts_small_half():
    small_segment = draw_ellipse(SIZE_PX, -30 + 300j, 50)
    small_half = draw_ellipse(SIZE_PX, 300j, 20)
    assert measure_masks("slo", disc=small_segment).disc is None
    assert measure_masks("slo", disc=small_half).disc.diameter_px == pytest.approx(40, abs=2)


def test_partly_visible_zone_reports_coverage_and_divides_by_visible_area():
    disc = draw_ellipse(SIZE_PX, -0.5 + 300j, 50)
    values = measure_masks("slo", disc=disc, vessels=np.ones_like(disc)).values
    assert values["field.zone_b.coverage"] == pytest.approx(0.5, abs=0.02)
    assert values["vessels.zone_b.density"] == 1


def test_region_below_min_coverage_is_null():
    vessels = np.ones((SIZE_PX, SIZE_PX), bool)
    metadata = {"spacing": Spacing(12, 12)}
    result = measure_masks(vessels=vessels, fovea=-120 + 300j, metadata=metadata)
    assert result.values["field.inner_ring.coverage"] < 0.02
    assert "in view" in result.unavailable["vessels.inner_ring.density"]


def test_unscaled_image_gets_nominal_etdrs_grid_and_null_micrometer_values():
    px_per_mm = 238 / 4.76
    inner_ring = draw_ellipse(SIZE_PX, CENTER, 1.5 * px_per_mm)
    inner_ring &= ~draw_ellipse(SIZE_PX, CENTER, px_per_mm / 2)
    disc = draw_ellipse(SIZE_PX, CENTER - 238, 40)
    result = measure_masks(vessels=inner_ring, disc=disc, fovea=CENTER)
    assert result.values["vessels.inner_ring.density"] == pytest.approx(1, abs=0.01)
    assert result.values["vessels.outer_ring.density"] == pytest.approx(0, abs=0.01)
    assert result.values["vessels.macula.density"] == pytest.approx(2 / 9, abs=0.01)
    assert all(value is None for name, value in result.values.items() if name.endswith("_um"))
    assert result.unavailable["vessels.whole.width_um"] == "the image has no scale"
    assert any("4.76 mm" in note for note in result.notes)


@pytest.mark.parametrize("degrees", [90, 60, 35])
def test_crossing_is_not_bifurcation_and_splits_neither_vessel(degrees):
    arcs = [rotate_points(make_arc(400, 60), angle, CENTER) for angle in (10, 10 + degrees)]
    values = measure_masks(vessels=draw_vessels(SIZE_PX, arcs, 8)).values
    assert values["vessels.whole.junction_density_per_px"] == 0
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(
        compute_arc_chord_ratio(arcs[0]), rel=0.01
    )
    assert values["vessels.whole.width_px"] == pytest.approx(8, rel=0.03)


@pytest.mark.parametrize("degrees", [40, 75, 100])
def test_bifurcation_angle_matches_drawn_angle(degrees):
    rays = [make_ray(CENTER, angle, 0, 200) for angle in (200, 20 - degrees / 2, 20 + degrees / 2)]
    values = measure_masks(vessels=draw_vessels(SIZE_PX, rays, [9, 7, 7])).values
    assert values["vessels.whole.bifurcation_angle"] == pytest.approx(degrees, abs=3)
    assert values["vessels.whole.junction_density_per_px"] == pytest.approx(1 / 600, rel=0.03)
    assert values["vessels.whole.tortuosity_distance"] < 1.003


def test_temporal_angle_uses_widest_temporal_vessels():
    disc_center = 150 + 300j
    rays = [make_ray(disc_center, angle, 30, 280) for angle in (-55, 65, -25, 30, 180)]
    vein = draw_vessels(SIZE_PX, rays, [9, 9, 4, 4, 12])
    disc = draw_ellipse(SIZE_PX, disc_center, 45)
    values = measure_masks(vein=vein, disc=disc, fovea=disc_center + 250).values
    assert values["vein.whole.temporal_angle"] == pytest.approx(120, abs=1)


def test_sparsity_of_parallel_vessels_is_quarter_of_gap():
    vessels = np.zeros((SIZE_PX, SIZE_PX), bool)
    vessels[np.abs(np.arange(SIZE_PX) % 100 - 49.5) < 2] = True
    disc = draw_ellipse(SIZE_PX, 100 + 300j, 40)
    values = measure_masks(vessels=vessels, disc=disc, fovea=CENTER).values
    assert values["vessels.whole.sparsity"] == pytest.approx(0.96 * 96 / 4 / 200, rel=0.04)
