"""Validation of metadata overrides, and the pixel spacing that they specify."""

import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.images.image import Image, Spacing
from retinome.images.metadata import validate_overrides
from retinome.images.scale import derive_scale
from retinome.request_metadata import ImageMetadataOverrides

PIXELS = np.zeros((800, 1000), np.uint8)
IMAGE = Image(PIXELS)


def compute_spacing(image=IMAGE, **overrides):
    scale = derive_scale(image, ImageMetadataOverrides(**overrides), fov_width_px=600)
    return scale and scale[0]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"um_per_px": 0.0117}, "millimetres: multiply it by 1000"),
        ({"um_per_px": 0}, "between 0.5 and 100"),
        ({"um_per_px": -5}, "between 0.5 and 100"),
        ({"um_per_px": float("nan")}, "Omit it"),
        ({"fov_mm": float("inf")}, "Omit it"),
        ({"fov_mm": 6000}, "micrometres: divide it by 1000"),
        ({"fov_mm": 45}, "give it as fov_degrees"),
        ({"fov_degrees": 0}, "between 3 and 70"),
        ({"axial_length_mm": 2.4}, "Give it in millimetres"),
    ],
)
def test_validate_overrides_rejects_out_of_range_scale_with_hint(overrides, message):
    with pytest.raises(InvalidInputError, match=message):
        validate_overrides(None, ImageMetadataOverrides.model_construct(**overrides))


def test_validate_overrides_limits_frame_width():
    validate_overrides(IMAGE, ImageMetadataOverrides(um_per_px=12))
    with pytest.raises(InvalidInputError, match="90 mm wide"):
        validate_overrides(IMAGE, ImageMetadataOverrides(um_per_px=90))


def test_validate_overrides_rejects_non_octa_modality_for_projections():
    image = Image(PIXELS, "octa", projections={"octa_full": PIXELS, "oct_full": PIXELS})
    with pytest.raises(InvalidInputError, match="Projections are OCTA"):
        validate_overrides(image, ImageMetadataOverrides(modality="fundus"))


def test_requested_spacing_divides_fov_mm_by_fov_width():
    assert compute_spacing(fov_mm=6) == (10, 10)
    assert compute_spacing() is None


def test_requested_spacing_requires_both_scales_to_agree():
    assert compute_spacing(um_per_px=10.1, fov_mm=6) == (10.1, 10.1)
    with pytest.raises(InvalidInputError, match="contradicts"):
        compute_spacing(um_per_px=5, fov_mm=6)


def test_requested_spacing_keeps_header_aspect_ratio():
    assert compute_spacing(Image(PIXELS, spacing=Spacing(6, 12)), um_per_px=5) == (5, 10)
