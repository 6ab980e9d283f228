"""Classification of libjpeg's warnings.

The JPEG reader matches their text, so these tests pin each message and its consequence.
"""

import numpy as np
import pytest
import simplejpeg

from retinome.errors import UnreadableImageError
from retinome.images.io.jpeg import END_OF_IMAGE, decode_jpeg, verify_jpeg
from testkit.image_files import RGB_PIXELS, encode_image

JPEG = encode_image(RGB_PIXELS, "JPEG", quality=90)
JPEG_WITH_RESTARTS = encode_image(RGB_PIXELS, "JPEG", quality=90, restart_marker_blocks=4)
# The entropy-coded data follows the 14-byte scan header.
SCAN_OFFSET = JPEG.index(b"\xff\xda") + 14
STUFFED_FF = b"\xff\x00"
ARITHMETIC_HEADER = JPEG[:SCAN_OFFSET].replace(b"\xff\xc0", b"\xff\xc9")

DATA_LOSS_FILES = {
    "Premature end of JPEG file": JPEG[: len(JPEG) // 2],
    "premature end of data segment": JPEG[: len(JPEG) // 2] + END_OF_IMAGE,
    "bad Huffman code": JPEG[:-100] + STUFFED_FF * 16 + JPEG[-68:],
    "bad arithmetic code": ARITHMETIC_HEADER + STUFFED_FF * 200 + END_OF_IMAGE,
    "found marker 0xd5 instead of RST1": JPEG_WITH_RESTARTS.replace(b"\xff\xd1", b"\xff\xd5", 1),
    r"\d{3} extraneous bytes before marker 0xd9": JPEG[:-2] + b"\x55" * 200 + END_OF_IMAGE,
}
HARMLESS_FILES = {
    r"\d{3} extraneous bytes before marker 0xd9": JPEG[:-2] + bytes(200) + END_OF_IMAGE,
    r": \d{1,2} extraneous bytes before marker 0xd9": JPEG[:-2] + b"\x55" * 12 + END_OF_IMAGE,
    "unknown JFIF revision": JPEG.replace(b"JFIF\x00\x01", b"JFIF\x00\x02"),
}


def assert_libjpeg_warns(data, message_pattern):
    with pytest.raises(ValueError, match=message_pattern):
        simplejpeg.decode_jpeg(data, strict=True)


@pytest.mark.parametrize("function", [decode_jpeg, verify_jpeg])
@pytest.mark.parametrize("message_pattern", DATA_LOSS_FILES)
def test_jpeg_with_data_loss_warning_is_rejected(function, message_pattern):
    data = DATA_LOSS_FILES[message_pattern]
    assert_libjpeg_warns(data, message_pattern)
    with pytest.raises(UnreadableImageError, match="JPEG file is damaged") as exception_info:
        function(data)
    # The warning must cause the error, not one of the checks after a lenient decode.
    assert exception_info.value.__cause__ is not None


@pytest.mark.parametrize("message_pattern", HARMLESS_FILES)
def test_jpeg_with_harmless_warning_is_decoded(message_pattern):
    data = HARMLESS_FILES[message_pattern]
    assert_libjpeg_warns(data, message_pattern)
    verify_jpeg(data)
    np.testing.assert_allclose(decode_jpeg(data), decode_jpeg(JPEG), atol=2)
