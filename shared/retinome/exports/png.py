"""Encode images and masks as PNG.

The chunks are written here, because libpng with zlib takes four times as long as ISA-L.
"""

import struct
import zlib

import imagecodecs
import numpy as np

from retinome.types import Mask, Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GRAY_COLOR_TYPE = 0
_RGB_COLOR_TYPE = 2
_PALETTE_COLOR_TYPE = 3
_UP_FILTER_TYPE = 2


def encode_png(array: Pixels | Mask) -> bytes:
    """Return `array`, shape (height, width) or RGB (height, width, 3), as a PNG file.

    A boolean mask is written with one bit per pixel, white where it is set.
    """
    return _encode_file(array, _RGB_COLOR_TYPE if array.ndim == 3 else _GRAY_COLOR_TYPE)


def encode_transparent_png(mask: Mask, color: tuple[int, int, int], opacity: float) -> bytes:
    """Return a palette PNG that has `color` with `opacity` in `mask`, and is clear elsewhere."""
    palette = _encode_chunk(b"PLTE", bytes(2 * color))
    alphas = _encode_chunk(b"tRNS", bytes([0, round(255 * opacity)]))
    return _encode_file(mask, _PALETTE_COLOR_TYPE, palette + alphas)


def _encode_file(array: Pixels | Mask, color_type: int, palette_chunks: bytes = b"") -> bytes:
    height, width = array.shape[:2]
    is_mask = array.dtype == np.bool_
    rows = np.packbits(array, axis=1) if is_mask else array.reshape(height, -1)
    scanlines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    scanlines[:, 0], scanlines[0, 1:] = _UP_FILTER_TYPE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=scanlines[1:, 1:])
    use_isal = imagecodecs.ISAL.available and not is_mask  # libdeflate is better on sparse data.
    compress = imagecodecs.isal_encode if use_isal else imagecodecs.deflate_encode
    header = struct.pack(">IIBBBBB", width, height, 1 if is_mask else 8, color_type, 0, 0, 0)
    return b"".join(
        [
            _SIGNATURE,
            _encode_chunk(b"IHDR", header),
            palette_chunks,
            _encode_chunk(b"IDAT", compress(scanlines, level=1)),
            _encode_chunk(b"IEND", b""),
        ]
    )


def _encode_chunk(chunk_type: bytes, data: bytes | bytearray | memoryview) -> bytes:
    checksum = zlib.crc32(data, zlib.crc32(chunk_type))
    return b"".join([len(data).to_bytes(4), chunk_type, data, checksum.to_bytes(4)])
