"""Derivation of the scale, and its correction for ocular magnification."""

import numpy as np
import pytest

import retinome
from retinome.errors import InvalidInputError, UnsupportedImageError
from retinome.images.io.reader import read_array, read_image
from retinome.images.scale import derive_scale, list_scale_notes
from retinome.request_metadata import parse_overrides
from testkit import dicom

PIXELS = np.random.default_rng(0).integers(40, 200, (600, 600), np.uint8)


def derive(tags, **overrides):
    """Return the spacing and derivation of a 600 px DICOM image with 12 µm pixels and `tags`."""
    image = read_image(dicom.to_bytes(dicom.make_photograph(PIXELS, **tags)))
    return derive_scale(image, parse_overrides(**overrides), fov_width_px=600)


@pytest.mark.parametrize(
    ("tags", "overrides", "expected_um_per_px"),
    [
        ({}, {"fov_degrees": 30}, 50 * 0.01306 * 22.565),
        ({}, {"fov_degrees": 30, "axial_length_mm": 26.82}, 50 * 0.01306 * 25),
        ({"Manufacturer": "Optovue"}, {"fov_degrees": 30, "axial_length_mm": 26.82}, 16.325),
        ({"Manufacturer": "Optovue"}, {"axial_length_mm": 26.82}, 12 * 25 / 22.13),
        ({"Manufacturer": "Carl Zeiss Meditec", "AxialLengthOfTheEye": 26.82}, {}, 300 / 22.64),
        ({"AxialLengthOfTheEye": 22}, {"axial_length_mm": 26.82}, 300 / 22.565),
        ({"AxialLengthOfTheEye": 26.82}, {"fov_mm": 6}, 250 / 22.565),
        ({}, {"um_per_px": 8, "axial_length_mm": 26.82, "reference_axial_length_mm": 21.82}, 10),
        ({"PixelSpacing": None, "HorizontalFieldOfView": 30}, {"axial_length_mm": 26.82}, 16.325),
        ({"AxialLengthOfTheEye": 0}, {}, 12),
        ({"OphthalmicAxialLength": 26.82}, {}, 300 / 22.565),
        ({"OphthalmicAxialLength": 26.82}, {"axial_length_mm": 26.82}, 300 / 22.565),
        ({"OphthalmicAxialLength": 26.82}, {"reference_axial_length_mm": 26.82}, 12),
    ],
)
def test_derive_scale_applies_bennett_formula(tags, overrides, expected_um_per_px):
    spacing, derivation = derive(tags, **overrides)
    assert spacing == pytest.approx((expected_um_per_px, expected_um_per_px))
    assert derivation.nominal_um_per_px * derivation.magnification_factor == spacing.x


@pytest.mark.parametrize(
    ("tags", "overrides"),
    [
        ({"Manufacturer": "Heidelberg Engineering", "OphthalmicAxialLength": 26.82}, {}),
        ({"Manufacturer": "Heidelberg Engineering"}, {"axial_length_mm": 26.82}),
        ({"PixelSpacingCalibrationType": "GEOMETRY", "AxialLengthOfTheEye": 26.82}, {}),
        ({"AxialLengthOfTheEye": 26.82}, {"um_per_px": 12}),
    ],
)
def test_derive_scale_does_not_correct_twice(tags, overrides):
    spacing, derivation = derive(tags, **overrides)
    assert spacing == (12, 12)
    assert "this eye" in derivation.description


def test_derive_scale_replaces_population_length_of_file():
    tags = {"OphthalmicAxialLength": 21.82, "OphthalmicAxialLengthMethod": "POPULATION"}
    assert derive(tags)[1].axial_length_mm is None
    assert derive(tags, axial_length_mm=26.82)[0].x == pytest.approx(15)


def test_derive_scale_needs_more_than_an_angle_or_a_length():
    assert derive({"PixelSpacing": None, "HorizontalFieldOfView": 30}) is None
    overrides = parse_overrides(axial_length_mm=26)
    assert derive_scale(read_array(PIXELS), overrides, 600) is None
    assert "was not used" in list_scale_notes(None, overrides)[0]


def test_derive_scale_rejects_contradictory_angle():
    with pytest.raises(InvalidInputError, match="fov_mm=6 contradicts fov_degrees=45"):
        derive({}, fov_mm=6, fov_degrees=45)


def test_apply_updates_replaces_scale_in_any_form():
    old = parse_overrides(fov_degrees=45, axial_length_mm=26, eye="L")
    assert old.apply_updates(parse_overrides(um_per_px=9)) == parse_overrides(um_per_px=9, eye="L")
    updated = old.apply_updates(parse_overrides(fov_mm=13))
    assert updated == parse_overrides(fov_mm=13, axial_length_mm=26, eye="L")


def test_analyze_reports_visit_and_scale_derivation(fundus_jpeg, tmp_path):
    path = tmp_path / "eye.jpg"
    path.write_bytes(fundus_jpeg)
    with pytest.raises(UnsupportedImageError, match="133°"):
        retinome.analyze(path, fov_degrees=133)
    result = retinome.analyze(
        path, fov_degrees=45, axial_length_mm=26.82, patient_id=7, acquired_at="20260331"
    )
    image = result.image
    assert (image.patient_id, image.acquired_at) == ("7", "2026-03-31")
    assert image.um_per_px == pytest.approx(45 * 13.06 * 25 / 700, rel=0.03)
    assert (image.scale.basis, image.scale.axial_length_source) == ("fov_degrees", "request")
    assert f"Scale: {image.scale.description}" in result.notes
