"""A corrupt file must give an image or an input error: no crash, hang or other exception."""

from contextlib import suppress

import numpy as np
import pytest

from retinome.errors import (
    InvalidInputError,
    TooLargeError,
    UnreadableImageError,
    UnsupportedImageError,
)
from retinome.images.io.dicom.dataset import read_header
from retinome.images.io.dicom.scan_groups import group_instances
from retinome.images.io.reader import preview_image, read_image, read_mask
from testkit.fuzz import generate_mutations
from testkit.image_files import GRAY_PIXELS, make_all_format_files

FILES_BY_FORMAT = make_all_format_files()
EXPECTED_ERRORS = (InvalidInputError, TooLargeError, UnreadableImageError, UnsupportedImageError)


def read_and_check_pixels(data):
    image = read_image(data)
    assert image.pixels.dtype == np.uint8
    assert image.pixels.shape[2:] in ((), (3,))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format_name", FILES_BY_FORMAT)
def test_readers_raise_only_input_errors_on_mutated_file(format_name):
    readers = (
        read_and_check_pixels,
        preview_image,
        lambda data: read_mask(data, GRAY_PIXELS.shape),
        lambda data: group_instances({0: read_header(data)}),
    )
    for data in generate_mutations(FILES_BY_FORMAT[format_name], seed=format_name):
        for reader in readers:
            with suppress(*EXPECTED_ERRORS):
                reader(data)
