"""Combination of OCTA projections, and the grayscale conversion that it uses."""

import numpy as np
import pytest

from retinome.errors import InvalidInputError, UnreadableImageError
from retinome.images.conversion import to_grayscale, to_rgb
from retinome.images.image import Image
from retinome.images.io.reader import read_projections
from retinome.images.projections import get_projections
from testkit import dicom
from testkit.image_files import GRAY_PIXELS, RGB_PIXELS, encode_image


def encode_en_face(slab="octa_ilm_opl", **tags):
    return dicom.to_bytes(dicom.make_en_face(GRAY_PIXELS, slab, **tags))


def test_read_projections_selects_inner_retina_and_merges_metadata():
    files = {"oct_full": encode_image(~GRAY_PIXELS, "BMP"), "octa_ilm_opl": encode_en_face()}
    image = read_projections(files)
    assert (image.modality, image.eye, image.spacing) == ("octa", "L", (10, 10))
    assert list(image.projections) == ["octa_ilm_opl", "oct_full"]
    np.testing.assert_array_equal(image.pixels, GRAY_PIXELS)


@pytest.mark.parametrize(
    ("data", "error_type", "message"),
    [
        (encode_image(GRAY_PIXELS[:50], "PNG"), InvalidInputError, "differ in size"),
        (b"", UnreadableImageError, "octa_full: The file is empty"),
        (encode_en_face("octa_full", ImageLaterality="R"), InvalidInputError, "both eyes"),
        (encode_en_face("oct_full"), InvalidInputError, "Send it as oct_full"),
    ],
    ids=["size", "empty", "eye", "slab"],
)
def test_read_projections_rejects_inconsistent_files(data, error_type, message):
    with pytest.raises(error_type, match=message):
        read_projections({"octa_ilm_opl": encode_en_face(), "octa_full": data})


def test_get_projections_defaults_to_inner_retina_flow():
    assert get_projections(Image(GRAY_PIXELS, "octa")) == {"octa_ilm_opl": GRAY_PIXELS}
    projections = {"oct_full": GRAY_PIXELS}
    assert get_projections(Image(GRAY_PIXELS, "octa", projections=projections)) == projections


def test_to_grayscale_computes_luma_and_inverts_to_rgb():
    np.testing.assert_allclose(to_grayscale(RGB_PIXELS), RGB_PIXELS @ [0.299, 0.587, 0.114], atol=1)
    np.testing.assert_array_equal(to_grayscale(to_rgb(GRAY_PIXELS)), GRAY_PIXELS, strict=True)
    assert to_grayscale(GRAY_PIXELS) is GRAY_PIXELS
    assert to_rgb(RGB_PIXELS) is RGB_PIXELS
