"""Reading of user-supplied masks."""

import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.images.io.reader import read_mask
from testkit.image_files import add_alpha, encode_image, encode_tiff

ROWS, COLUMNS = np.indices((60, 75))
MASK = (np.hypot(ROWS - 25, COLUMNS - 30) < 12) | (ROWS == 50)
WHITE_ON_BLACK = MASK * np.uint8(255)


def colorize_mask(foreground, background):
    return np.where(MASK[..., None], np.uint8(foreground), np.uint8(background))


FILES_BY_FORMAT = {
    "1-bit png": encode_image(MASK, "PNG"),
    "1-bit tiff": encode_image(MASK, "TIFF", compression="group4"),
    "inverted tiff": encode_tiff(~MASK, photometric="miniswhite"),
    "zero and one": encode_image(MASK.astype(np.uint8), "PNG"),
    "zero and one, 16 bits": encode_image(MASK.astype(np.uint16), "PNG"),
    "labels": encode_image(np.uint8(MASK * (1 + (COLUMNS > 30))), "PNG"),
    "bmp": encode_image(WHITE_ON_BLACK, "BMP"),
    "gif": encode_image(WHITE_ON_BLACK, "GIF"),
    "probabilities": encode_tiff(np.float32(0.6 * MASK + COLUMNS / 250)),
    "blue": encode_image(colorize_mask((0, 0, 255), (0, 0, 0)), "PNG"),
    "viridis": encode_image(add_alpha(colorize_mask((253, 231, 36), (68, 1, 84))), "PNG"),
    "black on transparent": encode_image(colorize_mask((0, 0, 0, 255), (255, 255, 255, 0)), "PNG"),
    "translucent red": encode_image(colorize_mask((255, 0, 0, 90), (0, 0, 0, 0)), "PNG"),
    "jpeg": encode_image(WHITE_ON_BLACK, "JPEG", quality=75),
}


@pytest.mark.parametrize("format_name", FILES_BY_FORMAT)
def test_read_mask_gives_same_mask_for_every_format(format_name):
    actual = read_mask(FILES_BY_FORMAT[format_name], MASK.shape)
    np.testing.assert_array_equal(actual, MASK, strict=True)


def test_read_mask_returns_empty_mask_for_uniform_dark_image():
    for pixels in (WHITE_ON_BLACK * 0, add_alpha(colorize_mask((68, 1, 84), (68, 1, 84)))):
        assert not read_mask(encode_image(pixels, "PNG"), MASK.shape).any()


def test_read_mask_rejects_size_mismatch_from_header(monkeypatch):
    monkeypatch.delattr("retinome.images.io.raster.RasterFile.decode")
    with pytest.raises(InvalidInputError, match="75 x 60 pixels, but the image has 60 x 75"):
        read_mask(FILES_BY_FORMAT["bmp"], (75, 60))


def test_read_mask_rejects_inverted_mask():
    with pytest.raises(InvalidInputError, match="inverted"):
        read_mask(encode_image(~WHITE_ON_BLACK, "PNG"), MASK.shape)
