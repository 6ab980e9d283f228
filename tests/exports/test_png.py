"""PNG encoding, checked with two independent decoders."""

import io

import imagecodecs
import numpy as np
import PIL.Image
import pytest

from retinome.exports.png import encode_png

NOISE = np.random.default_rng(0).integers(0, 256, (37, 43, 3), np.uint8)
ARRAYS = {
    "rgb": NOISE,
    "rotated rgb": np.rot90(NOISE),
    "grayscale": NOISE[..., 1],
    "single row": NOISE[:1],
    "mask": NOISE[..., 0] > 200,
    "transposed mask": (NOISE[..., 0] > 200).T,
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_encode_png_round_trips(array):
    png = encode_png(array)
    PIL.Image.open(io.BytesIO(png)).verify()
    assert np.array_equal(PIL.Image.open(io.BytesIO(png)), array)
    assert np.array_equal(imagecodecs.png_decode(png).astype(array.dtype), array)
