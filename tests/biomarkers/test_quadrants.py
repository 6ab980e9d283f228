"""The quadrants around the disc, the rim widths, and the measures of zone C."""

import numpy as np
import pytest

from testkit.shapes import (
    compute_arc_chord_ratio,
    draw_ellipse,
    draw_vessels,
    make_arc,
    make_ray,
    measure_masks,
    paint_vessels,
    rotate_points,
)

SIZE_PX = 512
CENTER = 256.2 + 255.7j
RADIUS_PX = 48
DISC = draw_ellipse(SIZE_PX, CENTER, RADIUS_PX)
RIGHT_EYE = {"eye": "R"}
ISNT = ("inferior", "superior", "nasal", "temporal")
# The angle and width of a vessel in each quadrant of a right eye.
VESSELS = {"nasal": (12, 5), "inferior": (80, 11), "temporal": (195, 7), "superior": (283, 9)}
TRUNK_ANGLES = (5, 65, 115, 175, 235, 295)


def draw_rays(angles, widths, start_radii=1, stop_radii=5.2):
    bounds = start_radii * RADIUS_PX, stop_radii * RADIUS_PX
    return draw_vessels(SIZE_PX, [make_ray(CENTER, angle, *bounds) for angle in angles], widths)


def draw_quadrant_vessels():
    return draw_rays(*zip(*VESSELS.values(), strict=True))


def make_cropped_fov(right):
    return np.broadcast_to(np.arange(SIZE_PX) < right, DISC.shape).copy()


def compute_equivalent_of_equal_widths(coefficient, width):
    pair_width = coefficient * np.hypot(width, width)
    return coefficient * np.hypot(coefficient * np.hypot(pair_width, pair_width), pair_width)


def get_rim_widths(values):
    return [values[f"disc.whole.rim_width_{quadrant}_px"] for quadrant in ISNT]


def test_quadrant_measures_match_drawn_vessels():
    values = measure_masks(vein=draw_quadrant_vessels(), disc=DISC, metadata=RIGHT_EYE).values
    length_density = 3 * RADIUS_PX / (np.pi * (25 - 4) * RADIUS_PX**2 / 4)
    for quadrant, (_, width) in VESSELS.items():
        expected = {
            "width_px": width,
            "length_density_per_px": length_density,
            "density": width * length_density,
            "tortuosity_distance": 1,
        }
        actual = {measure: values[f"vein.{quadrant}.{measure}"] for measure in expected}
        assert actual == pytest.approx(expected, rel=0.03)


def test_quadrant_tortuosity_matches_drawn_arc():
    arc = rotate_points(make_arc(110, 90), 3, CENTER - 3.5j * RADIUS_PX)
    result = measure_masks(vessels=draw_vessels(SIZE_PX, [arc], 6), disc=DISC)
    actual = result.values["vessels.superior.tortuosity_distance"]
    assert actual == pytest.approx(compute_arc_chord_ratio(arc), rel=0.01)
    assert result.values["vessels.inferior.tortuosity_distance"] is None


@pytest.mark.parametrize(
    ("eye", "fovea", "expected_nasal_width"),
    [("L", None, 7), (None, CENTER - 240, 5), ("L", CENTER - 240, 5), ("R", CENTER + 240, 7)],
)
def test_nasal_quadrant_is_opposite_to_fovea_or_follows_eye(eye, fovea, expected_nasal_width):
    vessels = draw_quadrant_vessels()
    values = measure_masks(vessels=vessels, disc=DISC, fovea=fovea, metadata={"eye": eye}).values
    assert values["vessels.nasal.width_px"] == pytest.approx(expected_nasal_width, rel=0.03)


def test_nasal_and_temporal_biomarkers_are_null_without_eye():
    cup = draw_ellipse(SIZE_PX, CENTER, 20)
    result = measure_masks(vessels=draw_quadrant_vessels(), disc=DISC, cup=cup)
    assert result.values["vessels.superior.width_px"] == pytest.approx(9, rel=0.03)
    for name in ("vessels.temporal.density", "disc.whole.rim_width_nasal_px"):
        assert "which eye" in result.unavailable[name]


def test_quadrant_is_null_when_under_half_is_in_view():
    fov_mask = make_cropped_fov(400)
    vessels = draw_quadrant_vessels()
    result = measure_masks(vessels=vessels, disc=DISC, fov_mask=fov_mask, metadata=RIGHT_EYE)
    assert 0.1 < result.values["field.nasal.coverage"] < 0.5
    assert result.unavailable["vessels.nasal.density"] == "under 50% of the region is in view"
    assert result.values["vessels.temporal.width_px"] == pytest.approx(7, rel=0.03)


@pytest.mark.parametrize(("eye", "expected"), [("R", [34, 22, 30, 20]), ("L", [34, 22, 20, 30])])
def test_rim_widths_match_eccentric_cup(eye, expected):
    disc = draw_ellipse(SIZE_PX, CENTER, 60, 66)
    # A rectangle, whose distance from the disc's center is known on every meridian.
    y, x = np.ogrid[:SIZE_PX, :SIZE_PX]
    cup = (abs(x - CENTER.real + 5) < 35) & (abs(y - CENTER.imag + 6) < 38)
    values = measure_masks(disc=disc, cup=cup, metadata={"eye": eye}).values
    assert get_rim_widths(values) == pytest.approx(expected, abs=0.7)


def test_rim_width_is_zero_at_notch():
    cup = draw_ellipse(SIZE_PX, CENTER, 20) | draw_rays([90], 16, 0, 1)
    values = measure_masks(disc=DISC, cup=cup, metadata=RIGHT_EYE).values
    assert get_rim_widths(values) == pytest.approx([0, 28, 28, 28], abs=0.7)


def test_rim_width_is_null_where_border_cuts_disc_or_cup_is_missing():
    cup, fov_mask = draw_ellipse(SIZE_PX, CENTER, 20), make_cropped_fov(290)
    result = measure_masks(disc=DISC, cup=cup, fov_mask=fov_mask, metadata=RIGHT_EYE)
    assert get_rim_widths(result.values) == pytest.approx([28, 28, None, 28], abs=0.7)
    assert "border cuts the nasal rim" in result.unavailable["disc.whole.rim_width_nasal_px"]
    reason = measure_masks(disc=DISC).unavailable["disc.whole.rim_width_superior_px"]
    assert reason == "no optic cup was found"


def test_zone_c_equivalents_average_width_across_zone():
    artery = draw_rays(TRUNK_ANGLES, 10, 1, 3.45) | draw_rays(TRUNK_ANGLES, 8, 3.45)
    vein = draw_rays(np.add(TRUNK_ANGLES, 25), 12)
    values = measure_masks(artery=artery, vein=vein, disc=DISC).values
    crae = compute_equivalent_of_equal_widths(0.88, 9)
    crve = compute_equivalent_of_equal_widths(0.95, 12)
    expected = {
        "artery.zone_b.crae_px": compute_equivalent_of_equal_widths(0.88, 10),
        "artery.zone_c.crae_px": crae,
        "vein.zone_c.crve_px": crve,
        "vessels.zone_c.avr": crae / crve,
        "artery.zone_c.trunk_count": 6,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)


def test_zone_c_equivalent_retains_trunk_that_leaves_field():
    vein = draw_rays([*TRUNK_ANGLES, 145, 205], [12] * 6 + [4, 4])
    values = measure_masks(vein=vein, disc=DISC, fov_mask=make_cropped_fov(385)).values
    expected = compute_equivalent_of_equal_widths(0.95, 12)
    assert values["vein.zone_c.crve_px"] == pytest.approx(expected, rel=0.02)


def test_zone_c_equivalent_is_null_when_under_half_of_zone_is_in_view():
    fov_mask = draw_ellipse(SIZE_PX, CENTER, 3.5 * RADIUS_PX)
    result = measure_masks(vein=draw_rays(TRUNK_ANGLES, 9), disc=DISC, fov_mask=fov_mask)
    assert result.values["vein.zone_b.crve_px"] is not None
    assert result.unavailable["vein.zone_c.crve_px"] == "under 50% of zone C is in view"


def test_intensity_is_measured_separately_in_each_zone():
    vessels = draw_rays(TRUNK_ANGLES, 8)
    is_inner = draw_ellipse(SIZE_PX, CENTER, 3 * RADIUS_PX)[..., None]
    pixels = np.where(is_inner, *(paint_vessels(vessels, level, 200) for level in (80, 140)))
    values = measure_masks("slo", pixels[..., 0], vessels=vessels, disc=DISC).values
    assert values["vessels.zone_b.intensity"] == pytest.approx(0.4, rel=0.02)
    assert values["vessels.zone_c.intensity"] == pytest.approx((0.4 + 2 * 0.7) / 3, rel=0.02)


def test_regression_tortuosity_in_zone_matches_drawn_arc():
    arc = rotate_points(make_arc(110, 90), 3, CENTER - 3.5j * RADIUS_PX)
    minor_variance, major_variance = np.linalg.eigvalsh(np.cov(arc.real, arc.imag))
    values = measure_masks("slo", vessels=draw_vessels(SIZE_PX, [arc], 6), disc=DISC).values
    expected = np.sqrt(minor_variance / major_variance)
    for region in ("whole", "zone_c"):
        actual = values[f"vessels.{region}.tortuosity_regression"]
        assert actual == pytest.approx(expected, rel=0.05)
