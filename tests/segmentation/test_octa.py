"""Segmentation of the FAZ and capillaries in OCTA."""

import cv2
import numpy as np
import pytest

import retinome
from retinome.images.image import Image
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.training.datasets import read_cases
from retinome.training.mask_metrics import compute_dice
from testkit.sample_images import make_octa_image


@pytest.fixture(scope="module")
def octa_cases(public_data_directory):
    return [
        case
        for dataset_name in ("fazid", "octa25k_faz")
        for case in read_cases([public_data_directory / "octa" / dataset_name], "validation")[:4]
    ]


def predict_masks(pixels):
    return run_pipeline(Image(pixels), ImageMetadataOverrides(modality="octa")).segmentation.masks


@pytest.mark.parametrize("faz_center", [(152, 152), (80, 210), (60, 240)])
def test_faz_is_detected_at_any_position(faz_center):
    masks = predict_masks(make_octa_image(faz_center=faz_center))
    expected_mask = cv2.circle(np.zeros((304, 304), np.uint8), faz_center, 30, 1, cv2.FILLED) > 0
    assert compute_dice(masks["faz"], expected_mask) > 0.9


@pytest.mark.parametrize("has_faz", [True, False])
def test_corner_shadow_is_not_taken_for_faz(has_faz):
    pixels = make_octa_image(faz_center=(152, 152) if has_faz else (0, 0))
    pixels[np.hypot(*np.ogrid[:304, :304]) < 100] //= 12
    faz_mask = predict_masks(pixels)["faz"]
    assert faz_mask[152, 152] == has_faz
    assert not faz_mask[:110].any()


@pytest.mark.parametrize("scan_name", ["eye3_temporal", "eye3_disc"])
def test_faz_is_not_detected_in_scan_without_fovea(public_data_directory, scan_name):
    path = public_data_directory / f"octa/cavnet_av/images/{scan_name}.png"
    result = retinome.analyze(path, fov_mm=6)
    assert result.biomarkers["faz.whole.area_px"] is None
    assert result.landmarks.fovea is None


def test_capillaries_extend_to_faz_boundary(octa_cases):
    def compute_boundary_density(case):
        outside_faz = (~case.read_mask("faz")).view(np.uint8)
        distances_px = cv2.distanceTransform(outside_faz, cv2.DIST_L2, 5)
        vessel_mask = predict_masks(case.read_pixels())["vessels"]
        return vessel_mask[(distances_px > 0) & (distances_px < 6)].mean()

    assert np.mean([compute_boundary_density(case) for case in octa_cases]) > 0.25


def test_vessel_density_is_insensitive_to_gamma(octa_cases):
    def compute_density_change(pixels):
        darkened_pixels = cv2.convertScaleAbs(255 * (pixels / 255) ** 1.2)
        darkened_density = predict_masks(darkened_pixels)["vessels"].mean()
        return darkened_density / predict_masks(pixels)["vessels"].mean() - 1

    assert abs(np.mean([compute_density_change(case.read_pixels()) for case in octa_cases])) < 0.035
