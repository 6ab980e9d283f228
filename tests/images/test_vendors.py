"""Reading of vendor files and screen exports."""

import csv
from contextlib import suppress

import cv2
import numpy as np
import pytest

from retinome.errors import InvalidInputError, UnreadableImageError, UnsupportedImageError
from retinome.geometry import get_bounding_box
from retinome.images.fov.detector import detect_fov
from retinome.images.io.heidelberg import list_referenced_images
from retinome.images.io.reader import read_image, read_path
from testkit.fuzz import generate_mutations
from testkit.image_files import GRAY_PIXELS, encode_e2e, encode_image, encode_vol

EXPECTED_ERRORS_BY_FILE = {
    "bscan_script_made.dcm": "B-scan",
    "heidelberg_minimized.E2E": "too small to analyse",
    "topcon_minimized.fda": "Topcon .fda and .fds.* DICOM, PNG or TIFF",
    "heyex_side_by_side_banner.jpg": "screen export",
}
XML_TEMPLATE = """{declaration}<HEDX><BODY><Patient><LastName>Müller</LastName>
<Study><Series><ModalityProcedure>{procedure}</ModalityProcedure><Laterality>{eye}</Laterality>
<Image><ImageType><Type>LOCALIZER</Type></ImageType>
<OphthalmicAcquisitionContext><ScaleX>{scale}</ScaleX><ScaleY>{scale}</ScaleY>
</OphthalmicAcquisitionContext><ImageData><ExamURL>{url}</ExamURL></ImageData></Image>
</Series></Study></Patient></BODY></HEDX>"""
XML_DEFAULTS = {
    "declaration": '<?xml version="1.0" encoding="ISO-8859-1"?>',
    "procedure": "IR_OCT",
    "eye": "L",
    "scale": 0.0113,
    "url": r"file:///C:\out\ir.tif",
}


def write_xml_export(directory, encoding="latin-1", **overrides):
    """Write an XML export and its infrared image to `directory`. Returns the XML file's path."""
    (directory / "ir.tif").write_bytes(encode_image(GRAY_PIXELS, "TIFF", "RGB"))
    xml_path = directory / "scan.xml"
    xml_path.write_text(XML_TEMPLATE.format(**XML_DEFAULTS | overrides), encoding)
    return xml_path


def make_screenshot(width, height):
    """Return a black screen with a 300 px infrared image at the top left and text below it."""
    pixels = np.zeros((height, width), np.uint8)
    pixels[:300, :300] = cv2.resize(GRAY_PIXELS[20:70, 25:75], (300, 300))
    cv2.putText(pixels, "17/02/2017, OS", (8, 335), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    return pixels


def test_read_path_matches_manifest_of_real_device_files(public_data_directory):
    directory = public_data_directory / "formats"
    for row in csv.DictReader((directory / "manifest.csv").read_text().splitlines()):
        if message := EXPECTED_ERRORS_BY_FILE.get(row["file"]):
            with pytest.raises(UnsupportedImageError, match=message):
                read_path(directory / row["file"])
            continue
        image = read_path(directory / row["file"])
        assert (image.modality, image.eye) == ("slo", row["laterality"])
        assert f"{image.shape[1]}x{image.shape[0]}" == row["size"]
        assert image.spacing == pytest.approx([1000 * float(row["pixel_spacing_mm"])] * 2, abs=1e-3)
        assert image.pixels.std() > 5


def test_vol_reader_returns_header_eye_and_spacing_or_none():
    image = read_image(encode_vol(GRAY_PIXELS, spacing_mm=(0.011, 0.012)))
    np.testing.assert_array_equal(image.pixels, GRAY_PIXELS)
    assert (image.modality, image.eye, image.spacing) == ("slo", "L", (11, 12))
    image = read_image(encode_vol(GRAY_PIXELS, spacing_mm=(0, 0), eye=b""))
    assert (image.eye, image.spacing) == (None, None)


def test_vol_reader_rejects_wide_field_and_truncated_file():
    with pytest.raises(UnsupportedImageError, match="wide-field"):
        read_image(encode_vol(GRAY_PIXELS, fov_degrees=102))
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_image(encode_vol(GRAY_PIXELS)[:-1])


def test_e2e_reader_returns_eye_and_no_spacing():
    image = read_image(encode_e2e(GRAY_PIXELS))
    np.testing.assert_array_equal(image.pixels, GRAY_PIXELS)
    assert (image.modality, image.eye, image.spacing) == ("slo", "L", None)


def test_e2e_reader_rejects_multiple_images_and_autofluorescence():
    with pytest.raises(UnsupportedImageError, match="contains 2 infrared images"):
        read_image(encode_e2e(GRAY_PIXELS, GRAY_PIXELS))
    with pytest.raises(UnsupportedImageError, match="autofluorescence"):
        read_image(encode_e2e(GRAY_PIXELS, technique="BAF"))


def test_xml_reader_returns_header_eye_and_spacing_or_none(tmp_path):
    xml_path = write_xml_export(tmp_path)
    image = read_path(xml_path)
    np.testing.assert_array_equal(image.pixels, GRAY_PIXELS)
    assert (image.modality, image.eye, image.spacing) == ("slo", "L", (11.3, 11.3))
    assert list_referenced_images(xml_path) == {tmp_path / "ir.tif"}
    image = read_path(write_xml_export(tmp_path, eye="", scale=""))
    assert (image.eye, image.spacing) == (None, None)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="UTF-8"?>'])
def test_xml_reader_accepts_undeclared_or_misdeclared_encoding(tmp_path, encoding, declaration):
    assert read_path(write_xml_export(tmp_path, encoding, declaration=declaration)).eye == "L"


def test_xml_reader_raises_only_input_errors_on_mutated_file(tmp_path):
    xml_path = write_xml_export(tmp_path)
    for data in generate_mutations(xml_path.read_bytes(), seed=0):
        xml_path.write_bytes(data)
        with suppress(UnreadableImageError, UnsupportedImageError, InvalidInputError):
            assert read_path(xml_path).shape == GRAY_PIXELS.shape


def test_xml_reader_does_not_read_outside_its_directory(tmp_path):
    (tmp_path / "other.tif").write_bytes(encode_image(GRAY_PIXELS, "TIFF"))
    (tmp_path / "export").mkdir()
    with pytest.raises(UnreadableImageError, match="not in the same directory"):
        read_path(write_xml_export(tmp_path / "export", url="../other.tif"))


def test_xml_reader_rejects_missing_directory_and_dye_angiogram(tmp_path):
    with pytest.raises(UnsupportedImageError, match="contains no pixels"):
        read_image(write_xml_export(tmp_path).read_bytes())
    with pytest.raises(UnsupportedImageError, match="angiogram"):
        read_path(write_xml_export(tmp_path, procedure="FA_OCT"))


@pytest.mark.parametrize("height", [300, 360])
@pytest.mark.parametrize(("margin_px", "background"), [(0, 0), (25, 0), (27, 255)])
def test_read_image_rejects_screenshot_with_b_scan(height, margin_px, background):
    pixels = make_screenshot(780, height)
    pixels[110:170, 300:] = np.random.default_rng(0).integers(40, 220, (60, 480))
    data = encode_image(np.pad(pixels, margin_px, constant_values=background), "JPEG", quality=90)
    with pytest.raises(UnsupportedImageError, match="screen export"):
        read_image(data)


def test_screenshot_banner_is_excluded_from_fov():
    image = read_image(encode_image(make_screenshot(300, 360), "JPEG", quality=90))
    assert image.shape == (360, 300)
    assert get_bounding_box(detect_fov(image.pixels, "slo")) == (0, 0, 300, 300)


def test_read_image_does_not_mistake_wide_margin_for_b_scan():
    pixels = make_screenshot(780, 300)
    np.testing.assert_array_equal(read_image(encode_image(pixels, "PNG")).pixels, pixels)
