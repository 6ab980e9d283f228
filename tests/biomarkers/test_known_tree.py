"""The literature's definitions on a drawn tree, whose segments have known values."""

import numpy as np
import pytest

from testkit.shapes import (
    compute_arc_chord_ratio,
    compute_mean_squared_curvature,
    draw_ellipse,
    draw_vessels,
    measure_masks,
)

SIZE_PX = 1024
DISC_DIAMETER_PX = 120
# The length and width in pixels of each generation, and its daughters' angle to it in degrees.
GENERATIONS = [(230, 12, 50), (240, 8, 33), (200, 5, 24), (150, 3, 0)]


def make_segments(start=512.3 + 900j, heading=-np.pi / 2, generation=0, sign=1):
    """Return (points, width) for each S-shaped segment of a binary tree."""
    length, width, daughter_degrees = GENERATIONS[generation]
    headings = heading + sign * 0.6 * np.sin(np.linspace(0, 2 * np.pi, 2001))
    points = start + np.cumsum(np.exp(1j * headings)) * length / len(headings)
    segments = [(points, width)]
    for direction in (-1, 1) if daughter_degrees else ():
        daughter_heading = heading + direction * np.radians(daughter_degrees)
        segments += make_segments(points[-1], daughter_heading, generation + 1, direction)
    return segments


CURVES, WIDTHS = zip(*make_segments(), strict=True)
LENGTHS = [np.abs(np.diff(points)).sum() for points in CURVES]


def average_segments(formula):
    return np.average([formula(points) for points in CURVES], weights=LENGTHS)


def compute_regression_tortuosity(points):
    minor_variance, major_variance = np.linalg.eigvalsh(np.cov(points.real, points.imag))
    return np.sqrt(minor_variance / major_variance)


def compute_subdivision_tortuosity(points):
    lengths = [np.abs(np.diff(points[:: 2000 // count])).sum() for count in (2000, 1, 2, 4, 8)]
    return np.mean(lengths[0] / lengths[1:]) - 1


def compute_tortuosity_density(points):
    turns = np.split(points, [500, 1500])  # The heading is extreme at the two inflections.
    length_dd = np.abs(np.diff(points)).sum() / DISC_DIAMETER_PX
    return 2 / 3 * sum(compute_arc_chord_ratio(turn) - 1 for turn in turns) / length_dd


def count_boxes(points, side_px):
    """Return the number of grid boxes that `points` intersect, averaged over random offsets."""
    offsets = np.random.default_rng(0).uniform(0, side_px, (16, 2)) @ [1, 1j]
    shifted = ((points + offset) / side_px for offset in offsets)
    return np.mean([len(np.unique(np.floor(z.real) + 1j * np.floor(z.imag))) for z in shifted])


@pytest.fixture(scope="module", params=["fundus", "slo"])
def values(request):
    vessels = draw_vessels(SIZE_PX, CURVES, list(WIDTHS))
    disc = draw_ellipse(SIZE_PX, 100 + 900j, DISC_DIAMETER_PX / 2)
    return measure_masks(request.param, vessels=vessels, disc=disc).values


def test_width_is_length_weighted_mean_of_all_segments(values):
    expected = np.average(WIDTHS, weights=LENGTHS)
    assert values["vessels.whole.width_px"] == pytest.approx(expected, rel=0.03)
    assert values["vessels.whole.resolved_width_px"] > 1.1 * expected


def test_tortuosity_distance_is_length_weighted_mean_between_bifurcations(values):
    expected = average_segments(compute_arc_chord_ratio)
    assert values["vessels.whole.tortuosity_distance"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("regression", compute_regression_tortuosity),
        ("subdivision", compute_subdivision_tortuosity),
        ("density", compute_tortuosity_density),
    ],
)
def test_other_tortuosities_are_length_weighted_means_between_bifurcations(values, name, formula):
    expected = average_segments(formula)
    assert values[f"vessels.whole.tortuosity_{name}"] == pytest.approx(expected, rel=0.1)


def test_tortuosity_curvature_is_mean_squared_curvature(values):
    expected = average_segments(compute_mean_squared_curvature) * DISC_DIAMETER_PX**2
    # These segments are most curved at their ends, which are excluded as junctions.
    assert values["vessels.whole.tortuosity_curvature"] == pytest.approx(expected, rel=0.15)


def test_fractal_dimension_matches_direct_box_count_of_centerlines(values):
    points = np.concatenate([curve[::4] for curve in CURVES])
    sides_px = SIZE_PX / np.array([256, 128, 64, 32, 16, 8, 4])
    counts = [count_boxes(points, side_px) for side_px in sides_px]
    expected = -np.polyfit(np.log(sides_px), np.log(counts), 1)[0]
    # The direct count has no correction for the boxes that overhang the tree, so it is lower.
    assert expected < values["vessels.whole.fractal_dimension"] < expected + 0.1
