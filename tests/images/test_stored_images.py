"""Files that version 0.1.0 accepted and stored, and that are now rejected."""

import io

import numpy as np
import PIL.Image
import pytest
import tifffile

from retinome.backend.analyses.dicom_corrections import compare_instances
from retinome.errors import RetinomeError
from retinome.images.io.dicom.scan_groups import is_same_scan
from retinome.images.io.reader import read_stored_image
from retinome.inputs.parts import decode_image
from testkit.dicom import make_en_face, make_photograph, make_secondary_capture, to_bytes
from testkit.image_files import GRAY_PIXELS, encode_image


def make_tiff_stack():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in (GRAY_PIXELS[4:, 4:], GRAY_PIXELS):
            writer.write(page)
    return file.getvalue()


def make_mpo_stack():
    frames = [PIL.Image.fromarray(~GRAY_PIXELS)]
    return encode_image(GRAY_PIXELS, "MPO", save_all=True, append_images=frames, quality=100)


def make_dicom_with_excess_pixel_data():
    dataset = make_photograph(GRAY_PIXELS)
    dataset.PixelData += bytes(GRAY_PIXELS.size // 2)
    return to_bytes(dataset)


@pytest.mark.parametrize(
    "parts",
    [
        {"image": make_tiff_stack()},
        {"image": make_mpo_stack()},
        {"image": make_dicom_with_excess_pixel_data()},
        {"image": to_bytes(make_photograph(GRAY_PIXELS, ImageType=["DERIVED", "", "MONTAGE"]))},
        {"octa_ilm_opl": to_bytes(make_en_face(GRAY_PIXELS, None, SeriesDescription="RNFL"))},
        {"octa_ilm_opl": to_bytes(make_secondary_capture(GRAY_PIXELS, SeriesDescription="Deep"))},
    ],
)
def test_read_stored_image_decodes_rejected_file(parts):
    with pytest.raises(RetinomeError):
        decode_image(parts)
    np.testing.assert_allclose(decode_image(parts, read_stored_image).pixels, GRAY_PIXELS, atol=2)


def test_rejected_stored_instance_does_not_block_new_instance():
    dataset = make_en_face(GRAY_PIXELS, None, SeriesDescription="RNFL")
    assert not is_same_scan(make_en_face(GRAY_PIXELS), dataset)
    stored = to_bytes(dataset)
    dataset.SeriesDescription = "Superficial"
    assert compare_instances(to_bytes(dataset), stored) == "correction"
