"""Refusal of unsupported image types, and the quality score."""

import cv2
import numpy as np
import pytest

import retinome
from retinome.constants import MODALITIES
from retinome.errors import UnsupportedImageError
from retinome.segmentation import weight_files
from retinome.segmentation.modality import classify_image
from retinome.segmentation.model_runner import ModelRunner
from retinome.training.datasets import read_cases
from retinome.training.renderers import render_fluorescein
from retinome.training.samplers.negatives import draw_b_scan
from testkit.sample_images import make_fundus_image

EXPECTED_TEXT_BY_TYPE = {
    "widefield": "a wide-field image",
    "fluorescein": "dye angiogram",
    "neonatal": "neonatal",
    "smartphone": "smartphone",
    "autofluorescence": "autofluorescence",
    "bscan": "B-scan",
}


@pytest.mark.parametrize("modality", [None, *MODALITIES])
def test_analyze_names_unsupported_type_despite_declared_modality(modality):
    rng = np.random.default_rng(0)
    angiogram = render_fluorescein(rng, make_fundus_image(400), np.zeros((400, 400), np.float32))
    with pytest.raises(UnsupportedImageError, match="dye angiogram"):
        retinome.analyze(angiogram, modality=modality)
    with pytest.raises(UnsupportedImageError, match="B-scan"):
        retinome.analyze(draw_b_scan(rng), modality=modality)


def test_analyze_names_type_of_real_unsupported_images(public_data_directory):
    cases = read_cases([public_data_directory / "other/out_of_scope"], "validation")
    cases_by_type = {case.row["kind"]: case for case in cases}
    for image_type, expected_text in EXPECTED_TEXT_BY_TYPE.items():
        with pytest.raises(UnsupportedImageError, match=expected_text):
            retinome.analyze(cases_by_type[image_type].path)


def test_quality_score_falls_with_defocus():
    pixels = make_fundus_image()
    sharp, blurred = (
        retinome.analyze(image, modality="fundus").quality.score
        for image in (pixels, cv2.GaussianBlur(pixels, (0, 0), 12))
    )
    assert blurred < 0.5 < sharp


def test_three_output_weights_classify_without_quality_score(tmp_path):
    architecture = {"kind": "picture", "outputs": 3}
    network = weight_files.build_network(architecture)
    weight_files.save_network(network, architecture, tmp_path / "modality.safetensors")
    pixels = make_fundus_image()
    actual = classify_image(ModelRunner(tmp_path), pixels, np.ones(pixels.shape[:2], bool))
    assert (tuple(actual.logits), actual.quality_score) == (MODALITIES, None)
