"""A biomarker does not change with the output of a network that it is said not to require."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from retinome.biomarkers.extractor import extract_biomarkers
from retinome.biomarkers.networks import find_required_networks
from retinome.images.image import Image, Spacing
from retinome.types import Point, Segmentation
from testkit.sample_images import make_fundus_image


@pytest.mark.parametrize("network", ["fundus_vessels", "disc"])
def test_find_required_networks_omits_only_networks_without_effect(network):
    pixels = make_fundus_image()
    y, x = np.indices(pixels.shape[:2])
    fov_mask = np.hypot(x - 350, y - 350) < 335
    black_hat = cv2.morphologyEx(pixels[..., 1], cv2.MORPH_BLACKHAT, np.ones((11, 11)))
    vessels, disc_distances = fov_mask & (black_hat > 12), np.hypot(x - 110, y - 320)
    vessel_masks = {"vessels": vessels, "artery": vessels & (y < 350), "vein": vessels & (y > 350)}
    disc_masks = {"disc": disc_distances < 45, "cup": disc_distances < 20}
    original = Segmentation(fov_mask, vessel_masks | disc_masks, Point(350, 350))
    moved_masks = disc_masks if network == "disc" else vessel_masks
    changed = replace(
        original,
        masks=original.masks | {name: np.roll(mask, 40, 1) for name, mask in moved_masks.items()},
        fovea=Point(420, 330) if network == "disc" else original.fovea,
    )
    image = Image(pixels, "fundus", "L", Spacing(18, 18))
    expected, actual = (extract_biomarkers(image, item).values for item in (original, changed))
    names = [name for name in expected if network not in find_required_networks([name])]
    assert len(names) > 10
    assert {name: actual[name] for name in names} == {name: expected[name] for name in names}
