"""A classifier's predictions, its abstentions, and the loading of its file."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from retinome.biomarkers.catalog import CATALOG, DEFINITIONS_VERSION
from retinome.biomarkers.versions import get_biomarker_versions
from retinome.classifiers.classifier import Classifier
from retinome.classifiers.loader import load_classifier
from retinome.errors import InvalidInputError
from retinome.exports.csv_table import build_results_table
from retinome.exports.table_layout import ResultRow
from retinome.schemas import Prediction, Result
from retinome.studies.classifier_builder import build_classifier
from retinome.studies.cohort.loader import load_cohort
from retinome.studies.importance import compute_shap_sample
from retinome.studies.model_selection.trainer import fit_best_pipeline
from testkit.cohort_factory import FAST_RECIPE, STUDY_COLUMNS, make_dataset

BIOMARKER_NAMES = ["faz.whole.area_px", "faz.whole.circularity", "faz.whole.eccentricity"]
CLASS_NAMES = ["normal", "amd", "dr"]


def make_result(
    values,
    width=304,
    um_per_px=10,
    quality_reasons=(),
    weights="123e4",
    definitions=DEFINITIONS_VERSION,
    names=BIOMARKER_NAMES,
):
    """Return an OCTA result with `values` for the biomarkers `names`."""
    biomarkers = dict(zip(names, values, strict=True))
    null_names = [name for name, value in biomarkers.items() if value is None]
    image = {"modality": "octa", "width": width, "height": width, "eye": None}
    sources = {"modality": "image", "eye": None, "um_per_px": "file"}
    versions = {"weights": {"octa": weights}, "definitions": definitions}
    return Result(
        image={**image, "um_per_px": um_per_px, "sources": sources},
        quality={"gradable": not quality_reasons, "reasons": quality_reasons},
        landmarks={"disc": None, "fovea": None},
        masks={},
        biomarkers=biomarkers,
        unavailable=dict.fromkeys(null_names, "no FAZ was found"),
        predictions=[],
        abstentions=[],
        notes=[],
        provenance={"code": "0", "classifiers": {}, **versions},
    )


def make_examples(seed=0, names=BIOMARKER_NAMES):
    """Return 60 labeled results, in which biomarker k - 1 is raised in class k."""
    data = make_dataset(
        feature_count=3, class_count=3, effect_size=4, rows_per_subject=1, seed=seed
    )
    return [
        make_example(f"p{index}", CLASS_NAMES[y], make_result(x, names=names))
        for index, (x, y) in enumerate(zip(data.x, data.y, strict=True))
    ]


def make_example(subject, label, result):
    return ResultRow(f"{subject}.png", result, extra={"patient": subject, "diagnosis": label})


def fit_classifier(examples, learner="svm"):
    """Return the classifier that a study of `examples` would store."""
    modality = examples[0].result.image.modality
    table = build_results_table(examples, [modality], STUDY_COLUMNS.columns, table_name="results")
    cohort = load_cohort(table, STUDY_COLUMNS)
    pipeline = fit_best_pipeline(cohort.data, replace(FAST_RECIPE, learners=(learner,)))
    importance = compute_shap_sample(pipeline, cohort.data.x, max_rows=20).importance
    return build_classifier("custom", pipeline, cohort, importance, [])


@pytest.fixture(scope="module")
def classifier():
    return fit_classifier(make_examples())


@pytest.fixture(scope="module")
def tree_classifier():
    return fit_classifier(make_examples(), "xgboost")


@pytest.mark.parametrize("learner", ["svm", "xgboost", "extra_trees", "embed_net"])
def test_predict_shap_values_sum_to_outputs_after_serialization(learner):
    original = fit_classifier(make_examples(), learner)
    restored = Classifier.from_bytes(original.to_bytes())
    result = make_result([0, 4, 0])
    prediction = restored.predict(result)
    explanation, probabilities = prediction.explanation, prediction.probabilities
    assert (restored.version, prediction) == (original.version, original.predict(result))
    assert (explanation.class_, explanation.against) == ("dr", "normal")
    assert explanation.contributions[0].biomarker == BIOMARKER_NAMES[1]
    assert probabilities["dr"] > 0.7
    assert sum(probabilities.values()) == pytest.approx(1)
    shap_sum = sum(contribution.shap for contribution in explanation.contributions)
    assert explanation.base_value + shap_sum == pytest.approx(explanation.output)
    log_odds = np.log(probabilities["dr"] / probabilities["normal"])
    assert explanation.output == pytest.approx(log_odds)


@pytest.mark.parametrize(
    ("result", "expected_reason"),
    [
        (make_result([0, 0, 0], quality_reasons=["it is blurred"]), "ungradable: it is blurred"),
        (make_result([None, 0, 0]), "missing: faz.whole.area_px (no FAZ was found)"),
        (make_result([0, 0, 0], weights="other"), "the weights of octa have changed"),
        (make_result([0, 0, 0], weights="other"), "if the masks are older, re-analyse the image"),
        (make_result([0, 0, 0], definitions="unknown"), "the definitions of faz.whole.area_px"),
        (make_result([0, 0, 0], um_per_px=20), "6.08 mm wide, and it was trained on 3.04 mm"),
        (make_result([0, 0, 0], width=256, um_per_px=None), "256 px wide"),
        (make_result([50, 0, 0]), "outside what it was trained on: faz.whole.area_px is 50"),
    ],
)
def test_predict_abstains_with_reason(classifier, result, expected_reason):
    assert expected_reason in classifier.predict(result).reason


def test_classifier_records_version_of_each_biomarker(classifier):
    expected = {name: CATALOG[name].version for name in classifier.describe().biomarkers}
    assert classifier.describe().biomarker_versions == expected


@pytest.mark.parametrize(
    ("changed_name", "abstains"), [(BIOMARKER_NAMES[0], True), ("faz.whole.angle", False)]
)
def test_predict_abstains_only_if_version_of_own_biomarker_changed(
    classifier, monkeypatch, changed_name, abstains
):
    monkeypatch.setitem(get_biomarker_versions(DEFINITIONS_VERSION), changed_name, 99)
    outcome = classifier.predict(make_result([0, 0, 0]))
    assert isinstance(outcome, Prediction) != abstains
    assert not abstains or f"definitions of {changed_name} have changed" in outcome.reason


@pytest.mark.parametrize(("first_name", "abstains"), [("faz.whole.angle", False), ("gone", True)])
def test_classifier_without_recorded_versions_uses_those_of_its_definitions(
    classifier, first_name, abstains
):
    document = json.loads(classifier.to_bytes())
    document["origin"]["definitions"] = "3"
    for feature in document["features"]:
        del feature["version"]
    document["features"][0]["name"] = first_name
    data = json.dumps(document, separators=(",", ":")).encode()
    restored = Classifier.from_bytes(data)
    assert json.loads(restored.to_bytes()) == document
    names = [first_name, *BIOMARKER_NAMES[1:]]
    old_result = make_result([0, 0, 0], definitions="3", names=names)
    assert isinstance(restored.predict(old_result), Prediction)
    assert isinstance(restored.predict(make_result([0, 0, 0], names=names)), Prediction) != abstains


@pytest.mark.parametrize(
    ("region", "expected_networks"),
    [("whole", {"fundus_vessels"}), ("zone_b", {"fundus_vessels", "disc"})],
)
def test_predict_abstains_only_if_required_network_changed(region, expected_networks):
    names = [f"{structure}.{region}.density" for structure in ("vessels", "artery", "vein")]
    examples = make_examples(names=names)
    weights = {"fundus_vessels": "a", "disc": "b", "modality": "c"}
    for example in examples:
        example.result.image.modality, example.result.provenance.weights = "fundus", weights
    classifier, result = fit_classifier(examples), examples[0].result
    assert set(classifier.describe().weights) == expected_networks
    for network in weights:
        result.provenance.weights = weights | {network: "new"}
        assert isinstance(classifier.predict(result), Prediction) != (network in expected_networks)


@pytest.mark.parametrize("learner", ["svm", "xgboost"])
def test_predict_reports_disease_for_lesion_load_above_training_range(learner):
    names = ["vessels.whole.density", "red_lesions.whole.count", "vein.whole.density"]
    examples = make_examples(names=names)
    for example in examples:
        example.result.image.modality = "fundus"
    classifier, result = fit_classifier(examples, learner), examples[0].result
    result.biomarkers.update(zip(names, [0, 500, 0], strict=True))
    prediction = classifier.predict(result)
    assert prediction.probabilities["dr"] > 0.7
    assert prediction.explanation.contributions[0].value == 500


def test_predict_accepts_missing_minor_biomarker_that_training_also_lacked():
    examples, minor_name = make_examples(), BIOMARKER_NAMES[2]
    examples[0].result.biomarkers[minor_name] = None
    explanation = fit_classifier(examples).predict(make_result([4, 0, None])).explanation
    values = [item.value for item in explanation.contributions if item.biomarker == minor_name]
    assert values == [None]


def test_training_rejects_mixed_weights_versions():
    examples = make_examples()
    examples[0].result.provenance.weights["octa"] = "new"
    with pytest.raises(InvalidInputError, match="mixes weights of octa: new, 123e4"):
        fit_classifier(examples)


def test_training_excludes_ungradable_rows():
    result = make_result([99, 0, 0], quality_reasons=["dark"])
    ungradable = make_example("dark", "dr", result)
    assert fit_classifier([*make_examples(), ungradable]).features[0].high < 10


CORRUPTIONS = {
    "newer format": lambda document: document.update(format="retinome-classifier/2"),
    "missing class": lambda document: document["classes"].pop(),
    "missing feature": lambda document: document["features"].pop(),
    "text for array": lambda document: document["predictor"]["model"].update(value="text"),
    "short array": lambda document: document["predictor"]["model"].update(cover=[1]),
    "scalar for array": lambda document: document["predictor"]["model"].update(roots=5),
    "cyclic tree": lambda document: document["predictor"]["model"]["left"].__setitem__(0, 0),
}


@pytest.mark.parametrize("corrupt_document", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_from_bytes_rejects_corrupt_or_newer_file(tree_classifier, corrupt_document):
    document = json.loads(tree_classifier.to_bytes())
    corrupt_document(document)
    with pytest.raises(InvalidInputError, match="not a classifier that this release"):
        Classifier.from_bytes(json.dumps(document).encode())


def test_load_classifier_accepts_file_directory_or_bundled_name(classifier, tmp_path):
    file_path = tmp_path / "classifier.json"
    file_path.write_bytes(classifier.to_bytes())
    for path in (file_path, tmp_path, str(file_path), str(tmp_path)):
        assert load_classifier(path).version == classifier.version
    assert load_classifier("fundus-dr").modality == "fundus"


def test_load_classifier_lists_bundled_names_for_unknown_name():
    with pytest.raises(InvalidInputError, match=r"no classifier 'fundus'.*fundus-dr"):
        load_classifier("fundus")


@pytest.mark.parametrize("name", ["fundus-mild-npdr", "octa-diabetes"])
def test_load_classifier_explains_withdrawn_name(name):
    with pytest.raises(InvalidInputError, match=f"{name} is no longer bundled: it"):
        load_classifier(name)


def test_load_classifier_rejects_classifier_without_provenance(classifier, tmp_path):
    file_path = tmp_path / "classifier.json"
    file_path.write_bytes(classifier.copy_with(origin=None).to_bytes())
    with pytest.raises(InvalidInputError, match="cannot be applied to images"):
        load_classifier(file_path)


def test_study_planning_and_classifier_loading_import_no_ml_library():
    code = (
        "import sys, retinome.studies.plan, retinome.studies.schemas, retinome.classifiers.loader;"
        "retinome.classifiers.loader.load_bundled_classifiers(); print(*sys.modules)"
    )
    imported_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "shap", "sklearn", "xgboost", "numba", "pandas"} & set(imported_modules)
