"""Field-of-view detection."""

import cv2
import numpy as np
import pytest

from retinome.errors import UnsupportedImageError
from retinome.geometry import Box, get_bounding_box
from retinome.images.fov.detector import detect_fov, estimate_scan_width
from retinome.images.io.reader import read_array
from retinome.training.mask_metrics import compute_dice
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image

SQUARE_SCANS = [(make_slo_image, "slo"), (make_octa_image, "octa")]


def make_aperture_image(margin_color=(0, 0, 0), noise_std=0, shape=(500, 560), radius=230):
    """Return an image of retina inside a circular aperture, and the aperture's mask."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    aperture_mask = np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) < radius
    retina = cv2.resize(make_fundus_image()[150:550, 150:550], shape[::-1])
    margin = margin_color + np.random.default_rng(0).normal(0, noise_std, retina.shape)
    pixels = np.where(aperture_mask[..., None], retina, np.clip(margin, 0, 255))
    return pixels.astype(np.uint8), aperture_mask


def rotate_image(pixels, degrees):
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(pixels, matrix, (width, height))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"margin_color": (60, 60, 60)},
        {"margin_color": (255, 255, 255)},
        {"margin_color": (25, 22, 28), "noise_std": 6},
        {"shape": (900, 1600)},
        {"shape": (380, 560)},
    ],
    ids=["black", "gray", "white", "noisy", "wide", "clipped"],
)
def test_detect_fov_finds_aperture_in_any_margin(arguments):
    pixels, expected_mask = make_aperture_image(**arguments)
    assert compute_dice(detect_fov(pixels), expected_mask) > 0.99


@pytest.mark.parametrize(
    ("margin_color", "gradient", "noise_std", "has_black_corners"),
    [
        ((28, 26, 28), 20, 2, False),
        ((48, 36, 32), 0, 2, False),
        ((28, 26, 28), 0, 14, False),
        ((28, 26, 28), 0, 2, True),
    ],
    ids=["uneven", "tinted", "grainy", "two colors"],
)
def test_detect_fov_excludes_margin_of_scanned_film(
    margin_color, gradient, noise_std, has_black_corners
):
    retina, circle_mask = make_aperture_image(radius=245)
    rows, columns = np.indices(circle_mask.shape)
    expected_mask = circle_mask & (np.abs(rows - 250) < 210)
    margin = margin_color + gradient * (rows + columns - 530)[..., None] / 530
    if has_black_corners:
        margin *= circle_mask[..., None]
    noise = np.random.default_rng(0).normal(0, noise_std, retina.shape)
    pixels = np.clip(np.where(expected_mask[..., None], retina, margin) + noise, 0, 255)
    fov_mask = detect_fov(pixels.astype(np.uint8))
    assert compute_dice(fov_mask, expected_mask) > 0.99
    assert not fov_mask[np.abs(rows - 250) >= 210].any()


def test_detect_fov_excludes_black_halo_of_repainted_margin():
    pixels, expected_mask = make_aperture_image()
    _, unpainted_mask = make_aperture_image(radius=242)
    pixels[~unpainted_mask] = 255
    assert compute_dice(detect_fov(pixels), expected_mask) > 0.99


def test_detect_fov_excludes_notch_and_burned_in_text():
    pixels, expected_mask = make_aperture_image()
    cv2.circle(pixels, (450, 85), 18, (200, 90, 50), cv2.FILLED)
    cv2.putText(pixels, "OS 45 2027-01-02", (5, 20), 0, 0.6, (255, 255, 255), 2)
    fov_mask = detect_fov(pixels)
    assert compute_dice(fov_mask, expected_mask) > 0.99
    assert (fov_mask & ~expected_mask)[:100].sum() <= 50


def test_detect_fov_includes_dark_periphery():
    pixels, expected_mask = make_aperture_image()
    gain = np.linspace(0.08, 1, pixels.shape[1])[None, :, None]
    assert compute_dice(detect_fov((pixels * gain).astype(np.uint8)), expected_mask) > 0.99


def test_detect_fov_returns_whole_frame_without_margin():
    assert detect_fov(make_fundus_image()[200:500, 200:500]).all()


@pytest.mark.parametrize(("make_scan", "modality"), SQUARE_SCANS)
def test_detect_fov_excludes_padding_and_rotation_wedges(make_scan, modality):
    scan = make_scan()
    size_px = len(scan)
    assert detect_fov(scan, modality).all()
    padded_fov_mask = detect_fov(np.pad(scan, 40), modality)
    assert get_bounding_box(padded_fov_mask) == Box(40, 40, 40 + size_px, 40 + size_px)
    assert estimate_scan_width(padded_fov_mask, modality) == size_px
    expected_mask = rotate_image(np.ones_like(scan), 7) > 0
    fov_mask = detect_fov(rotate_image(scan, 7), modality)
    assert compute_dice(fov_mask, expected_mask) > 0.99
    assert (fov_mask & ~expected_mask).mean() < 0.001


@pytest.mark.parametrize("degrees", [0.6, 1, -1.5])
def test_detect_fov_excludes_thin_wedges_of_small_rotation(degrees):
    expected_mask = rotate_image(np.ones_like(make_slo_image()), degrees) > 0
    fov_mask = detect_fov(rotate_image(make_slo_image(), degrees), "slo")
    assert (fov_mask & ~expected_mask).sum() < 0.1 * (~expected_mask).sum()
    assert compute_dice(fov_mask, expected_mask) > 0.98


@pytest.mark.parametrize("height_fraction", [0.06, 0.08])
def test_detect_fov_excludes_short_wedge(height_fraction):
    scan = make_octa_image()
    rows, columns = np.indices(scan.shape)
    expected_mask = rows + 0.5 * columns > height_fraction * len(scan)
    fov_mask = detect_fov(np.maximum(scan, 10) * expected_mask, "octa")
    assert (fov_mask & ~expected_mask).sum() < 0.2 * (~expected_mask).sum()
    assert compute_dice(fov_mask, expected_mask) > 0.995


def test_estimate_scan_width_includes_signal_loss_but_not_padding():
    scan = make_octa_image().copy()
    scan[:, :12] = 0
    assert estimate_scan_width(detect_fov(scan, "octa"), "octa") == len(scan)
    off_center_scan = np.pad(make_octa_image(), ((0, 0), (30, 50)))
    assert estimate_scan_width(detect_fov(off_center_scan, "octa"), "octa") == len(scan)


def test_detect_fov_excludes_scale_bar():
    scan = make_slo_image().copy()
    cv2.polylines(scan, [np.array([[6, 490], [6, 505], [22, 505]])], False, 255, 2)
    fov_mask = detect_fov(scan, "slo")
    assert not fov_mask[490:506, 6:23].any()
    assert fov_mask.mean() > 0.99


@pytest.mark.parametrize("background", [(0, 0, 0), (200, 100, 50), (128, 128, 128)])
def test_detect_fov_returns_whole_frame_for_line_drawing(background):
    pixels = np.full((400, 400, 3), background, np.uint8)
    cv2.line(pixels, (60, 80), (330, 300), (90, 30, 20), 8)
    assert detect_fov(pixels, "fundus").all()


def add_captioned_margin(scan, background):
    pixels = np.pad(scan, 96, constant_values=background)
    cv2.putText(pixels, "Doe, Jane  OD  2024-05-17", (20, 60), 0, 0.7, 255 - background, 2)
    for y in range(110, len(pixels), 30):
        cv2.putText(pixels, "SSI 8/10", (4, y), 0, 0.5, 255 - background, 2)
    return pixels


def add_nested_margins(scan, background):
    pixels = np.pad(scan, 40, constant_values=255 - background)
    return np.pad(pixels, 56, constant_values=background)


def add_jpeg_compressed_margin(scan, background):
    pixels = np.pad(scan, 37, constant_values=background)
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
    return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize("background", [0, 255])
@pytest.mark.parametrize(
    "add_margin", [add_captioned_margin, add_nested_margins, add_jpeg_compressed_margin]
)
@pytest.mark.parametrize(("make_scan", "modality"), SQUARE_SCANS)
def test_detect_fov_finds_square_scan_inside_margin(make_scan, modality, add_margin, background):
    scan = make_scan()
    pixels = add_margin(scan, background)
    start = (len(pixels) - len(scan)) // 2
    end = start + len(scan)
    assert get_bounding_box(detect_fov(pixels, modality)) == Box(start, start, end, end)


def test_detect_fov_includes_both_sides_of_blink_artifact():
    scan = make_octa_image().copy()
    scan[70:78] = 0
    assert detect_fov(np.pad(scan, 30), "octa")[30:-30, 30:-30].all()


def test_read_array_rejects_montage():
    fundus, _ = make_aperture_image(shape=(480, 480))
    scan = np.pad(make_slo_image(), 5, constant_values=255)
    scan_montages = [np.tile(scan, repeats) for repeats in ((1, 2), (2, 1), (2, 2))]
    for montage in (np.hstack([fundus, fundus]), *scan_montages):
        with pytest.raises(UnsupportedImageError, match="several images"):
            read_array(montage)
    drawing = np.full((200, 500), 120, np.uint8)
    drawing[:, 245:255] = 0
    assert read_array(drawing).shape == drawing.shape
