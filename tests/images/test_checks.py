"""The pixel checks and the anatomy checks, which need no network."""

import cv2
import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.images.centering import classify_centering
from retinome.images.checks import anatomy
from retinome.images.checks.alterations import find_alterations
from retinome.images.checks.color import classify_colors, remove_tint
from retinome.images.checks.mask_alignment import validate_mask_alignment
from retinome.images.checks.proportions import restore_proportions
from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.fov.detector import detect_fov
from retinome.images.fov.layout import ImageLayout
from retinome.images.image import Image, Spacing
from retinome.types import Point, Segmentation
from testkit import image_edits
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image

IMAGE_FACTORIES = {"fundus": make_fundus_image, "slo": make_slo_image, "octa": make_octa_image}
FULL_FOV_MASK = np.ones((1000, 1000), bool)


def make_thumbnail(pixels, modality):
    return Thumbnail.from_fov(pixels, detect_fov(pixels, modality))


def find_alteration_kinds(pixels, modality):
    thumbnail = make_thumbnail(pixels, modality)
    reasons = find_alterations(thumbnail, classify_colors(thumbnail), modality)
    return [reason.partition(":")[0] for reason in reasons]


def make_vessel_mask():
    kernel = np.ones((13, 13), np.uint8)
    contrast = cv2.morphologyEx(make_fundus_image()[..., 1], cv2.MORPH_BLACKHAT, kernel)
    return (contrast > 10) & detect_fov(make_fundus_image())


@pytest.mark.parametrize("modality", IMAGE_FACTORIES)
def test_find_alterations_accepts_unaltered_image(modality):
    assert find_alteration_kinds(IMAGE_FACTORIES[modality](), modality) == []


@pytest.mark.parametrize("modality", IMAGE_FACTORIES)
@pytest.mark.parametrize("shape", ["cross", "rings", "raster", "oblique"])
@pytest.mark.parametrize("color", [(255, 255, 255), (0, 255, 0)])
def test_find_alterations_names_drawn_marks(modality, shape, color):
    marked = image_edits.draw_marks(IMAGE_FACTORIES[modality](), shape, color, 2)
    if modality != "fundus" and len(set(color)) == 1:
        marked = marked[..., 0]
    assert find_alteration_kinds(marked, modality) == ["overlay"]


def test_find_alterations_names_gray_cross_hair_on_angiogram():
    marked = image_edits.draw_marks(make_octa_image(), "cross", (120, 120, 120))
    assert find_alteration_kinds(marked[..., 0], "octa") == ["overlay"]


def test_find_alterations_tells_disc_of_small_photograph_from_ring():
    pixels = make_fundus_image(160).copy()
    cv2.circle(pixels, (60, 75), 11, (255, 230, 170), 3)
    assert find_alteration_kinds(pixels, "fundus") != ["overlay"]
    cv2.circle(pixels, (80, 80), 45, (255, 255, 255), 1)
    assert find_alteration_kinds(pixels, "fundus") == ["overlay"]


@pytest.mark.parametrize(("green_gain", "expected"), [(0, "monochrome"), (0.3, "true")])
def test_classify_colors_tells_pale_small_photograph_from_tint(green_gain, expected):
    gray = make_slo_image(224)
    pixels = gray[..., None] * np.array([1, 0.7, 0.45])
    pixels[..., 1] += green_gain * gray.std() * np.sin(np.arange(224) / 8)
    assert classify_colors(make_thumbnail(cv2.convertScaleAbs(pixels), "slo")) == expected


def test_find_alterations_ignores_colored_label_at_border():
    pixels = np.dstack([make_slo_image()] * 3)
    cv2.putText(pixels, "OD 30", (5, 500), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 0), 2)
    assert find_alteration_kinds(pixels, "slo") == []


@pytest.mark.parametrize("modality", ["slo", "octa"])
@pytest.mark.parametrize("color_map", [cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_VIRIDIS])
def test_find_alterations_names_color_map(modality, color_map):
    pixels = image_edits.apply_color_map(IMAGE_FACTORIES[modality](), color_map)
    assert find_alteration_kinds(image_edits.compress_jpeg(pixels), modality) == ["false colour"]


@pytest.mark.parametrize(
    "enhance_image",
    [
        image_edits.apply_clahe,
        lambda pixels: image_edits.apply_clahe(pixels, "rgb", 3),
        image_edits.equalize_histogram,
        image_edits.subtract_background,
    ],
)
def test_find_alterations_names_enhancement(enhance_image):
    assert find_alteration_kinds(enhance_image(make_fundus_image()), "fundus") == ["enhancement"]


@pytest.mark.parametrize("gains", [(1, 0.8, 0.55), (0, 1, 0), (0.9, 0.95, 1)])
def test_remove_tint_restores_gray_levels(gains):
    tinted = image_edits.compress_jpeg(image_edits.apply_tint(make_slo_image(), gains), 90)
    assert classify_colors(make_thumbnail(tinted, "slo")) == "monochrome"
    assert np.abs(remove_tint(tinted) - make_slo_image().astype(int)).mean() < 3


def test_classify_colors_keeps_dark_photograph_as_true_color():
    pixels = cv2.convertScaleAbs(make_fundus_image(), alpha=0.15)
    assert classify_colors(make_thumbnail(pixels, "fundus")) == "true"


@pytest.mark.parametrize(("width", "height"), [(500, 750), (800, 600), (450, 800), (700, 660)])
def test_restore_proportions_makes_rim_round(width, height):
    pixels = cv2.resize(make_fundus_image()[60:-60], (width, round(height * 580 / 700)))
    stretched_image = Image(pixels, "fundus", spacing=Spacing(9, 9))
    image, _, scale_conflict = restore_proportions(stretched_image, ImageLayout(pixels))
    assert image.aspect == pytest.approx(width / height, rel=0.01)
    assert image.spacing is None
    assert "stretched" in scale_conflict


def test_restore_proportions_keeps_declared_pixel_shape():
    image = Image(cv2.resize(make_fundus_image(), (500, 750)), "fundus", spacing=Spacing(15, 10))
    assert restore_proportions(image, ImageLayout(image.pixels))[0] is image


def test_restore_proportions_ignores_elliptical_vignetting():
    rows, columns = np.ogrid[:512, :512]
    gains = np.clip(4 * (1 - np.hypot((rows - 256) / 200, (columns - 256) / 250)), 0, 1)
    image = Image((make_slo_image() * gains).astype(np.uint8), "slo")
    assert restore_proportions(image, ImageLayout(image.pixels))[0].aspect == 1


@pytest.mark.parametrize(
    ("um_per_px", "fovea", "expected_text"),
    [
        (12, Point(500, 500), None),
        (6, Point(500, 500), "disc 0.9 mm"),
        (24, Point(500, 500), "fovea 9.6 mm"),
        (12, None, None),
        (2, None, "disc 0.3 mm"),
        (60, None, "disc 9 mm"),
    ],
)
def test_scale_conflict_compares_disc_and_fovea(um_per_px, fovea, expected_text):
    conflict = anatomy.describe_scale_conflict(
        Spacing(um_per_px, um_per_px),
        Segmentation(FULL_FOV_MASK, {}, fovea),
        anatomy.Disc(Point(900, 500), 150),
    )
    assert expected_text in conflict if expected_text else conflict is None


@pytest.mark.parametrize(
    ("um_per_px", "faz_size_px", "has_conflict"),
    [(3, 200, False), (6, 10, False), (1, 600, False), (1, 200, True), (20, 200, True)],
)
def test_scale_conflict_compares_faz_and_scan_width(um_per_px, faz_size_px, has_conflict):
    faz_mask = ~FULL_FOV_MASK
    faz_mask[:faz_size_px, :faz_size_px] = True
    segmentation = Segmentation(FULL_FOV_MASK, {"faz": faz_mask})
    conflict = anatomy.describe_scale_conflict(Spacing(um_per_px, um_per_px), segmentation, None)
    assert (conflict is not None) == has_conflict


@pytest.mark.parametrize(
    ("disc", "fovea", "expected"),
    [
        (Point(520, 480), Point(150, 500), "disc"),
        (Point(850, 480), Point(480, 500), "macula"),
        (None, Point(850, 500), "other"),
        (None, None, "other"),
    ],
)
def test_classify_centering_names_central_landmark(disc, fovea, expected):
    assert classify_centering(disc, fovea, FULL_FOV_MASK, 1) == expected


@pytest.mark.parametrize("shift", [(0, 8), (-40, 25), (0, 300)])
def test_mask_alignment_rejects_shifted_vessel_mask(shift):
    image, fov_mask = Image(make_fundus_image()), detect_fov(make_fundus_image())
    mask = make_vessel_mask()
    assert validate_mask_alignment({"vessels": mask}, image, "fundus", fov_mask) is fov_mask
    with pytest.raises(InvalidInputError, match="vessels mask is misaligned"):
        validate_mask_alignment(
            {"vessels": np.roll(mask, shift, (0, 1))}, image, "fundus", fov_mask
        )


def test_mask_alignment_rejects_disc_on_margin():
    image, fov_mask = Image(make_fundus_image()), detect_fov(make_fundus_image())
    disc_mask = np.zeros_like(fov_mask)
    disc_mask[:60, :60] = True
    with pytest.raises(InvalidInputError, match="100% of it lies outside"):
        validate_mask_alignment({"disc": disc_mask}, image, "fundus", fov_mask)
