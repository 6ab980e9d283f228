"""Lesion counts, areas and distances on drawn masks."""

import numpy as np
import pytest

from retinome.images.image import Spacing
from testkit.shapes import draw_ellipse, measure_masks

SIZE_PX = 1000
FOVEA = 500 + 500j
RADIUS_PX = 10
# At 10 µm per pixel: in the fovea, in the inner ring, in the outer ring, and outside the macula.
OFFSETS_PX = (30, 100j, -200, 400j)
LESION_AREA_MM2 = np.pi * 0.1**2


def measure_lesions(**metadata):
    red_lesions = np.any([draw_ellipse(SIZE_PX, FOVEA + x, RADIUS_PX) for x in OFFSETS_PX], axis=0)
    return measure_masks(
        fovea=FOVEA,
        metadata={"spacing": Spacing(10, 10), **metadata},
        red_lesions=red_lesions,
        bright_lesions=np.zeros_like(red_lesions),
    )


@pytest.fixture(scope="module")
def measurements():
    return measure_lesions()


@pytest.mark.parametrize(
    ("region", "count"),
    [("whole", 4), ("macula", 3), ("outer_ring", 1), ("inner_ring", 1), ("fovea", 1)],
)
def test_lesion_count_and_area_by_region(measurements, region, count):
    values = measurements.values
    assert values[f"red_lesions.{region}.count"] == count
    expected_area_mm2 = pytest.approx(count * LESION_AREA_MM2, rel=0.03)
    assert values[f"red_lesions.{region}.area_mm2"] == expected_area_mm2
    assert values[f"bright_lesions.{region}.count"] == 0
    assert values[f"bright_lesions.{region}.area_mm2"] == 0


def test_lesion_density_is_fraction_of_region(measurements):
    assert measurements.values["red_lesions.fovea.density"] == pytest.approx(0.04, rel=0.03)


def test_fovea_distance_reaches_edge_of_nearest_lesion(measurements):
    assert measurements.values["red_lesions.whole.fovea_distance_um"] == pytest.approx(200, abs=10)
    reason = measurements.unavailable["bright_lesions.whole.fovea_distance_um"]
    assert reason == "no such lesion was found"


@pytest.mark.parametrize(
    ("false_color_reason", "expected_reason"),
    [(None, "lesions were not segmented"), ("the image has no colour",) * 2],
)
def test_lesion_count_is_null_without_mask(false_color_reason, expected_reason):
    disc = draw_ellipse(200, 100 + 100j, 20)
    measurements = measure_masks(metadata={"false_color_reason": false_color_reason}, disc=disc)
    assert measurements.unavailable["red_lesions.whole.count"] == expected_reason
