"""Non-perfusion measures on a drawn capillary mesh."""

from math import pi

import numpy as np
import pytest

from retinome.images.image import Spacing
from testkit.shapes import measure_masks


def measure_mesh(size_px, gap_radius_mm, is_scaled=True):
    """Measure a 3 mm mesh with a period of 80 µm, a FAZ, and a round gap above the FAZ."""
    y_mm, x_mm = np.indices((size_px, size_px)) * 3 / size_px
    faz = np.hypot(x_mm - 1.5, y_mm - 1.5) < 0.3
    gap = np.hypot(x_mm - 1.5, y_mm - 0.5) < gap_radius_mm
    vessels = ((x_mm % 0.08 < 0.055) | (y_mm % 0.08 < 0.055)) & ~faz & ~gap
    spacing = Spacing(3000 / size_px, 3000 / size_px) if is_scaled else None
    return measure_masks("octa", metadata={"spacing": spacing}, vessels=vessels, faz=faz)


@pytest.mark.parametrize("size_px", [304, 512])
def test_nonperfusion_area_equals_gap_area_in_its_sector(size_px):
    values = measure_mesh(size_px, gap_radius_mm=0.3).values
    expected_mm2 = pytest.approx(pi * 0.3**2, rel=0.05)
    assert values["vessels.whole.nonperfusion_area_mm2"] == expected_mm2
    assert values["vessels.inner_superior.nonperfusion_area_mm2"] == expected_mm2
    assert values["vessels.inner_inferior.nonperfusion_area_mm2"] == 0
    assert 9 * values["vessels.whole.nonperfusion_fraction"] == expected_mm2


def test_nonperfusion_area_excludes_faz_and_intercapillary_spaces():
    assert measure_mesh(304, gap_radius_mm=0).values["vessels.whole.nonperfusion_area_mm2"] == 0


def test_nonperfusion_fraction_requires_scale():
    unavailable = measure_mesh(304, 0.3, is_scaled=False).unavailable
    assert unavailable["vessels.whole.nonperfusion_fraction"] == "the image has no scale"
