"""OCTA biomarkers: LBP, window indices, the FAZ, ETDRS sectors and large-vessel tortuosity."""

import numpy as np
import pytest
import scipy.stats
from numpy.lib.stride_tricks import sliding_window_view

from retinome.biomarkers.catalog import FEATURE_SETS
from retinome.constants import PROJECTIONS
from retinome.images.image import Spacing
from testkit.shapes import (
    draw_branching_tree,
    draw_ellipse,
    draw_vessel,
    draw_vessels,
    make_arc,
    make_line,
    make_sine_wave,
    measure_masks,
)

SIZE_PX = 304
CENTER = 151.5 + 151.5j
FAZ = draw_ellipse(SIZE_PX, CENTER, 30)
SCALE_METADATA = {"spacing": Spacing(10, 10)}


def compute_reference_lbp_histogram(pixels):
    """Return the 59-bin LBP histogram of `pixels`, computed pixel by pixel."""
    offsets = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    uniform_codes = [
        code
        for code in range(256)
        if sum(code >> bit & 1 != code >> (bit + 1) % 8 & 1 for bit in range(8)) <= 2
    ]
    counts = np.zeros(59)
    for y in range(1, pixels.shape[0] - 1):
        for x in range(1, pixels.shape[1] - 1):
            code = sum(
                2**bit
                for bit, (dy, dx) in enumerate(offsets)
                if pixels[y + dy, x + dx] > pixels[y, x]
            )
            counts[uniform_codes.index(code) if code in uniform_codes else 58] += 1
    return counts / counts.sum()


def measure_sliding_tortuosity(vessels, large_vessels):
    result = measure_masks("octa", vessels=vessels, large_vessels=large_vessels)
    return result.values["large_vessels.whole.sliding_tortuosity_distance"]


def test_lbp_matches_reference_and_is_null_for_missing_projection():
    pixels = np.random.default_rng(0).integers(6, size=(30, 40), dtype=np.uint8)
    metadata = {"projections": {"oct_opl_bm": pixels}}
    result = measure_masks("octa", pixels, metadata=metadata, vessels=np.zeros(pixels.shape, bool))
    histogram = [result.values[f"oct.opl_bm.lbp_{bin_number}"] for bin_number in range(1, 60)]
    assert histogram == pytest.approx(compute_reference_lbp_histogram(pixels))
    assert "octa_ilm_opl" in result.unavailable["octa.ilm_opl.lbp_1"]


def test_octa_feature_set_is_complete_with_six_projections():
    pixels = np.random.default_rng(0).integers(256, size=(SIZE_PX, SIZE_PX), dtype=np.uint8)
    result = measure_masks(
        "octa",
        pixels,
        metadata={"projections": dict.fromkeys(PROJECTIONS, pixels)},
        large_vessels=draw_branching_tree(SIZE_PX, 1, CENTER),
        capillaries=draw_branching_tree(SIZE_PX, 2, CENTER),
        faz=FAZ,
    )
    assert not set(FEATURE_SETS["octa-452"]) & set(result.unavailable)


def test_window_statistics_match_numpy_and_scipy():
    mask = draw_branching_tree(120, 3, 60 + 60j)
    densities = sliding_window_view(mask, (20, 20)).mean(axis=(2, 3)).ravel()
    values = measure_masks("octa", capillaries=mask).values
    expected = {
        "max": densities.max(),
        "mean": densities.mean(),
        "median": np.median(densities),
        "std": densities.std(),
        "skewness": scipy.stats.skew(densities),
        "kurtosis": scipy.stats.kurtosis(densities, fisher=False),
    }
    actual = {name: values[f"capillaries.whole.vad_{name}"] for name in expected}
    assert actual == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("degrees", [0, 25, 40])
def test_window_indices_match_parallel_stripes(degrees):
    y, x = np.indices((SIZE_PX, SIZE_PX))
    stripes = (x * np.sin(np.radians(degrees)) + y * np.cos(np.radians(degrees)) + 0.5) % 10 < 4
    values = measure_masks("octa", capillaries=stripes).values
    expected = {"vad": 0.4, "vsd": 0.1, "vpi": 0.2, "vdi": 4, "vcp": 0}
    actual = {name: values[f"capillaries.whole.{name}_median"] for name in expected}
    assert actual == pytest.approx(expected, rel=0.06)
    assert values["capillaries.whole.vci_median"] == pytest.approx(0.04 / (1.6 * np.pi), rel=0.12)


def test_sp_index_is_unsigned_curvature():
    opposite_arcs = [make_arc(60, 180) + 92 + 120j, 212 + 180j - make_arc(60, 180)]
    values = measure_masks("octa", large_vessels=draw_vessels(SIZE_PX, opposite_arcs, 4)).values
    assert values["large_vessels.whole.sp_median"] == pytest.approx(1 / 60, rel=0.05)


def test_fd_300_is_density_of_faz_rim():
    vessels = draw_ellipse(SIZE_PX, CENTER, 45) & ~FAZ
    values = measure_masks("octa", vessels=vessels, faz=FAZ, metadata=SCALE_METADATA).values
    assert values["faz.whole.fd_300"] == pytest.approx((45**2 - 30**2) / (60**2 - 30**2), rel=0.03)


@pytest.mark.parametrize(("eye", "right_quadrant"), [("R", "nasal"), ("L", "temporal")])
def test_nasal_and_temporal_sectors_follow_laterality(eye, right_quadrant):
    right_half = np.indices((SIZE_PX, SIZE_PX))[1] > 151
    metadata = {**SCALE_METADATA, "eye": eye}
    values = measure_masks("octa", vessels=right_half, faz=FAZ, metadata=metadata).values
    assert values[f"vessels.inner_{right_quadrant}.density"] == 1
    assert values["vessels.inner_superior.density"] == pytest.approx(0.5, abs=0.01)


def test_only_nasal_and_temporal_sectors_require_laterality():
    result = measure_masks("octa", vessels=~FAZ, faz=FAZ, metadata=SCALE_METADATA)
    assert "which eye" in result.unavailable["vessels.inner_nasal.density"]
    assert result.values["vessels.inner_inferior.density"] == 1


def test_faz_area_is_null_when_truncated():
    result = measure_masks("octa", faz=draw_ellipse(SIZE_PX, 10 + 150j, 30))
    assert "cuts the FAZ" in result.unavailable["faz.whole.area_px"]


def test_sliding_tortuosity_ignores_capillaries():
    large_vessels = draw_branching_tree(SIZE_PX, 1, CENTER)
    expected = measure_sliding_tortuosity(large_vessels, large_vessels)
    assert expected > 1.001
    for seed in (2, 3):
        capillaries = draw_branching_tree(SIZE_PX, seed, CENTER, trunk_count=9)
        assert measure_sliding_tortuosity(large_vessels | capillaries, large_vessels) == expected


def test_sliding_tortuosity_downweights_corner_vessel_unless_it_is_the_only_one():
    straight = draw_vessel(SIZE_PX, make_line(SIZE_PX * 0.3) + CENTER - 30j, 4)
    wave = make_sine_wave(4, 30, 2) * np.exp(-0.25j * np.pi)
    center_wave = draw_vessel(SIZE_PX, wave + CENTER, 4)
    corner_wave = draw_vessel(SIZE_PX, wave + (28 + 28j), 4)
    center_excess, corner_excess, center_only_excess, corner_only_excess = (
        measure_sliding_tortuosity(mask, mask) - 1
        for mask in (straight | center_wave, straight | corner_wave, center_wave, corner_wave)
    )
    assert corner_excess < center_excess / 10
    assert corner_only_excess == pytest.approx(center_only_excess, rel=0.15)


def test_sliding_tortuosity_increases_with_amplitude_of_short_wave():
    straight = draw_vessel(SIZE_PX, make_line(SIZE_PX * 0.7) + CENTER - 80j, 4)
    waves = (make_sine_wave(amplitude, SIZE_PX / 10, 2) + CENTER for amplitude in (2, 4, 6, 9))
    masks = (draw_vessel(SIZE_PX, wave, 4) | straight for wave in waves)
    tortuosities = [measure_sliding_tortuosity(mask, mask) for mask in masks]
    assert all(np.diff(tortuosities) > 0.001)


def test_tortuosity_distance_does_not_depend_on_large_vessels():
    vessels = draw_branching_tree(SIZE_PX, 1, CENTER)
    with_large_vessels, without_large_vessels = (
        measure_masks("octa", vessels=vessels, large_vessels=mask).values
        for mask in (vessels, np.zeros_like(vessels))
    )
    name = "vessels.whole.tortuosity_distance"
    assert with_large_vessels[name] == without_large_vessels[name] > 1
    assert without_large_vessels["large_vessels.whole.sliding_tortuosity_distance"] is None


def test_faz_features_of_paper_set_do_not_depend_on_image_size():
    names = [name for name in FEATURE_SETS["octa-452"] if name.startswith("faz.")]
    feature_rows = []
    for size_px in (304, 400):
        center = size_px * (0.45 + 0.55j) - (0.5 + 0.5j)
        faz = draw_ellipse(size_px, center, 0.15 * size_px, 0.1 * size_px, 30)
        values = measure_masks("octa", faz=faz).values
        feature_rows.append([values[name] for name in names])
        assert values["faz.whole.area_fraction"] == pytest.approx(np.pi * 0.015, rel=0.01)
        assert values["faz.whole.centroid_x_fraction"] == pytest.approx(0.45, abs=0.001)
        assert values["faz.whole.centroid_y_fraction"] == pytest.approx(0.55, abs=0.001)
    assert feature_rows[0] == pytest.approx(feature_rows[1], rel=0.02)
