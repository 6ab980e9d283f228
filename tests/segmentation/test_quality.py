"""Rejection of degraded and non-retinal images."""

import cv2
import numpy as np
import pytest
import skimage.data

import retinome
from retinome.errors import UnsupportedImageError
from retinome.segmentation.quality import check_quality_score
from testkit.sample_images import make_fundus_image, make_octa_image


@pytest.mark.parametrize(
    "pixels",
    [
        skimage.data.cat(),
        skimage.data.cat()[..., 1],
        skimage.data.checkerboard(),
        skimage.data.horse(),
        np.zeros((400, 400), np.uint8),
        np.full((400, 400, 3), 255, np.uint8),
        np.random.default_rng(0).integers(256, size=(400, 400), dtype=np.uint8),
    ],
    ids=["cat", "grayscale cat", "checkerboard", "drawing", "black", "white", "noise"],
)
def test_non_retinal_image_is_rejected_or_ungradable(pixels):
    with pytest.raises(UnsupportedImageError, match="does not look like"):
        retinome.analyze(pixels)
    result = retinome.analyze(pixels, modality="fundus")
    assert not result.quality.gradable
    assert result.predictions == []


@pytest.mark.parametrize(
    ("degrade_image", "expected_kind"),
    [
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 4), "blur"),
        (lambda pixels: pixels // 12, "exposure"),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=4), "exposure"),
        (lambda pixels: pixels[300:400], "too little field"),
        (lambda pixels: cv2.resize(pixels, (150, 150)), "too little field"),
        (lambda pixels: np.full_like(pixels, 120), "no vessels"),
    ],
    ids=["blurred", "underexposed", "overexposed", "cropped", "downscaled", "uniform"],
)
def test_quality_gate_reports_reason_for_degraded_fundus_image(degrade_image, expected_kind):
    result = retinome.analyze(degrade_image(make_fundus_image()), modality="fundus")
    assert any(reason.startswith(expected_kind) for reason in result.quality.reasons)
    assert result.predictions == []


def test_quality_gate_rejects_octa_image_with_wide_shadow():
    pixels = make_octa_image().copy()
    assert retinome.analyze(pixels, modality="octa").quality.gradable
    pixels[:, 20:110] //= 20
    assert "shadow" in retinome.analyze(pixels, modality="octa").quality.reasons[0]


def test_low_quality_score_makes_only_a_photograph_ungradable():
    assert check_quality_score(0.1, "fundus").kind == "poor quality"
    for score, modality in ((0.3, "fundus"), (None, "fundus"), (0.1, "slo"), (0.1, "octa")):
        assert check_quality_score(score, modality) is None
