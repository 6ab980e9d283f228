"""Biomarkers of synthetic shapes with known values, at several angles, widths and image sizes."""

import numpy as np
import pytest
from scipy.special import ellipe

from retinome.images.image import Spacing
from testkit.shapes import (
    compute_arc_chord_ratio,
    compute_mean_squared_curvature,
    draw_branching_tree,
    draw_ellipse,
    draw_sierpinski_triangle,
    draw_vessel,
    draw_vessels,
    make_arc,
    make_line,
    make_ray,
    make_sine_wave,
    measure_masks,
    paint_vessels,
    rotate_points,
)

DISC_DIAMETER_FRACTION = 0.12
CURVE_FACTORIES = {
    "quarter circle": lambda size_px: make_arc(0.4 * size_px, 90),
    "half circle": lambda size_px: make_arc(0.3 * size_px, 180),
    "flat arc": lambda size_px: make_arc(0.7 * size_px, 50),
    "sine": lambda size_px: make_sine_wave(size_px / 25, size_px / 4, 3),
    "short sine": lambda size_px: make_sine_wave(size_px / 50, size_px / 8, 5),
}


def measure_curve(size_px, points, degrees, width, square_ends=False):
    """Return the biomarker values of one vessel along `points`, rotated and centered."""
    center = size_px / 2 + 0.3 + (size_px / 2 + 0.15) * 1j
    vessels = draw_vessel(size_px, rotate_points(points, degrees, center), width, square_ends)
    disc = draw_ellipse(size_px, size_px * (0.1 + 0.1j), size_px * DISC_DIAMETER_FRACTION / 2)
    return measure_masks("slo", vessels=vessels, disc=disc).values


def measure_sliding_tortuosity(vessels):
    return measure_masks(vessels=vessels).values["vessels.whole.sliding_tortuosity_distance"]


def draw_trunk_with_branches(branch_width):
    """Return a 1024 px mask of a 12 px trunk with eight perpendicular branches."""
    branches = [1j * make_line(600) + x + 400j + 0.3 for x in range(150, 900, 100)]
    trunk = draw_vessel(1024, make_line(900) + 500 + 100.3j, 12)
    return trunk | draw_vessels(1024, branches, branch_width)


@pytest.mark.parametrize("degrees", [0, 3, 22.5, 38, 61, 90, 133])
@pytest.mark.parametrize(("size_px", "width"), [(300, 4), (512, 5), (512, 16), (1024, 9)])
def test_straight_line_has_drawn_width_and_no_tortuosity(size_px, width, degrees):
    line = make_line(0.7 * size_px)
    values = measure_curve(size_px, line, degrees, width, square_ends=degrees > 30)
    expected_width_dd = width / size_px / DISC_DIAMETER_FRACTION
    assert values["vessels.whole.width_px"] == pytest.approx(width, rel=0.03)
    assert values["vessels.whole.width_dd"] == pytest.approx(expected_width_dd, rel=0.03)
    assert 1 <= round(values["vessels.whole.tortuosity_distance"], 6) < 1.003
    assert values["vessels.whole.tortuosity_curvature"] < 0.01
    for measure in ("density", "regression", "subdivision"):
        assert values[f"vessels.whole.tortuosity_{measure}"] < 0.003
    assert values["vessels.whole.fractal_dimension"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("curve_name", CURVE_FACTORIES)
@pytest.mark.parametrize(
    ("size_px", "width", "degrees"), [(512, 4, 0), (512, 6, 33), (768, 9, 100), (1400, 12, 67)]
)
def test_tortuosity_and_width_match_drawn_curve(curve_name, size_px, width, degrees):
    points = CURVE_FACTORIES[curve_name](size_px)
    values = measure_curve(size_px, points, degrees, width, square_ends=width == 9)
    expected_ratio = compute_arc_chord_ratio(points)
    disc_diameter_px = size_px * DISC_DIAMETER_FRACTION
    expected_curvature = compute_mean_squared_curvature(points) * disc_diameter_px**2
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(expected_ratio, rel=0.01)
    assert values["vessels.whole.tortuosity_curvature"] == pytest.approx(
        expected_curvature, rel=0.05
    )
    assert values["vessels.whole.width_px"] == pytest.approx(width, rel=0.03)


def test_tortuosity_density_counts_turns_of_sine_wave_and_is_zero_for_arc():
    wave, turn = make_sine_wave(20, 128, 3), make_sine_wave(20, 128, 0.5)
    length_dd = compute_arc_chord_ratio(wave) * 384 / (512 * DISC_DIAMETER_FRACTION)
    expected = 5 / 6 / length_dd * 6 * (compute_arc_chord_ratio(turn) - 1)
    name = "vessels.whole.tortuosity_density"
    assert measure_curve(512, wave, 20, 5)[name] == pytest.approx(expected, rel=0.05)
    assert measure_curve(512, make_arc(150, 120), 20, 5)[name] == 0


def test_regression_and_subdivision_tortuosity_match_half_circle():
    values = measure_curve(512, make_arc(150, 180), 40, 5)
    ratios = [np.pi / (2 * count * np.sin(np.pi / 2 / count)) for count in (1, 2, 4, 8)]
    assert values["vessels.whole.tortuosity_regression"] == pytest.approx(
        np.sqrt(1 - 8 / np.pi**2), rel=0.02
    )
    assert values["vessels.whole.tortuosity_subdivision"] == pytest.approx(
        np.mean(ratios) - 1, rel=0.03
    )


def test_tortuosity_and_width_weight_separate_vessels_by_length():
    curves = [make_arc(80, 180) + 256 + 120j, make_line(400) + 256 + 400.5j]
    values = measure_masks(vessels=draw_vessels(512, curves, [4, 10])).values
    arc_length = 80 * np.pi
    arc_fraction = arc_length / (arc_length + 400)
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(
        1 + arc_fraction * (np.pi / 2 - 1), rel=0.01
    )
    assert values["vessels.whole.width_px"] == pytest.approx(10 - 6 * arc_fraction, rel=0.03)


def test_sliding_tortuosity_is_robust_to_spurs_and_gaps():
    tree = np.pad(draw_branching_tree(300, 1, 150 + 150j), [(0, 400), (0, 400)])
    wave = make_sine_wave(30, 160, 4) + 350 + 500j
    vessel = draw_vessel(700, wave, 8)
    spur = draw_vessel(700, make_ray(wave[2500], 10, 0, 30), 2)
    gap = draw_ellipse(700, wave[4000], 6)
    tree_only, intact, with_spur, with_gap = (
        measure_sliding_tortuosity(tree | mask) - 1
        for mask in (tree, vessel, vessel | spur, vessel & ~gap)
    )
    assert intact > 1.1 * tree_only
    assert [with_spur, with_gap] == pytest.approx([intact, intact], rel=0.05)


def test_tree_of_straight_branches_has_no_tortuosity():
    vessels, pending_branches = np.zeros((700, 700), bool), [(350 + 680j, -90, 10)]
    while pending_branches:
        start, degrees, width = pending_branches.pop()
        branch = make_ray(start, degrees, 0, 17 * width)
        vessels |= draw_vessel(700, branch, width)
        if width > 5:
            pending_branches += [(branch[-1], degrees + angle, 0.75 * width) for angle in (-30, 30)]
    values = measure_masks(vessels=vessels).values
    assert values["vessels.whole.tortuosity_distance"] < 1.003
    assert values["vessels.whole.bifurcation_angle"] == pytest.approx(60, abs=3)


@pytest.mark.parametrize("size_px", [512, 1024, 1500])
@pytest.mark.parametrize("modality", ["fundus", "octa"])
def test_centerline_dimension_matches_sierpinski_triangle(size_px, modality):
    values = measure_masks(modality, vessels=draw_sierpinski_triangle(size_px)).values
    assert values["vessels.whole.coarse_fractal_dimension"] == pytest.approx(np.log2(3), abs=0.05)
    # The smallest boxes are smaller than the last triangles, where the centerline is a plain curve.
    assert values["vessels.whole.fractal_dimension"] == pytest.approx(np.log2(3), abs=0.07)


@pytest.mark.parametrize("size_px", [512, 1024, 1500])
def test_mask_dimensions_match_sierpinski_triangle_and_filled_square(size_px):
    square = np.pad(np.ones((size_px // 2,) * 2, bool), size_px // 4)
    triangle_values = measure_masks(vessels=draw_sierpinski_triangle(size_px)).values
    square_values = measure_masks(vessels=square).values
    sandbox_measures = (f"multifractal_d{order}" for order in range(3))
    for measure in ("fractal_dimension_mask", "coarse_fractal_dimension_mask", *sandbox_measures):
        assert triangle_values[f"vessels.whole.{measure}"] == pytest.approx(np.log2(3), abs=0.05)
        assert square_values[f"vessels.whole.{measure}"] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(("width", "degrees"), [(4, 45), (7, 10), (14, 70)])
def test_odr_and_intensity_match_painted_colors(width, degrees):
    vessels = draw_vessel(400, rotate_points(make_line(300), degrees, 200 + 200j), width)
    pixels = paint_vessels(vessels, (160, 50, 20), (200, 100, 40))
    values = measure_masks(vessels=vessels, pixels=pixels).values
    vessel_luma, background_luma = 79.47, 123.06
    assert values["vessels.whole.odr"] == pytest.approx(np.log(200 / 160) / np.log(2), rel=0.03)
    assert values["vessels.whole.intensity"] == pytest.approx(
        vessel_luma / background_luma, rel=0.01
    )


def test_odr_splits_vessels_by_width_and_excludes_saturation_and_disc():
    main_vessel = draw_vessel(400, make_line(360) + 200 + 100j, 9)
    micro_vessel = draw_vessel(400, make_line(360) + 200 + 300j, 4)
    disc = draw_ellipse(400, 200 + 100j, 40)
    pixels = paint_vessels(main_vessel, (160, 50, 20))
    pixels[micro_vessel], pixels[main_vessel & disc] = (180, 70, 30), (90, 90, 20)
    pixels[:, :60, 0] = 255
    metadata = {"spacing": Spacing(12.69, 12.69)}
    values = measure_masks(
        vessels=main_vessel | micro_vessel, disc=disc, pixels=pixels, metadata=metadata
    ).values
    assert values["main_vessels.whole.odr"] == pytest.approx(
        np.log(200 / 160) / np.log(2), rel=0.03
    )
    assert values["micro_vessels.whole.odr"] == pytest.approx(np.log(0.9) / np.log(0.7), rel=0.03)


@pytest.mark.parametrize("degrees", [0, 20, 45, -70])
@pytest.mark.parametrize(("semi_major", "semi_minor"), [(30, 20), (60, 45), (90, 30)])
def test_faz_shape_measures_match_ellipse(semi_major, semi_minor, degrees):
    faz = draw_ellipse(256, 120.3 + 131.6j, semi_major, semi_minor, degrees)
    values = measure_masks("octa", faz=faz, metadata={"spacing": Spacing(10, 10)}).values
    squared_eccentricity = 1 - (semi_minor / semi_major) ** 2
    area = np.pi * semi_major * semi_minor
    perimeter = 4 * semi_major * ellipe(squared_eccentricity)
    expected = {
        "area_px": area,
        "area_mm2": area / 1e4,
        "perimeter_px": perimeter,
        "eccentricity": np.sqrt(squared_eccentricity),
        "flatness": semi_minor / semi_major,
        "diameter_px": 2 * np.sqrt(semi_major * semi_minor),
        "anisotropy": perimeter / np.sqrt(4 * np.pi * area),
        "convexity": 1,
        "centroid_x_px": 120.3,
        "centroid_y_px": 131.6,
    }
    actual = {name: values[f"faz.whole.{name}"] for name in expected}
    assert actual == pytest.approx(expected, rel=0.01)
    assert values["faz.whole.angle"] == pytest.approx(degrees, abs=1)


@pytest.mark.parametrize("spacing", [Spacing(10, 20), Spacing(15, 10)])
@pytest.mark.parametrize("degrees", [0, 40, 90])
def test_measures_correct_for_non_square_pixels(spacing, degrees):
    """The shapes are drawn at 5 µm per pixel, then subsampled to `spacing`."""
    points = rotate_points(make_arc(400, 90), degrees, 600.3 + 600.3j)
    subsampling = np.s_[:: spacing.y // 5, :: spacing.x // 5]
    vessels = draw_vessel(1200, points, 24)[subsampling]
    disc = draw_ellipse(1200, 200 + 300j, 120)[subsampling]
    result = measure_masks(vessels=vessels, disc=disc, metadata={"spacing": spacing})
    assert result.values["vessels.whole.width_um"] == pytest.approx(120, rel=0.03)
    assert result.values["vessels.whole.tortuosity_distance"] == pytest.approx(1.111, rel=0.01)
    assert result.values["disc.whole.width_um"] == pytest.approx(1200, rel=0.01)
    assert result.values["disc.whole.height_um"] == pytest.approx(1200, rel=0.01)
    assert result.disc == pytest.approx(
        (1000 / spacing.x, 1500 / spacing.y, 1200 / spacing.x), abs=0.5
    )


def test_small_holes_add_no_junctions_and_do_not_reduce_width():
    wave = make_sine_wave(20, 150, 5) + 512 + 512j
    holes = np.any([draw_ellipse(1024, center, 1.5) for center in wave[400::700]], axis=0)
    values = measure_masks(vessels=draw_vessel(1024, wave, 10) & ~holes).values
    assert values["vessels.whole.junction_density_per_px"] == 0
    assert values["vessels.whole.width_px"] == pytest.approx(10, rel=0.03)
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(
        compute_arc_chord_ratio(wave), rel=0.01
    )


@pytest.mark.parametrize("degrees", [10, 75, 140])
@pytest.mark.parametrize("square_ends", [False, True])
def test_centerline_extends_to_vessel_endpoints(square_ends, degrees):
    values = measure_curve(512, make_arc(80, 180), degrees, 12, square_ends)
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(np.pi / 2, rel=0.01)


@pytest.mark.parametrize("modality", ["fundus", "slo", "octa"])
@pytest.mark.parametrize("degrees", [1, 17, 52])
def test_thin_line_across_image_is_straight_with_dimension_one(modality, degrees):
    vessels = draw_vessel(512, rotate_points(make_line(800), degrees, 256.2 + 256.4j), 1.2)
    values = measure_masks(modality, vessels=vessels).values
    assert values["vessels.whole.tortuosity_distance"] < 1.003
    assert values["vessels.whole.fractal_dimension"] == pytest.approx(1, abs=0.05)
    assert values["vessels.whole.fractal_dimension_mask"] == pytest.approx(1, abs=0.05)


def test_sliding_tortuosity_increases_with_wave_amplitude():
    waves = (make_sine_wave(amplitude, 110, 5) + 350 + 300j for amplitude in (0, 4, 8, 14, 22, 32))
    tortuosities = [measure_sliding_tortuosity(draw_vessel(700, wave, 6)) for wave in waves]
    assert tortuosities[0] < 1.003
    assert all(np.diff(tortuosities) > 0.002)


@pytest.mark.parametrize("radius", [40, 70, 120])
def test_sliding_tortuosity_matches_arc_chord_ratio_of_sliding_segment(radius):
    arc = make_arc(radius, 240)
    curves = [arc - arc.mean() + 350 + y * 1j for y in (150, 400)]
    segment_half_angle = 700 / 12 / radius / 2
    expected_excess = segment_half_angle / np.sin(segment_half_angle) - 1
    actual_excess = measure_sliding_tortuosity(draw_vessels(700, curves, 5)) - 1
    assert actual_excess == pytest.approx(expected_excess, rel=0.15)


def test_width_and_resolved_width_agree_without_thin_vessels():
    values = measure_masks(vessels=draw_trunk_with_branches(4)).values
    expected = (8 * 590 * 4 + 690 * 12) / (8 * 590 + 690)
    assert values["vessels.whole.width_px"] == pytest.approx(expected, rel=0.03)
    assert values["vessels.whole.resolved_width_px"] == pytest.approx(expected, rel=0.03)


def test_only_resolved_width_downweights_thin_vessels():
    values = measure_masks(vessels=draw_trunk_with_branches(1)).values
    assert values["vessels.whole.resolved_width_px"] == pytest.approx(12, rel=0.03)
    assert values["vessels.whole.width_px"] < 3


def test_branch_tortuosity_weights_trunk_and_branches_by_length():
    branch = 1j * make_sine_wave(14, 110, 5)
    branch -= branch[0]
    curves = [*(branch + x + 100j for x in range(110, 700, 80)), make_line(700) + 390 + 100j]
    branch_length = np.abs(np.diff(branch)).sum()
    weighted_ratio_sum = 8 * branch_length * compute_arc_chord_ratio(branch) + 700
    expected = weighted_ratio_sum / (8 * branch_length + 700)
    values = measure_masks(vessels=draw_vessels(800, curves, 5)).values
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("degrees", [25, 60, 100])
def test_tortuosity_splits_daughters_whose_parent_is_missing(degrees):
    daughters = [make_ray(100 + 300j, angle, 0, 250) for angle in (-degrees / 2, degrees / 2)]
    vessels = draw_vessel(600, daughters[0], 6) | draw_vessel(600, daughters[1], 6)
    assert measure_masks(vessels=vessels).values["vessels.whole.tortuosity_distance"] < 1.01


def test_tortuosity_separates_trunks_that_merge_in_disc():
    y = np.linspace(-250, 250, 4000)
    hyperbola = np.hypot(y, 40) + 60 + 1j * (y + 300)
    values = measure_masks(
        vessels=draw_vessel(600, hyperbola, 8), disc=draw_ellipse(600, 100 + 300j, 60)
    ).values
    assert values["vessels.whole.tortuosity_distance"] < 1.02
