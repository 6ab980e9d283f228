"""Compatibility with the data of every release, as recorded by scripts/record_release.py."""

import csv

import pytest

from retinome import __version__
from retinome.backend.analyses.csv_export import iter_analyses_csv
from retinome.backend.analyses.repository import select_analyses
from retinome.backend.analyses.results import load_analysis
from retinome.backend.backup import restore_backup
from retinome.backend.classifiers import load_active_classifiers
from retinome.backend.cohorts.csv_export import iter_cohort_csv, iter_dictionary_csv
from retinome.backend.cohorts.labels import read_labels
from retinome.backend.cohorts.repository import select_cohorts
from scripts.record_release import (
    CLASSIFIER_NAME,
    RELEASES_DIRECTORY,
    extract_release,
    get_mask_areas,
)
from testkit.deployment import Deployment


@pytest.fixture(params=sorted(RELEASES_DIRECTORY.glob("*.zip")), ids=lambda path: path.stem)
def expected(request, tmp_path):
    """A release's recorded responses. Its data directory is extracted to `tmp_path`/old/data."""
    return extract_release(request.param, tmp_path / "old")


def drop_new_fields(actual, recorded):
    """Return the JSON value `actual` without the keys that a release after `recorded` added."""
    if isinstance(actual, dict) and isinstance(recorded, dict):
        return {
            key: drop_new_fields(actual[key], recorded[key]) for key in actual if key in recorded
        }
    if isinstance(actual, list) and isinstance(recorded, list) and len(actual) == len(recorded):
        return list(map(drop_new_fields, actual, recorded, strict=True))
    return actual


def get_shap_values(prediction):
    contributions = prediction.explanation.contributions
    return {contribution.biomarker: contribution.shap for contribution in contributions}


def test_current_release_is_recorded():
    assert (RELEASES_DIRECTORY / f"{__version__}.zip").exists()


def test_upgraded_data_directory_keeps_responses_and_resumes_jobs(expected, tmp_path):
    with Deployment(tmp_path / "old", fake_pipeline=True) as service:
        service.start_server()
        client = service.make_client(expected["key"])
        for path, recorded_response in expected["answers"].items():
            assert drop_new_fields(client.get(path).json(), recorded_response) == recorded_response
        for path, areas in expected["mask_areas"].items():
            assert get_mask_areas(client, client.get(path).json()) == areas
        links = service.get_analysis(expected["ids"]["dicom"])["links"]
        for link in (links["overlay"], links["fhir"], links["dicom"]["segmentation"]):
            assert client.get(link).status_code == 200
        for name in ("dicom", "explained"):
            response = client.get(f"/v1/analyses/{expected['ids'][name]}/geometry.json")
            assert any("segment_id" in item["properties"] for item in response.json()["features"])
        [prediction] = service.get_analysis(expected["ids"]["explained"])["result"]["predictions"]
        assert all(item["polygon"] for item in prediction["explanation"]["contributions"])
        assert service.wait_until_finished(expected["ids"]["queued"])["status"] == "succeeded"


def test_restored_cohort_keeps_labels(expected, tmp_path, store):
    restore_backup(tmp_path / "old/data", store)
    with store.transaction() as session:
        [cohort] = session.scalars(select_cohorts())
        labels = read_labels(session, cohort.id)
    assert labels["file"].cells[:2] == ["scans/0.png", "scans/1.png"]
    assert labels["diagnosis"].cells == ["control", "MS"] * 7


def test_restored_results_export_every_stored_value(expected, tmp_path, store):
    restore_backup(tmp_path / "old/data", store)
    rows = {row["id"]: row for row in csv.DictReader(iter_analyses_csv(store, select_analyses()))}
    analysis_id = expected["ids"]["explained"]
    stored_values = load_analysis(store, analysis_id).result.biomarkers
    assert {name: rows[analysis_id][name] for name in stored_values} == {
        name: "" if value is None else str(value) for name, value in stored_values.items()
    }
    with store.transaction() as session:
        [cohort] = session.scalars(select_cohorts())
    columns = [row["column"] for row in csv.DictReader(iter_dictionary_csv(store, cohort.id))]
    assert columns == csv.DictReader(iter_cohort_csv(store, cohort.id)).fieldnames
    assert stored_values.keys() <= set(columns)


def test_restored_classifier_reproduces_recorded_prediction(expected, tmp_path, store):
    restore_backup(tmp_path / "old/data", store)
    with store.transaction() as session:
        active_classifiers = load_active_classifiers(session)
    [classifier] = [entry for entry in active_classifiers if entry.name == CLASSIFIER_NAME]
    result = load_analysis(store, expected["ids"]["explained"]).result
    [recorded_prediction] = result.predictions
    actual_prediction = classifier.predict(result)
    assert classifier.version == result.provenance.classifiers[CLASSIFIER_NAME]
    assert actual_prediction.probabilities == pytest.approx(recorded_prediction.probabilities)
    assert get_shap_values(actual_prediction) == pytest.approx(get_shap_values(recorded_prediction))
