"""Masks as 64-bit words, for operations on 64 pixels of a row at a time."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from retinome.types import Mask

WORD_SIZE_PX = 64
Words = NDArray[np.uint64]
"""Bit k of a word is the pixel in its column k."""


def pack_rows(mask: Mask, bottom_padding_px: int, min_right_padding_px: int) -> Words:
    """Return `mask` padded with zeros, with the shape (rows, words per row)."""
    height, width = mask.shape
    words_per_row = ceil((width + min_right_padding_px) / WORD_SIZE_PX)
    words = np.zeros((height + bottom_padding_px, words_per_row), np.uint64)
    packed_rows = np.packbits(mask, axis=1, bitorder="little")
    words.view(np.uint8)[:height, : packed_rows.shape[1]] = packed_rows
    return words
