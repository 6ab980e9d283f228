"""The build of a bundled classifier: its training, its acceptance checks and its cache."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from retinome.classifiers.classifier import Classifier
from retinome.training.bundled_classifiers import result_cache
from retinome.training.bundled_classifiers.builder import build_bundled_classifier, format_report
from retinome.training.bundled_classifiers.result_cache import ResultCache
from retinome.training.bundled_classifiers.specifications import ClassifierSpec, DatasetSpec
from retinome.training.case import Case
from testkit.analysis_factory import make_analysis
from testkit.sample_images import make_fundus_image

LESION_NAME, VESSEL_NAME = "red_lesions.whole.count", "vessels.whole.density"
CLASS_BY_GRADE = {"0": "no_dr", "1": "dr", "4": "dr"}
LESION_COUNT_BY_GRADE = {"0": 0, "1": 5, "4": 50}
TEMPLATE_RESULT = make_analysis(scaled=False).result


class FakeResultCache(ResultCache):
    """Each dataset has 48 images, whose lesion count follows from their grade."""

    has_unstable_blur = False

    def list_cases(self, dataset):
        directory = Path(dataset.title)
        cases = [
            Case(
                directory,
                directory / str(index),
                "test" if index < 18 else "train",
                {"dr_grade": list(CLASS_BY_GRADE)[index % 3], "subject": f"{directory}{index}"},
            )
            for index in range(48)
        ]
        return [case for case in cases if dataset.get_label(case.row)]

    def load_results(self, cases, perturbation=""):
        is_erased = self.has_unstable_blur and perturbation == "blur"
        biomarkers = [
            {
                LESION_NAME: 0 if is_erased else LESION_COUNT_BY_GRADE[case.row["dr_grade"]],
                VESSEL_NAME: np.random.default_rng(int(case.path.name)).random(),
            }
            for case in cases
        ]
        return [TEMPLATE_RESULT.model_copy(update={"biomarkers": item}) for item in biomarkers]


class UnstableResultCache(FakeResultCache):
    has_unstable_blur = True


def make_spec(class_by_grade=CLASS_BY_GRADE):
    datasets = tuple(DatasetSpec(name, name, "dr_grade", class_by_grade) for name in "ab")
    return ClassifierSpec("test", ("no_dr", "dr"), 1, {LESION_NAME: 1}, (VESSEL_NAME,), datasets)


def list_failed_checks(build_result):
    return [check.description for check in build_result.checks if not check.passed]


def test_build_accepts_stable_classifier_with_additive_shap_values(tmp_path):
    cache = FakeResultCache(tmp_path, tmp_path)
    build_result = build_bundled_classifier(make_spec(), cache)
    assert list_failed_checks(build_result) == []
    assert "| a test rows | 18 of 18 | 1.00" in format_report(build_result)
    classifier = Classifier.from_bytes(build_result.classifier.to_bytes())
    result = cache.load_examples(make_spec().training_datasets[0])[1].result
    explanation = classifier.predict(result).explanation
    assert explanation.contributions[0].biomarker == LESION_NAME
    shap_sum = sum(contribution.shap for contribution in explanation.contributions)
    assert explanation.base_value + shap_sum == pytest.approx(explanation.output)


def test_build_rejects_classifier_that_follows_blur(tmp_path):
    build_result = build_bundled_classifier(make_spec(), UnstableResultCache(tmp_path, tmp_path))
    [description] = list_failed_checks(build_result)
    assert description.startswith("blur changes the probability")
    assert "(not bundled)" in format_report(build_result)


def test_build_rejects_classifier_without_class_for_severe_disease(tmp_path):
    spec = make_spec({"0": "no_dr", "1": "dr"})
    build_result = build_bundled_classifier(spec, FakeResultCache(tmp_path, tmp_path))
    assert any("severe disease" in description for description in list_failed_checks(build_result))


@pytest.fixture
def disk_cache(tmp_path):
    """A cache of the datasets `a` and `b`; the training image a/2 is the test image b/1."""
    manifests = {"a": "1,train,0,\n2,train,0,\n", "b": "1,test,0,a/2\n"}
    for name, rows in manifests.items():
        directory = tmp_path / "fundus" / name
        (directory / "images").mkdir(parents=True)
        (directory / "manifest.csv").write_text(f"id,split,dr_grade,same_as\n{rows}", "utf-8")
        for stem in "12":
            cv2.imwrite(directory / f"images/{stem}.png", make_fundus_image()[..., ::-1])
    return ResultCache(tmp_path, tmp_path / "cache")


def test_result_cache_excludes_duplicate_of_test_row_in_other_dataset(disk_cache):
    cases = disk_cache.list_cases(make_spec().training_datasets[0])
    assert [case.path.stem for case in cases] == ["1"]


def test_result_cache_reuses_masks_after_change_of_definitions(disk_cache, monkeypatch):
    dataset = make_spec().training_datasets[0]
    [expected] = disk_cache.load_examples(dataset)
    monkeypatch.setattr(result_cache, "get_biomarker_versions", lambda _: {VESSEL_NAME: 99})
    monkeypatch.delattr(result_cache, "segment_image")
    [actual] = disk_cache.load_examples(dataset)
    assert actual.result == expected.result
    assert len(list(disk_cache.cache_directory.glob("results-*"))) == 2
