"""The bifurcation angle and the temporal angle, on drawn trees."""

import numpy as np
import pytest

from testkit.shapes import draw_ellipse, draw_vessels, make_ray, measure_masks

SIZE_PX = 600
DISC_CENTER = 100 + 300j
FOVEA_DISTANCE_PX = 200
DISC = draw_ellipse(SIZE_PX, DISC_CENTER, 35)


def measure_veins(curves, widths):
    vein = draw_vessels(SIZE_PX, curves, widths)
    return measure_masks(vein=vein, disc=DISC, fovea=DISC_CENTER + FOVEA_DISTANCE_PX)


def make_arcade(degrees, start=20, stop=330):
    return make_ray(DISC_CENTER, degrees, start, stop)


@pytest.mark.parametrize("trunk_start_px", [0, 120], ids=["connected", "fragment"])
@pytest.mark.parametrize("degrees", [35, 60, 90, 110, 130])
def test_bifurcation_angle_of_side_branch_excludes_parent(degrees, trunk_start_px):
    trunk = make_arcade(15, trunk_start_px, 420)
    branch = make_ray(make_arcade(15, 0, 260)[-1], 15 - degrees, 0, 90)
    values = measure_veins([trunk, branch], [8, 4]).values
    assert values["vein.whole.bifurcation_angle"] == pytest.approx(degrees, abs=4)


def test_bifurcation_angle_follows_parent_that_turns_back_to_disc():
    outward = make_arcade(-30, 0, 380)
    downward = make_ray(outward[-1], 80, 0, 200)
    inward = make_ray(downward[-1], 170, 0, 220)
    branch = make_ray(inward[len(inward) // 4], 170 - 120, 0, 80)
    values = measure_veins([outward, downward, inward, branch], [7, 7, 7, 4]).values
    assert values["vein.whole.bifurcation_angle"] == pytest.approx(120, abs=4)


@pytest.mark.parametrize(("degrees", "widths"), [(60, [7, 7, 7]), (100, [10, 6, 6])])
def test_bifurcation_angle_rejects_daughter_as_parent(degrees, widths):
    angles = (0, 180 - degrees / 2, 180 + degrees / 2)
    values = measure_veins([make_ray(400 + 300j, angle, 0, 120) for angle in angles], widths).values
    assert values["vein.whole.bifurcation_angle"] == pytest.approx(degrees, abs=4)


def test_bifurcation_angle_excludes_junction_in_disc():
    measurements = measure_veins([make_arcade(angle, 0, 90) for angle in (-70, 70, 180)], 8)
    assert "no bifurcation" in measurements.unavailable["vein.whole.bifurcation_angle"]


def test_temporal_angle_ignores_wider_vessel_that_leaves_for_periphery():
    curves = [make_arcade(-50), make_arcade(55), make_arcade(-95, stop=215)]
    values = measure_veins(curves, [8, 8, 9]).values
    assert values["vein.whole.temporal_angle"] == pytest.approx(105, abs=1)


def test_temporal_angle_bridges_gaps_in_arcade():
    fragments = [make_arcade(-60, start, start + 42) for start in range(20, 330, 60)]
    curves = [*fragments, make_arcade(55), make_arcade(-25), make_arcade(25)]
    values = measure_veins(curves, [8] * len(fragments) + [8, 4, 4]).values
    assert values["vein.whole.temporal_angle"] == pytest.approx(115, abs=1)


def test_temporal_angle_of_parabolic_arcades_is_angle_at_middle_circle():
    y = np.linspace(-240, 240, 4000)
    parabola = y**2 / 200 + 1j * y
    middle_point = parabola[np.abs(np.abs(parabola) - 0.75 * FOVEA_DISTANCE_PX).argmin()]
    values = measure_veins([DISC_CENTER + parabola], 8).values
    expected_degrees = 2 * abs(np.angle(middle_point, deg=True))
    assert values["vein.whole.temporal_angle"] == pytest.approx(expected_degrees, abs=1)


def test_temporal_angle_is_null_with_one_arcade():
    measurements = measure_veins([make_arcade(-55), make_arcade(170, stop=90)], 8)
    assert "not both found" in measurements.unavailable["vein.whole.temporal_angle"]
