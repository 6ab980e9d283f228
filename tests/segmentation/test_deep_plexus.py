"""The deep plexus is segmented and measured apart from the superficial one."""

from math import pi

import cv2
import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.images.image import Image
from retinome.images.projections import combine_projections
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from testkit.sample_images import make_octa_image

SUPERFICIAL_PIXELS = make_octa_image(faz_radius=28)
DEEP_PIXELS = make_octa_image(faz_radius=40)


def analyze_projections(masks=None, **pixels_by_projection):
    images = {name: Image(pixels) for name, pixels in pixels_by_projection.items()}
    overrides = ImageMetadataOverrides(fov_mm=3, eye="R")
    return run_pipeline(combine_projections(images), overrides, masks or {}).result


def select_values(result, is_deep):
    return {
        name: value
        for name, value in result.biomarkers.items()
        if value is not None and name.startswith("deep_") == is_deep and "coverage" not in name
    }


def test_deep_plexus_is_measured_independently_of_superficial_plexus():
    deep = analyze_projections(octa_deep=DEEP_PIXELS)
    superficial = analyze_projections(octa_ilm_opl=SUPERFICIAL_PIXELS)
    both = analyze_projections(octa_ilm_opl=SUPERFICIAL_PIXELS, octa_deep=DEEP_PIXELS)
    assert select_values(deep, is_deep=False) == select_values(superficial, is_deep=True) == {}
    assert select_values(both, is_deep=True) == select_values(deep, is_deep=True)
    assert select_values(both, is_deep=False) == select_values(superficial, is_deep=False)
    assert deep.biomarkers["deep_faz.whole.area_px"] == pytest.approx(pi * 40**2, rel=0.15)
    assert deep.unavailable["faz.whole.area_px"] == "only the deep plexus was sent"
    assert deep.quality.gradable
    assert deep.predictions == []


def test_deep_faz_is_not_taken_from_peripheral_shadow():
    pixels = make_octa_image(faz_radius=25)
    shadow = cv2.circle(np.zeros(pixels.shape[:2], np.uint8), (55, 245), 45, 1, cv2.FILLED) > 0
    pixels[shadow] = make_octa_image(faz_radius=45, faz_center=(55, 245))[shadow]
    fovea = analyze_projections(octa_deep=pixels).landmarks.fovea
    assert (fovea.x, fovea.y) == pytest.approx((152, 152), abs=5)


def test_ungradable_deep_plexus_is_null_beside_gradable_superficial_plexus():
    result = analyze_projections(octa_ilm_opl=SUPERFICIAL_PIXELS, octa_deep=DEEP_PIXELS * 0)
    assert result.quality.gradable
    assert "the deep plexus is ungradable" in result.unavailable["deep_vessels.whole.density"]


@pytest.mark.parametrize(
    ("projection", "structure"), [("octa_deep", "faz"), ("octa_ilm_opl", "deep_faz")]
)
def test_mask_of_absent_plexus_is_rejected(projection, structure):
    mask = cv2.circle(np.zeros((304, 304), np.uint8), (152, 152), 40, 1, cv2.FILLED) > 0
    with pytest.raises(InvalidInputError, match=f"The {structure} mask .* octa_deep"):
        analyze_projections({structure: mask}, **{projection: DEEP_PIXELS})
