"""The bundled classifiers. After a change of weights, run `retinome bundle-classifiers`.

After a change of a biomarker that they use, raise its `version`, rebuild them, and record
their inputs again with `RECORD_GOLDEN=1 pytest tests/classifiers/test_bundled.py`.
"""

import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

import retinome
from retinome import pipeline
from retinome.biomarkers.catalog import BIOMARKER_SPECS, CATALOG, list_biomarker_names
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.biomarkers.networks import find_required_networks
from retinome.classifiers.loader import BUNDLED_DIRECTORY, load_bundled_classifiers
from retinome.images.image import Image
from retinome.schemas import Prediction
from retinome.segmentation.inference import NETWORKS_BY_MODALITY
from retinome.training.bundled_classifiers.acceptance import (
    check_extreme_load,
    check_stability,
    predict_case_probability,
)
from retinome.training.bundled_classifiers.perturbations import PERTURBATIONS
from retinome.types import Point, Segmentation
from testkit.analysis_factory import make_analysis
from testkit.sample_images import make_diseased_photograph, make_fundus_image

EXPECTED_INPUTS_PATH = Path(__file__).with_name("expected_inputs.json")
MAX_INPUT_RELATIVE_ERROR = 1e-3

parametrize_bundled = pytest.mark.parametrize(
    "classifier", load_bundled_classifiers(), ids=lambda classifier: classifier.name
)


def make_fundus_image_with_lesions():
    """Return the sample photograph with six dark and three bright spots beside the macula."""
    pixels = make_fundus_image().astype(np.float32)
    y, x = np.indices(pixels.shape[:2])
    dark_spots = [(420, 300), (450, 345), (480, 385), (415, 405), (510, 320), (535, 365)]
    bright_spots = [(455, 285), (495, 350), (445, 420)]
    for centers, contrast in ((dark_spots, -0.25), (bright_spots, 0.25)):
        for center_x, center_y in centers:
            spot = np.exp(-((x - center_x) ** 2 + (y - center_y) ** 2) / 8)
            pixels[..., 1] *= 1 + contrast * spot
    return cv2.convertScaleAbs(pixels)


def make_fundus_sample():
    """Return an image and a segmentation that comes from thresholds, not from a network."""
    pixels = make_fundus_image_with_lesions()
    y, x = np.indices(pixels.shape[:2])
    green = make_fundus_image()[..., 1]
    fov_mask = np.hypot(x - 350, y - 350) < 335
    vessels = fov_mask & (cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((11, 11))) > 12)
    disc = np.hypot(x - 110, y - 320) < 45
    empty = np.zeros_like(fov_mask)
    masks = {"vessels": vessels, "artery": empty, "vein": empty, "disc": disc, "cup": empty}
    difference = pixels[..., 1].astype(int) - green
    masks |= {"red_lesions": difference < -8, "bright_lesions": difference > 8}
    return Image(pixels, "fundus"), Segmentation(fov_mask, masks, Point(350, 350))


def make_training_like_result(classifier, values):
    """Return a result with the provenance of `classifier`, and `values` for its features."""
    origin = classifier.origin
    names = [feature.name for feature in classifier.features]
    biomarkers = dict(zip(names, values, strict=True))
    result = make_analysis(origin.modality, scaled=False, biomarkers=biomarkers).result
    result.image.width = int(origin.width_px[0])
    result.provenance.weights, result.provenance.definitions = origin.weights, origin.definitions
    return result


@parametrize_bundled
def test_bundled_provenance_matches_current_versions(classifier):
    runner = pipeline.get_model_runner()
    description = classifier.describe()
    networks = find_required_networks(description.biomarkers)
    networks &= set(NETWORKS_BY_MODALITY[classifier.modality])
    assert description.weights == {name: runner.get_version(name) for name in networks}
    versions = {name: CATALOG[name].version for name in description.biomarkers}
    assert description.biomarker_versions == versions
    assert set(description.biomarkers) <= set(list_biomarker_names(classifier.modality))


@parametrize_bundled
def test_bundled_input_formulas_are_unchanged_since_training(classifier):
    """Fails if a formula changes without a new `version`, which is set manually."""
    names = {feature.name for feature in classifier.features}
    specs = [spec for spec in BIOMARKER_SPECS if spec.name in names]
    actual = extract_biomarkers(*make_fundus_sample(), specs).values
    assert None not in actual.values()
    records = json.loads(EXPECTED_INPUTS_PATH.read_text("utf-8"))
    is_rebuilt = records.get(classifier.name, {}).get("version") != classifier.version
    if is_rebuilt and os.environ.get("RECORD_GOLDEN"):
        records[classifier.name] = {"version": classifier.version, "biomarkers": actual}
        EXPECTED_INPUTS_PATH.write_text(json.dumps(records, indent=1) + "\n", "utf-8")
    expected = records[classifier.name]
    assert classifier.version == expected["version"]
    assert actual == pytest.approx(expected["biomarkers"], rel=MAX_INPUT_RELATIVE_ERROR)


@parametrize_bundled
def test_bundled_file_round_trips_under_its_name(classifier):
    assert classifier.to_bytes() == (BUNDLED_DIRECTORY / f"{classifier.name}.json").read_bytes()


@parametrize_bundled
def test_bundled_classifier_predicts_for_training_medians(classifier):
    result = make_training_like_result(classifier, classifier.predictor.scaling.median)
    prediction = classifier.predict(result)
    assert isinstance(prediction, Prediction), prediction
    assert all(0.05 < probability < 0.95 for probability in prediction.probabilities.values())
    explanation = prediction.explanation
    shap_sum = sum(contribution.shap for contribution in explanation.contributions)
    assert explanation.base_value + shap_sum == pytest.approx(explanation.output)


@parametrize_bundled
def test_bundled_classifier_reports_lesion_load_above_training_range(classifier):
    result = make_training_like_result(classifier, classifier.predictor.scaling.median)
    check = check_extreme_load(classifier, result)
    assert check.passed, check.description


@pytest.fixture(scope="module")
def sample_results():
    """The results of a healthy and a diseased photograph, by perturbation ("" for none)."""
    images = (skimage.data.retina(), make_diseased_photograph())
    return {
        name: [retinome.analyze(perturb(pixels), classifiers=()) for pixels in images]
        for name, perturb in {"": np.copy, **PERTURBATIONS}.items()
    }


@parametrize_bundled
def test_bundled_classifier_separates_severe_disease_from_healthy_retina(
    classifier, sample_results
):
    healthy, diseased = (predict_case_probability(classifier, item) for item in sample_results[""])
    assert healthy < 0.25
    assert diseased > 0.75


@parametrize_bundled
@pytest.mark.parametrize("perturbation", PERTURBATIONS)
def test_bundled_classifier_is_stable_under_perturbation(classifier, perturbation, sample_results):
    originals, perturbed = sample_results[""], sample_results[perturbation]
    check = check_stability(classifier, perturbation, originals, perturbed)
    assert check.passed, check.description
