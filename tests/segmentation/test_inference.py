"""Fundus segmentation through the pipeline: landmarks, mask invariants and accuracy."""

import cv2
import numpy as np
import pytest

import retinome
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.pipeline import get_model_runner, run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.training.datasets import read_cases
from retinome.training.evaluation import evaluate_networks
from retinome.training.mask_metrics import compute_dice
from testkit.sample_images import DISC_POSITION, FOVEA_POSITION, make_fundus_image


def segment_pixels(pixels):
    return run_pipeline(Image(pixels), ImageMetadataOverrides()).segmentation


@pytest.mark.parametrize(("is_flipped", "expected_eye"), [(False, "L"), (True, "R")])
def test_landmarks_and_eye_follow_horizontal_flip(is_flipped, expected_eye):
    pixels = make_fundus_image()[:, ::-1].copy() if is_flipped else make_fundus_image()
    result = retinome.analyze(pixels)
    assert (result.image.modality, result.image.eye) == ("fundus", expected_eye)
    assert (result.image.sources.modality, result.image.sources.eye) == ("image", "image")
    for landmark, (x_fraction, y_fraction) in (
        (result.landmarks.disc, DISC_POSITION),
        (result.landmarks.fovea, FOVEA_POSITION),
    ):
        expected_position = (700 * (1 - x_fraction if is_flipped else x_fraction), 700 * y_fraction)
        assert (landmark.x, landmark.y) == pytest.approx(expected_position, abs=18)


def test_segmentation_masks_are_nested():
    segmentation = segment_pixels(make_fundus_image())
    masks = segmentation.masks
    assert np.array_equal(masks["artery"] | masks["vein"], masks["vessels"])
    assert not (masks["cup"] & ~masks["disc"]).any()
    assert not (masks["vessels"] & ~segmentation.fov_mask).any()
    assert 0.05 < masks["vessels"][segmentation.fov_mask].mean() < 0.15


def test_segmentation_ignores_gray_margin():
    pixels = make_fundus_image()
    padded_pixels = cv2.copyMakeBorder(
        pixels, 90, 90, 300, 300, cv2.BORDER_CONSTANT, value=(0,) * 3
    )
    padded_pixels[~detect_fov(padded_pixels)] = 70
    masks, padded_masks = segment_pixels(pixels).masks, segment_pixels(padded_pixels).masks
    for structure in ("vessels", "disc"):
        assert compute_dice(masks[structure], padded_masks[structure][90:-90, 300:-300]) > 0.93


def test_fundus_vessel_network_reaches_minimum_dice(public_data_directory):
    directories = [public_data_directory / "fundus" / name for name in ("hrf", "chase_db1")]
    scores = evaluate_networks(get_model_runner(), read_cases(directories, "test"))
    dice_scores = [score.value for score in scores if score.metric == "vessels Dice"]
    assert len(dice_scores) == len(directories)
    assert min(dice_scores) >= 0.77


@pytest.mark.parametrize(("size_px", "vessel_width_px"), [(256, 12), (256, 24), (512, 24)])
def test_disc_is_not_detected_on_flat_background(size_px, vessel_width_px):
    vessel_mask = np.zeros((size_px, size_px), np.uint8)
    start, end = (size_px // 5, size_px // 3), (4 * size_px // 5, 2 * size_px // 3)
    cv2.line(vessel_mask, start, end, 1, vessel_width_px)
    pixels = np.array([(180, 100, 50), (160, 60, 40)], np.uint8)[vessel_mask]
    result = retinome.analyze(pixels, modality="fundus", masks={"vessels": vessel_mask})
    assert result.landmarks.disc is None
    expected_odr = np.log(180 / 160) / np.log(100 / 60)
    assert result.biomarkers["vessels.whole.odr"] == pytest.approx(expected_odr, rel=0.03)
