"""Reading of raster files and arrays, and pixel equivalence across all file formats."""

import io
import struct
import zlib

import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile

from retinome.errors import (
    InvalidInputError,
    TooLargeError,
    UnreadableImageError,
    UnsupportedImageError,
)
from retinome.images.io.reader import preview_image, read_array, read_image, read_path
from testkit.image_files import (
    GRAY_PIXELS,
    RGB_PIXELS,
    add_alpha,
    encode_image,
    encode_tiff,
    make_lossless_files,
    make_lossy_files,
    scale_bit_depth,
)

LOSSLESS_RGB_FILES = make_lossless_files(RGB_PIXELS)
LOSSLESS_GRAY_FILES = make_lossless_files(GRAY_PIXELS)
LOSSY_FILES = make_lossy_files(RGB_PIXELS)
RGB_FILES = LOSSLESS_RGB_FILES | LOSSY_FILES
READERS = [read_image, preview_image]


@pytest.mark.parametrize("format_name", LOSSLESS_RGB_FILES)
def test_read_image_decodes_lossless_format_exactly(format_name):
    rgb_file, gray_file = LOSSLESS_RGB_FILES[format_name], LOSSLESS_GRAY_FILES[format_name]
    np.testing.assert_array_equal(read_image(rgb_file).pixels, RGB_PIXELS, strict=True)
    np.testing.assert_array_equal(read_image(gray_file).pixels, GRAY_PIXELS, strict=True)
    assert preview_image(rgb_file).shape == GRAY_PIXELS.shape


@pytest.mark.parametrize("format_name", LOSSY_FILES)
def test_read_image_preserves_colors_of_lossy_format(format_name):
    data = LOSSY_FILES[format_name]
    assert np.abs(read_image(data).pixels.astype(int) - RGB_PIXELS).mean() < 3
    assert preview_image(data).shape == GRAY_PIXELS.shape


@pytest.mark.parametrize("bit_depth", [12, 16])
def test_read_array_preserves_brightness_of_upscaled_dark_image(bit_depth):
    dark = GRAY_PIXELS // 5
    for upscaled in (scale_bit_depth(dark, bit_depth), dark.astype(np.uint16) << (bit_depth - 8)):
        np.testing.assert_array_equal(read_array(upscaled).pixels, dark)


def test_read_image_decodes_planar_inverted_and_packed_tiff():
    planar = encode_tiff(np.moveaxis(RGB_PIXELS, 2, 0), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_image(planar).pixels, RGB_PIXELS)
    inverted = encode_tiff(~GRAY_PIXELS, photometric="miniswhite")
    np.testing.assert_array_equal(read_image(inverted).pixels, GRAY_PIXELS)
    packed = encode_tiff(scale_bit_depth(GRAY_PIXELS, 12), bitspersample=12)
    np.testing.assert_array_equal(read_image(packed).pixels, GRAY_PIXELS)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_read_image_applies_exif_orientation(file_format, orientation):
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = orientation
    data = encode_image(RGB_PIXELS, file_format, exif=exif)
    expected = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(data))))
    actual = read_image(data).pixels
    np.testing.assert_allclose(actual, expected, atol=2)
    assert actual.flags.c_contiguous
    assert preview_image(data).shape == expected.shape[:2]


def test_read_image_sets_transparent_pixels_to_black():
    rgba = add_alpha(RGB_PIXELS)
    rgba[:20] = 255, 255, 255, 0
    pixels = read_image(encode_image(rgba, "PNG")).pixels
    assert not pixels[:20].any()
    np.testing.assert_array_equal(pixels[20:], RGB_PIXELS[20:])


def test_read_image_ignores_tiff_preview_page():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(RGB_PIXELS[::2, ::2])
        writer.write(RGB_PIXELS)
    np.testing.assert_array_equal(read_image(file.getvalue()).pixels, RGB_PIXELS)


@pytest.mark.parametrize(
    "other_pages",
    [
        [np.pad(GRAY_PIXELS, 2)],
        [GRAY_PIXELS[::2, ::-2]],
        [GRAY_PIXELS[::4, ::4]] * 20 + [GRAY_PIXELS],
        [GRAY_PIXELS[::4, ::4]] * 70 + [GRAY_PIXELS],
    ],
    ids=["similar size", "half size", "page 22", "page 72"],
)
def test_read_image_rejects_tiff_stack_of_different_sizes(other_pages):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in (GRAY_PIXELS, *other_pages):
            writer.write(page)
    with pytest.raises(UnsupportedImageError, match="stack"):
        read_image(file.getvalue())


def test_read_image_ignores_mpo_thumbnail_and_missing_frame():
    thumbnail = PIL.Image.fromarray(RGB_PIXELS[::4, ::4])
    data = encode_image(RGB_PIXELS, "MPO", save_all=True, append_images=[thumbnail])
    for file in (data, data[: data.rindex(b"\xff\xd8\xff")]):
        assert read_image(file).shape == RGB_PIXELS.shape[:2]


@pytest.mark.parametrize("reader", [read_image, preview_image])
def test_reader_rejects_large_blank_image_from_header(reader):
    file = io.BytesIO()
    PIL.Image.new("1", (5000, 5000)).save(file, "PNG")
    with pytest.raises(TooLargeError, match="declares 5000 x 5000 pixels in only"):
        reader(file.getvalue())


@pytest.mark.parametrize("file_format", ["TIFF", "PNG", "GIF", "MPO"])
def test_read_image_rejects_multiple_frames(file_format):
    second_frame = PIL.Image.fromarray(~GRAY_PIXELS)
    data = encode_image(GRAY_PIXELS, file_format, save_all=True, append_images=[second_frame])
    with pytest.raises(UnsupportedImageError, match="several frames"):
        read_image(data)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("format_name", RGB_FILES)
def test_reader_rejects_truncated_file(reader, format_name):
    data = RGB_FILES[format_name]
    for fraction in (0.3, 0.75):
        with pytest.raises(UnreadableImageError, match="truncated"):
            reader(data[: int(len(data) * fraction)])


@pytest.mark.parametrize(
    ("reader", "format_name"),
    [
        (preview_image, "jpeg"),
        (read_image, "jpeg"),
        (read_image, "jpeg 12"),
        (read_image, "jpeg lossless"),
    ],
)
def test_reader_rejects_jpeg_with_missing_scan_data(reader, format_name):
    data = RGB_FILES[format_name]
    with pytest.raises(UnreadableImageError, match="JPEG file is damaged"):
        reader(data[: len(data) // 2] + data[-2:])


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "empty"), (b"%PDF-1.7", "PDF"), (b"PK\x03\x04", "zip"), (b"id,eye\n", "not an image")],
)
def test_reader_reports_type_of_non_image_file(reader, data, message):
    with pytest.raises(UnreadableImageError, match=message):
        reader(data)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("size_px", [9000, 60000])
def test_reader_rejects_oversized_header(reader, size_px):
    png, jpeg = LOSSLESS_GRAY_FILES["png"], LOSSY_FILES["jpeg"]
    png_header = b"IHDR" + struct.pack(">II", size_px, size_px) + png[24:29]
    size_offset = jpeg.index(b"\xff\xc0") + 5
    for data in (
        png[:12] + png_header + struct.pack(">I", zlib.crc32(png_header)) + png[33:],
        jpeg[:size_offset] + struct.pack(">HH", size_px, size_px) + jpeg[size_offset + 4 :],
    ):
        with pytest.raises(TooLargeError, match="64 megapixels"):
            reader(data)


def test_read_image_rejects_undersized_image():
    with pytest.raises(UnsupportedImageError, match="101 x 8 pixels"):
        read_image(encode_image(GRAY_PIXELS[:8], "PNG"))


def test_read_path_reports_missing_file(tmp_path):
    with pytest.raises(UnreadableImageError, match="No such file"):
        read_path(tmp_path / "missing.png")


@pytest.mark.parametrize(
    "array",
    [RGB_PIXELS / 255, RGB_PIXELS.astype(float), RGB_PIXELS.astype(int), add_alpha(RGB_PIXELS)],
)
def test_read_array_gives_same_pixels_for_any_dtype(array):
    np.testing.assert_array_equal(read_array(array).pixels, RGB_PIXELS, strict=True)


def test_read_array_rejects_channels_first_and_nan():
    with pytest.raises(InvalidInputError, match=r"\(3, 90, 101\)"):
        read_array(np.moveaxis(RGB_PIXELS, 2, 0))
    with pytest.raises(UnreadableImageError, match="NaN"):
        read_array(np.where(GRAY_PIXELS, GRAY_PIXELS, np.nan))
