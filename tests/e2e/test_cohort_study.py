"""IR-SLO scans through the real pipeline: cohort, study, classifier activation and prediction."""

import io
import zipfile

import numpy as np
import pytest

from retinome.classifiers.classifier import Classifier
from retinome.studies.plan import plan_study
from retinome.tabular.reader import read_table
from testkit.cohort_client import (
    CohortClient,
    expect_status,
    make_slo_cohort,
    make_slo_scan,
    make_zip,
)
from testkit.cohort_factory import FAST_RECIPE, STUDY_COLUMNS, encode_csv, read_csv_records
from testkit.deployment import Deployment
from testkit.processes import wait_until


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("slo")) as deployment:
        deployment.start_server()
        yield deployment


def create_labeled_cohort(service, subject_ids):
    files, labels = make_slo_cohort(subject_ids)
    cohort = CohortClient(service)
    cohort.add_files({"scans.zip": make_zip(files), "notes.txt": b"Not an image."}, modality="slo")
    expect_status(cohort.put_labels(labels))
    counts = cohort.wait_until_finished()
    assert (counts["succeeded"], counts["ungradable"]) == (len(subject_ids), 0), service.read_logs()
    return cohort


@pytest.fixture(scope="module")
def cohort(service):
    return create_labeled_cohort(service, range(14))


@pytest.fixture(scope="module")
def study(service, cohort):
    external_cohort = create_labeled_cohort(service, range(14, 18))
    cohort_ids = {"cohort": cohort.id, "external_cohort": external_cohort.id}
    response = service.client.post("/v1/studies", json=STUDY_COLUMNS.model_dump() | cohort_ids)
    path = expect_status(response, 202)["links"]["self"]
    headers = {"Prefer": "wait=60"}
    wait_until(lambda: service.client.get(path, headers=headers).json()["finished_at"], 900)
    study = expect_status(service.client.get(path))
    assert study["status"] == "succeeded", study["error"]
    return study


def test_study_separates_classes_and_has_report(service, cohort, study):
    result = study["result"]
    assert result["classes"] == ["control", "MS"]
    assert (result["performance"]["subjects"], result["external"]["subjects"]) == (14, 4)
    assert result["performance"]["auroc"] > 0.9
    assert any("notes.txt" in note for note in result["notes"])
    report = service.make_client(None).get(study["links"]["report"])
    assert "data:image/" in report.text
    assert report.headers["content-security-policy"].startswith("default-src 'none'")
    page = expect_status(service.client.get("/v1/studies", params={"cohort": cohort.id}))
    assert [item["id"] for item in page["items"]] == [study["id"]]


def test_cohort_csv_gives_same_features_and_provenance_as_study(service, cohort, study):
    table = read_table(service.client.get(f"{cohort.path}/biomarkers.csv").content, "export.csv")
    exported_cohort = plan_study(table, STUDY_COLUMNS, FAST_RECIPE).cohort
    assert exported_cohort.features == study["result"]["features"]
    assert exported_cohort.provenance.weights == study["result"]["classifier"]["weights"]


def test_activated_classifier_predicts_until_retired(service, study):
    def analyze_scan(*, is_case):
        return service.analyze_image(make_slo_scan(99, is_case=is_case), modality="slo")["result"]

    assert any("No classifier is active" in note for note in analyze_scan(is_case=True)["notes"])
    response = service.client.post("/v1/classifiers", json={"study": study["id"], "name": "our-ms"})
    classifier = expect_status(response, 201)
    classifier_path = response.headers["location"]
    page = expect_status(service.client.get("/v1/classifiers?modality=slo"))
    assert page["items"] == [classifier]
    classifier_file = service.client.get(f"{classifier_path}/classifier.json").content
    assert Classifier.from_bytes(classifier_file).version == classifier["version"]
    assert service.client.delete(f"/v1/cohorts/{study['cohort']}").status_code == 204
    expect_status(service.client.get(study["links"]["self"]), 404)

    for is_case in (True, False):
        result = analyze_scan(is_case=is_case)
        assert result["abstentions"] == []
        [prediction] = result["predictions"]
        assert (prediction["probabilities"]["MS"] > 0.5) == is_case
        assert prediction["validation"] == classifier["validation"]
        assert result["provenance"]["classifiers"] == {"our-ms": classifier["version"]}
        explanation = prediction["explanation"]
        shap_sum = sum(contribution["shap"] for contribution in explanation["contributions"])
        total = explanation["base_value"] + shap_sum
        assert total == pytest.approx(explanation["output"], abs=1e-4)

    expect_status(service.client.post(f"{classifier_path}/retire"))
    assert analyze_scan(is_case=True)["predictions"] == []


def test_regression_study_has_files_and_its_activated_model_estimates(service):
    client, scan, name = service.client, make_slo_scan(99, is_case=False), "vessels.whole.density"
    links = service.analyze_image(scan, modality="slo")["links"]
    [measured] = read_csv_records(client.get(links["csv"]).content)
    provenance = {
        key: measured[key] for key in ("modality", "weights_version", "definitions_version")
    }
    rows = [
        [
            index,
            130 + 100 * (factor - 1) + (-1) ** index,
            index % 7,
            factor * float(measured[name]),
            *provenance.values(),
        ]
        for index, factor in enumerate(np.linspace(0.7, 1.1, 24))
    ]
    table = encode_csv([["patient", "sbp", "age", name, *provenance], *rows])
    fields = {"label": "sbp", "subject": "patient", "adjust": "age", "recipe": "fundus-npdr"}
    queued = expect_status(
        client.post("/v1/studies", data=fields, files={"table": ("t.csv", table)}), 202
    )
    path = queued["links"]["self"]
    assert queued["links"]["files"] is None
    wait_until(lambda: client.get(path, headers={"Prefer": "wait=60"}).json()["finished_at"], 900)
    study = expect_status(client.get(path))
    assert study["status"] == "succeeded", study["error"]
    assert study["result"]["covariates"]["gains"]["r2"]["interval"][0] > 0

    items = expect_status(client.get(study["links"]["files"]))["items"]
    archive = zipfile.ZipFile(io.BytesIO(client.get(study["links"]["files_zip"]).content))
    assert {"predictions.csv", "figures/estimates.svg"} < set(study["result"]["files"])
    assert archive.namelist()[3:] == study["result"]["files"]
    for item in items:
        response = client.get(item["url"])
        assert response.content == archive.read(item["name"])
        assert response.headers["content-type"].startswith(item["media_type"])
    expect_status(client.get(f"{path}/files/figures/roc.svg"), 404)
    expect_status(service.make_client(None).get(items[0]["url"]), 401)

    entry = expect_status(
        client.post("/v1/classifiers", json={"study": study["id"], "name": "bp"}), 201
    )
    assert (entry["outcome"], entry["classes"], entry["validation"]) == ("sbp", [], [])
    analysis = service.analyze_image(scan, modality="slo")
    [estimate] = analysis["result"]["estimates"]
    assert analysis["result"]["predictions"] == []
    assert estimate["value"] == pytest.approx(130, abs=2)
    [row] = read_csv_records(client.get(analysis["links"]["csv"]).content)
    assert float(row["estimate:bp"]) == pytest.approx(estimate["value"])
    assert "Estimate by bp: sbp 1" in client.get(analysis["links"]["report"]).text
    assert client.delete("/v1/classifiers/bp").status_code == 204
