"""Thinning of packed masks, against scikit-image's implementation of the same algorithm."""

import cv2
import numpy as np
import pytest
from skimage.morphology import thin

from retinome.biomarkers.graph.thinning import thin_mask


@pytest.mark.parametrize("width", [1, 63, 64, 65, 200])
@pytest.mark.parametrize(("kernel_size_px", "threshold"), [(1, 0.4), (7, 0.48), (1, -1), (1, 1)])
def test_thin_mask_matches_scikit_image(width, kernel_size_px, threshold):
    noise = np.random.default_rng(0).random((50, width))
    mask = cv2.blur(noise, (kernel_size_px, kernel_size_px)) > threshold
    # Its two subiterations are those of the mask rotated by 180 degrees.
    assert np.array_equal(thin_mask(mask), thin(mask[::-1, ::-1])[::-1, ::-1])
