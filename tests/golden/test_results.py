"""The result of a fixed image of each modality."""

import numpy as np
import pytest

import retinome
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image

# A processor with bf16 moves a few mask pixels, and with them counts and extreme values.
MAX_MEDIAN_RELATIVE_ERROR = 0.005
MAX_RELATIVE_ERROR = 0.05
MAX_OUTLIER_FRACTION = 0.1
MAX_DENSITY_RELATIVE_ERROR = 0.02
MAX_LANDMARK_ERROR_PX = 2
MAX_PROBABILITY_ERROR = 0.1

INPUTS = {
    "fundus": (make_fundus_image, {"um_per_px": 19}),
    "slo": (make_slo_image, {}),
    "octa": (make_octa_image, {"fov_mm": 3}),
}


@pytest.fixture(scope="module", params=INPUTS)
def results(request, load_expected):
    """The actual and the expected result, as JSON."""
    make_image, options = INPUTS[request.param]
    actual = retinome.analyze(make_image(), **options).model_dump(mode="json")
    del actual["provenance"]["code"], actual["provenance"]["device"]
    del actual["provenance"]["precision"]
    return actual, load_expected(f"result_{request.param}", actual)


@pytest.mark.parametrize("field", ["image", "masks", "provenance"])
def test_result_field_is_unchanged(results, field):
    actual, expected = results
    assert actual[field] == expected[field]


def test_quality_is_unchanged(results):
    actual, expected = (result["quality"] for result in results)
    scores = {
        name: pytest.approx(expected[name], abs=MAX_PROBABILITY_ERROR)
        for name in ("score", "sharpness")
    }
    assert actual == expected | scores


def test_landmarks_are_unchanged(results):
    actual, expected = results
    for name, landmark in expected["landmarks"].items():
        assert actual["landmarks"][name] == pytest.approx(landmark, abs=MAX_LANDMARK_ERROR_PX)


def test_biomarkers_are_unchanged(results):
    actual, expected = (result["biomarkers"] for result in results)
    assert list(actual) == list(expected)
    errors = {name: compute_relative_error(actual[name], value) for name, value in expected.items()}
    outliers = [name for name, error in errors.items() if error > MAX_RELATIVE_ERROR]
    assert len(outliers) <= MAX_OUTLIER_FRACTION * len(errors), outliers
    assert np.median(list(errors.values())) <= MAX_MEDIAN_RELATIVE_ERROR
    assert errors["vessels.whole.density"] <= MAX_DENSITY_RELATIVE_ERROR


def test_predictions_are_unchanged(results):
    actual, expected = (
        {entry["classifier"]: entry["probabilities"] for entry in result["predictions"]}
        for result in results
    )
    assert list(actual) == list(expected)
    for name, probabilities in expected.items():
        assert actual[name] == pytest.approx(probabilities, abs=MAX_PROBABILITY_ERROR)


def compute_relative_error(actual, expected):
    if actual == expected:
        return 0.0
    if actual is None or expected is None:
        return np.inf
    return abs(actual - expected) / max(abs(actual), abs(expected))
