"""Labeling of connected components, against OpenCV's."""

import cv2
import numpy as np
import pytest

from retinome.segmentation.components import find_components


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (61, 83), (9, 63), (9, 128)])
@pytest.mark.parametrize("density", [0, 0.2, 0.4, 0.7, 1])
def test_find_components_matches_opencv(shape, density):
    mask = np.random.default_rng(0).random(shape) < density
    expected_count, expected_labels = cv2.connectedComponents(mask.view(np.uint8))
    indices, labels, label_count = find_components(mask)
    assert np.array_equal(indices, np.flatnonzero(mask))
    assert label_count == expected_count
    assert set(labels) == set(range(1, label_count))
    assert len(set(zip(labels, expected_labels[mask], strict=True))) == label_count - 1
