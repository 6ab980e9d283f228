"""Lesion masks from drawn logits, and with weights that have no lesion outputs."""

import numpy as np

from retinome.constants import LESION_STRUCTURES
from retinome.geometry import Box, CropTransform
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.segmentation import weight_files
from retinome.segmentation.inference import segment_image
from retinome.segmentation.lesions import threshold_lesion_logits
from retinome.segmentation.model_runner import ModelRunner
from retinome.training.unet_editing import remap_outputs
from testkit.sample_images import make_diseased_photograph


def test_lesions_exclude_faint_components_and_bright_disc():
    logits = np.full((60, 60), -8, np.float32)
    logits[5:10, 5:10], logits[25:30, 25:30], logits[45:50, 45:50] = 3, 0.1, 3
    disc_mask = np.zeros((60, 60), bool)
    disc_mask[40:, 40:] = True
    transform = CropTransform(Box(0, 0, 60, 60), 60, 60)
    masks = threshold_lesion_logits([logits] * 2, transform, np.ones_like(disc_mask), disc_mask)
    assert np.array_equal(masks["red_lesions"], logits > 1)
    assert np.array_equal(masks["bright_lesions"], (logits > 1) & ~disc_mask)


def test_weights_without_lesion_outputs_use_bundled_lesions(tmp_path):
    bundled = weight_files.load_network(weight_files.find_weights_file("fundus_vessels", None))
    path = tmp_path / "fundus_vessels.safetensors"
    weight_files.save_network(*remap_outputs(*bundled, [[0], [1], [2]]), path)
    pixels = make_diseased_photograph()
    arguments = (Image(pixels), "fundus", detect_fov(pixels), {})
    actual, expected = (
        segment_image(ModelRunner(directory), *arguments).segmentation.masks
        for directory in (tmp_path, None)
    )
    for name in LESION_STRUCTURES:
        assert expected[name].sum() > 1000
        assert np.array_equal(actual[name], expected[name])
