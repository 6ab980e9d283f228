"""Regression tests against implementation errors that occur in published vessel analysis tools."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from retinome.biomarkers.graph.builder import build_vessel_graph
from retinome.geometry import resample_mask
from retinome.images.image import Spacing
from testkit.shapes import (
    compute_mean_squared_curvature,
    draw_branching_tree,
    draw_ellipse,
    draw_vessel,
    draw_vessels,
    make_arc,
    make_line,
    make_ray,
    make_sine_wave,
    measure_masks,
    rotate_points,
)

SIZE_PX = 512
CENTER = 256.2 + 255.7j
DISC_RADIUS_PX = 60
DISC = draw_ellipse(SIZE_PX, CENTER, DISC_RADIUS_PX)
TRUNK_WIDTHS_PX = [14, 12, 11, 9, 8, 7]


def measure_curve(points, degrees=0, width=6):
    """Return the biomarker values of one vessel along `points`, rotated and centered."""
    vessels = draw_vessel(SIZE_PX, rotate_points(points, degrees, CENTER), width)
    return measure_masks(vessels=vessels, disc=DISC).values


def draw_radial_vessels(widths):
    """Return a mask with a straight vessel for each of `widths`, from the disc across zone B."""
    rays = [make_ray(CENTER, 11 + 50 * index, DISC_RADIUS_PX, 230) for index in range(len(widths))]
    return draw_vessels(SIZE_PX, rays, widths)


def compute_expected_equivalent(coefficient):
    """Return Knudtson's central retinal equivalent of TRUNK_WIDTHS_PX."""
    a, b, c = sorted(coefficient * np.hypot(TRUNK_WIDTHS_PX[:3], TRUNK_WIDTHS_PX[:2:-1]))
    return coefficient * np.hypot(coefficient * np.hypot(a, c), b)


@pytest.mark.parametrize("width_px", [5, 8])
def test_graph_keeps_diagonal_vessels_of_non_square_pixels(width_px):
    rays = [make_ray(400 + 300j, 45 * index, 40, 170) for index in range(8)]
    coverage = draw_vessels(600, rays, width_px).astype(np.float32)
    mask = cv2.resize(coverage, (600, 400), interpolation=cv2.INTER_AREA) > 0.5
    graph = build_vessel_graph(resample_mask(mask, 600, 600), 600, max_hole_area_px=9)
    assert np.bincount(graph.vessel_id, graph.point_length) == pytest.approx([130] * 8, rel=0.05)


def test_tortuosity_uses_ordered_centerline_points():
    values = measure_curve(make_arc(200, 90), 15)
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(1.111, rel=0.01)


def test_tortuosity_is_not_inflated_by_pixel_chain_length():
    assert measure_curve(make_line(400), 22.5)["vessels.whole.tortuosity_distance"] < 1.003


def test_area_per_length_is_unbiased_for_diagonal_vessel():
    values = measure_curve(make_line(500), 44)
    assert values["vessels.whole.area_per_length_px"] == pytest.approx(6, rel=0.03)


def test_curvature_of_sine_wave_does_not_cancel():
    wave = make_sine_wave(20, 130, 3)
    expected = compute_mean_squared_curvature(wave) * (2 * DISC_RADIUS_PX) ** 2
    actual = measure_curve(wave)["vessels.whole.tortuosity_curvature"]
    assert actual == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("degrees", [0, 30, 45, 90])
def test_tortuosity_density_of_straight_line_is_zero_at_any_angle(degrees):
    assert measure_curve(make_line(400), degrees)["vessels.whole.tortuosity_density"] < 1e-3


@pytest.mark.parametrize("radius", [30, 120, 220])
def test_fractal_dimension_counts_full_boxes(radius):
    values = measure_masks(vessels=draw_ellipse(SIZE_PX, CENTER, radius)).values
    assert values["vessels.whole.fractal_dimension_mask"] == pytest.approx(2, abs=0.01)


def test_fractal_dimension_is_independent_of_resolution():
    tree = draw_branching_tree(2048, seed=1, root=1024 + 1024j)
    results = [
        measure_masks(vessels=resample_mask(tree, size_px, size_px))
        for size_px in (912, 1022, 1024)
    ]
    for measure in ("fractal_dimension", "fractal_dimension_mask"):
        assert np.ptp([result.values[f"vessels.whole.{measure}"] for result in results]) < 0.01


def test_zone_density_divides_by_zone_area():
    upper_half = np.zeros_like(DISC)
    upper_half[:256] = True
    values = measure_masks(vessels=upper_half, disc=DISC).values
    assert values["vessels.zone_b.density"] == pytest.approx(0.5, abs=0.01)


def test_hubbard_equivalent_uses_micrometers_and_is_null_without_scale():
    def merge_widths(a, b):
        return np.sqrt(0.87 * a**2 + 1.01 * b**2 - 0.22 * a * b - 10.76)

    widths_um = 10 * np.array(TRUNK_WIDTHS_PX)
    a, b, c = sorted(merge_widths(widths_um[:2:-1], widths_um[:3]))
    expected = merge_widths(*sorted([merge_widths(a, c), b]))
    artery = draw_radial_vessels(TRUNK_WIDTHS_PX)
    scaled = measure_masks(artery=artery, disc=DISC, metadata={"spacing": Spacing(10, 10)})
    unscaled = measure_masks(artery=artery, disc=DISC)
    assert scaled.values["artery.zone_b.crae_hubbard_um"] == pytest.approx(expected, rel=0.02)
    assert unscaled.values["artery.zone_b.crae_hubbard_um"] is None


@pytest.mark.parametrize("defect", ["none", "spur", "crossing", "gap", "bifurcation"])
def test_central_equivalent_counts_each_trunk_once(defect):
    artery = draw_radial_vessels([*TRUNK_WIDTHS_PX, 5])
    # On the widest vessel, halfway across zone B.
    position = make_ray(CENTER, 11, 0, 2.5 * DISC_RADIUS_PX)[-1]
    match defect:
        case "spur":
            artery |= draw_vessel(SIZE_PX, make_ray(position, 70, 0, 50), 4)
        case "crossing":
            artery |= draw_vessel(SIZE_PX, rotate_points(make_line(70), 95, position), 4)
        case "gap":
            artery &= ~draw_vessel(SIZE_PX, rotate_points(make_line(40), 101, position), 5)
        case "bifurcation":
            artery &= ~draw_vessel(SIZE_PX, make_ray(position, 11, 0, 100), 16, square_ends=True)
            for degrees in (-24, 46):
                artery |= draw_vessel(SIZE_PX, make_ray(position, degrees, 0, 60), 11)
    vein = draw_radial_vessels(TRUNK_WIDTHS_PX)
    values = measure_masks(artery=artery, vein=vein, disc=DISC).values
    expected_crae = compute_expected_equivalent(0.88)
    expected_crve = compute_expected_equivalent(0.95)
    assert values["artery.zone_b.crae_px"] == pytest.approx(expected_crae, rel=0.02)
    assert values["vein.zone_b.crve_px"] == pytest.approx(expected_crve, rel=0.02)
    assert values["vessels.zone_b.avr"] == pytest.approx(expected_crae / expected_crve, rel=0.02)


def test_central_equivalents_and_avr_are_null_without_arteries_and_veins():
    result = measure_masks(vessels=draw_radial_vessels(TRUNK_WIDTHS_PX), disc=DISC)
    for name in ("artery.zone_b.crae_px", "vein.zone_b.crve_px", "vessels.zone_b.avr"):
        assert result.values[name] is None
        assert "cross zone B" in result.unavailable[name]


@pytest.mark.parametrize("trunk_count", [0, 3, 5, 6, 7])
def test_central_equivalent_is_null_with_fewer_than_six_trunks(trunk_count):
    vein = draw_radial_vessels(TRUNK_WIDTHS_PX)
    artery = draw_radial_vessels([8] * trunk_count) if trunk_count else np.zeros_like(vein)
    result = measure_masks(artery=artery, vein=vein, disc=DISC, metadata={"spacing": Spacing(9, 9)})
    assert result.values["artery.zone_b.trunk_count"] == trunk_count
    assert result.values["vein.zone_b.crve_px"] is not None
    for name in ("artery.zone_b.crae_px", "artery.zone_b.crae_hubbard_um", "vessels.zone_b.avr"):
        assert (f"({trunk_count} found)" in result.unavailable.get(name, "")) == (trunk_count < 6)


def test_central_equivalent_is_null_when_much_of_zone_b_is_out_of_view():
    rays = [make_ray(CENTER, degrees, DISC_RADIUS_PX, 230) for degrees in range(-75, 76, 30)]
    fov_mask = np.ones_like(DISC)
    fov_mask[:, :190] = False
    result = measure_masks(vein=draw_vessels(SIZE_PX, rays, 8), disc=DISC, fov_mask=fov_mask)
    assert result.values["vein.zone_b.trunk_count"] == 6
    assert "of zone B is in view" in result.unavailable["vein.zone_b.crve_px"]


def test_central_equivalent_omits_circles_through_long_gap():
    position = make_ray(CENTER, 11, 0, 2.5 * DISC_RADIUS_PX)[-1]
    gap = draw_vessel(SIZE_PX, rotate_points(make_line(40), 101, position), 16)
    values = measure_masks(vein=draw_radial_vessels(TRUNK_WIDTHS_PX) & ~gap, disc=DISC).values
    expected = compute_expected_equivalent(0.95)
    assert values["vein.zone_b.crve_px"] == pytest.approx(expected, rel=0.02)


def test_extract_biomarkers_keeps_no_state_between_images():
    vessels = draw_radial_vessels(TRUNK_WIDTHS_PX)
    first_result = measure_masks(vessels=vessels)
    assert measure_masks(vessels=draw_radial_vessels([9, 9]), disc=DISC, fovea=50 + 250j).disc
    assert measure_masks(vessels=vessels) == first_result
    assert first_result.values["vessels.zone_b.density"] is None


def test_central_equivalent_is_robust_to_local_widening():
    vein = draw_radial_vessels(TRUNK_WIDTHS_PX)
    y, x = np.nonzero(vein)
    distances_disc_radii = np.abs(x + 1j * y - CENTER) / np.sqrt(DISC.sum() / np.pi)
    band = np.zeros_like(vein)
    band[y, x] = np.abs(distances_disc_radii - 2.5) < 0.08
    widened_vein = vein | ndimage.binary_dilation(band, iterations=3)
    expected, actual = (
        measure_masks(vein=mask, disc=DISC).values["vein.zone_b.crve_px"]
        for mask in (vein, widened_vein)
    )
    assert actual == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("distance_disc_radii", [2.08, 2.12, 2.16, 2.25])
@pytest.mark.parametrize("half_angle", [25, 75])
def test_central_equivalent_uses_trunk_width_for_bifurcation_at_zone_edge(
    distance_disc_radii, half_angle
):
    trunk = make_ray(CENTER, 285, DISC_RADIUS_PX, distance_disc_radii * DISC_RADIUS_PX)
    daughters = [make_ray(trunk[-1], 285 + angle, 0, 110) for angle in (-half_angle, half_angle)]
    vein = draw_vessels(SIZE_PX, [trunk, *daughters], [14, 10, 10])
    vein |= draw_radial_vessels(TRUNK_WIDTHS_PX[1:])
    actual = measure_masks(vein=vein, disc=DISC).values["vein.zone_b.crve_px"]
    assert actual == pytest.approx(compute_expected_equivalent(0.95), rel=0.04)
