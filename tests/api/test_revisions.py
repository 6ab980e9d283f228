"""Revisions and cohort membership over HTTP, with the fake pipeline."""

import csv
import io

import numpy as np
import pytest
from pydicom.uid import generate_uid

from retinome.exports.png import encode_png
from testkit import dicom
from testkit.cohort_client import CohortClient, expect_status
from testkit.pacs import list_analyses, post_stow
from testkit.scripted_jobs import ScriptedJob, make_noise_image

IMAGE = make_noise_image()
MASK = encode_png(np.tri(128, dtype=np.bool_))
LABELS = [["file", "diagnosis"], ["a.png", "MS"], ["b.png", "control"]]


def list_current_ids(service, **filters):
    return [item["id"] for item in list_analyses(service, all_revisions=False, **filters)]


def read_csv(service, path):
    return list(csv.DictReader(io.StringIO(service.client.get(path).text)))


def read_cohort_cells(service, cohort, *columns):
    rows = read_csv(service, f"{cohort.path}/biomarkers.csv")
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture
def reference():
    return generate_uid()


@pytest.fixture
def original(service, reference):
    return service.analyze_image(IMAGE, reference=reference, um_per_px="10")


@pytest.fixture
def cohort(service):
    """A finished cohort of two labeled images."""
    client = CohortClient(service)
    client.files = {"a.png": IMAGE, "b.png": make_noise_image(seed=1)}
    client.ids = [item["id"] for item in client.add_files(client.files)]
    client.wait_until_finished()
    expect_status(client.put_labels(LABELS))
    return client


def test_revisions_accumulate_corrections_and_supersede(service, original, reference):
    first = service.revise_analysis(original["id"], files={"mask_vessels": MASK}, eye="OD")
    second = service.revise_analysis(first["id"], patient_id="Zoë 7", fov_mm="3")
    last = service.revise_analysis(second["id"])
    corrections = ["mask_vessels", "eye", "fov_mm", "patient_id"]
    assert (last["eye"], last["patient_id"]) == ("R", "Zoë 7")
    assert last["result"]["corrections"] == corrections
    assert service.client.get(last["links"]["masks"]["vessels"]).content == MASK
    unchanged = service.get_analysis(original["id"])
    assert (unchanged["superseded_by"], first["supersedes"]) == (first["id"], original["id"])
    assert unchanged["result"] == original["result"]
    assert list_current_ids(service, reference=reference) == [last["id"]]
    chain = expect_status(service.client.get(f"{first['links']['self']}/revisions"))["items"]
    assert chain == list_analyses(service, reference=reference)
    assert len(chain) == 4
    (row,) = read_csv(service, f"/v1/analyses.csv?reference={reference}")
    assert row["corrections"] == "; ".join(corrections)
    for link in ("fhir", "report"):
        text = service.client.get(last["links"][link]).text
        assert "Corrected: vessels mask, eye, scale, patient." in text
    assert first["id"] in expect_status(service.post_revision(original["id"]), 409)["detail"]


@pytest.mark.parametrize(
    ("parts", "fragment"),
    [
        ({"fovea_x": "5"}, "fovea_y"),
        ({"fovea_x": "5", "fovea_y": "128"}, "outside the image"),
        ({"fovea_x": "nan", "fovea_y": "5"}, "fovea_x"),
        ({"artery_segments": "1;2"}, "not a segment_id"),
        ({"um_per_px": "0.01"}, "implausible"),
        ({"unset": "scale"}, "Valid names are"),
        ({"unset": "eye"}, "no request or sheet has set"),
        ({"eyes": "L"}, "no part named"),
        ({"files": {"image": IMAGE}}, "no part named 'image'"),
        ({"files": {"mask_faz": MASK}}, "no such mask"),
        ({"files": {"mask_disc": make_noise_image(width=64)}}, "64 x 128"),
    ],
)
def test_revision_rejects_invalid_part(service, original, reference, parts, fragment):
    assert fragment in expect_status(service.post_revision(original["id"], **parts), 422)["detail"]
    assert len(list_analyses(service, reference=reference)) == 1


def test_revision_unsets_patient_and_eye(service, reference):
    patient = {"patient_id": reference, "patient_id_issuer": "NORTH"}
    original = service.analyze_image(IMAGE, eye="L", acquired_at="2026-01-02", **patient)
    revision = service.revise_analysis(original["id"], unset="patient_id, eye")
    reanalysis = service.revise_analysis(revision["id"])
    names = ("patient_id", "patient_id_issuer", "eye", "acquired_at")
    assert [reanalysis[name] for name in names] == [None, None, None, "2026-01-02"]
    assert reanalysis["result"]["corrections"] == ["patient_id", "eye"]
    assert list_current_ids(service, **patient) == []


def test_revision_unsets_patient_to_that_of_header(service, reference):
    pixels = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)
    instance = dicom.make_infrared(pixels, PatientID=reference[-20:], IssuerOfPatientID="NORTH")
    original = service.analyze_image(dicom.to_bytes(instance), patient_id="wrong")
    revision = service.revise_analysis(original["id"], unset="patient_id")
    assert (revision["patient_id"], revision["patient_id_issuer"]) == (reference[-20:], "NORTH")
    response = service.post_revision(revision["id"], unset="patient_id")
    assert "can only be replaced" in expect_status(response, 422)["detail"]


def test_revision_accepts_empty_multipart_form_but_not_json(service, original):
    path = f"{original['links']['self']}/revisions"
    expect_status(service.client.post(path, json={"eye": "L"}), 415)
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Prefer": "wait=60"}
    revision = expect_status(service.client.post(path, content=b"--b--\r\n", headers=headers))
    assert revision["result"]["corrections"] == []


def test_unsuccessful_revision_leaves_predecessor_current(service, reference):
    job = ScriptedJob(service, "succeed", "reject", "wait", reference=reference)
    service.wait_until_finished(job.id)
    failed = service.revise_analysis(job.id, eye="L")
    assert failed["status"] == "failed"
    assert job.id in expect_status(service.post_revision(failed["id"]), 409)["detail"]
    pending_id = expect_status(service.post_revision(job.id, eye="L"), 202)["id"]
    assert pending_id in expect_status(service.post_revision(job.id, eye="R"), 409)["detail"]
    expect_status(service.post_revision(pending_id), 409)
    expect_status(service.client.post(f"/v1/analyses/{pending_id}/cancel"))
    job.release_job()
    assert list_current_ids(service, reference=reference) == [job.id]
    assert service.revise_analysis(job.id, fov_mm="3")["result"]["corrections"] == ["fov_mm"]


def test_failed_analysis_can_be_revised(service, reference):
    job = ScriptedJob(service, "reject", "succeed", reference=reference)
    service.wait_until_finished(job.id)
    revision = service.revise_analysis(job.id, modality="slo")
    assert (revision["status"], revision["modality"]) == ("succeeded", "slo")
    assert list_current_ids(service, reference=reference) == [revision["id"]]


def test_idempotency_key_returns_same_revision(service, original, reference):
    headers = {"Idempotency-Key": reference}
    revision = service.revise_analysis(original["id"], headers=headers, eye="L")
    repeated = service.post_revision(original["id"], headers=headers, eye="L")
    assert expect_status(repeated, 202)["id"] == revision["id"]
    expect_status(service.post_revision(revision["id"], headers=headers, eye="L"), 422)


def test_deletion_undoes_current_revision_and_keeps_upload_of_others(service, original, reference):
    chain = [original]
    for eye in "LRL":
        chain.append(service.revise_analysis(chain[-1]["id"], eye=eye))
    for index in (0, 2, 3):
        assert service.client.delete(chain[index]["links"]["self"]).status_code == 204
    assert list_current_ids(service, reference=reference) == [chain[1]["id"]]
    revision = service.revise_analysis(chain[1]["id"])
    assert service.client.get(revision["links"]["image"]).status_code == 200
    service.client.delete(revision["links"]["self"], params={"all_revisions": True})
    assert list_analyses(service, reference=reference) == []
    assert service.list_storage_prefixes().isdisjoint([revision["id"], chain[1]["id"]])


def test_reanalysis_keeps_corrections_labels_and_order(service, cohort):
    service.revise_analysis(cohort.ids[0], eye="R", reference="renamed")
    for _ in range(2):
        expect_status(service.client.post(f"{cohort.path}/reanalyze"), 202)
    counts = cohort.wait_until_finished()
    assert (counts["total"], counts["succeeded"]) == (2, 2)
    expected = [("a.png", "MS", "R"), ("b.png", "control", "")]
    assert read_cohort_cells(service, cohort, "file", "diagnosis", "eye") == expected
    current_ids = [cell for (cell,) in read_cohort_cells(service, cohort, "analysis_id")]
    assert set(current_ids).isdisjoint(cohort.ids)
    assert [item["id"] for item in cohort.add_files(cohort.files)] == current_ids
    cohort.add_files(cohort.files, fov_mm="3")
    assert cohort.wait_until_finished()["total"] == 2
    assert read_cohort_cells(service, cohort, "file", "diagnosis", "eye") == expected
    service.client.delete(cohort.path)
    assert service.list_storage_prefixes().isdisjoint([*cohort.ids, *current_ids])


def test_excluded_member_keeps_its_label(service, cohort):
    path = f"{cohort.path}/members/{cohort.ids[0]}"
    counts = expect_status(service.client.patch(path, json={"excluded": True}))["counts"]
    assert (counts["total"], counts["excluded"]) == (1, 1)
    expect_status(cohort.put_labels(LABELS))
    assert read_cohort_cells(service, cohort, "diagnosis") == [("control",)]
    items = expect_status(service.client.get(f"{cohort.path}/analyses"))["items"]
    assert [item["excluded"] for item in items] == [False, True]
    expect_status(service.client.patch(path, json={"excluded": False}))
    assert read_cohort_cells(service, cohort, "diagnosis") == [("MS",), ("control",)]
    assert service.client.delete(path).status_code == 204
    expect_status(service.client.delete(path), 404)
    assert service.get_analysis(cohort.ids[0])["status"] == "succeeded"


def test_joined_analyses_have_own_labels_and_outlive_cohorts(service, cohort, original):
    other = CohortClient(service, "other")
    expect_status(other.post_members(cohort.ids[0], "0" * 32), 404)
    for _ in range(2):
        assert (
            expect_status(other.post_members(cohort.ids[0], original["id"]))["counts"]["total"] == 2
        )
    expect_status(other.put_labels([["file", "grade"], ["eye.png", "2"], ["a.png", "1"]]))
    revision = service.revise_analysis(cohort.ids[0], eye="L")
    expect_status(other.post_members(cohort.ids[0]), 409)
    memberships = expect_status(service.client.get(f"{revision['links']['self']}/cohorts"))
    assert [item["id"] for item in memberships["items"]] == [other.id, cohort.id]
    assert read_cohort_cells(service, cohort, "diagnosis") == [("MS",), ("control",)]
    service.client.delete(cohort.path)
    assert read_cohort_cells(service, other, "file", "grade") == [("a.png", "1"), ("eye.png", "2")]
    service.client.delete(other.path)
    analysis_ids = (revision["id"], original["id"], cohort.ids[1])
    statuses = [service.client.get(f"/v1/analyses/{item}").status_code for item in analysis_ids]
    assert statuses == [200, 200, 404]


def test_pacs_instance_keeps_corrections_and_cohort_when_sent_again(pacs_deployment, study_uid):
    service, cohort = pacs_deployment, CohortClient(pacs_deployment)
    pixels = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)
    instance = dicom.make_infrared(pixels, StudyInstanceUID=study_uid)
    post_stow(service, instance)
    (original_id,) = list_current_ids(service, study_uid=study_uid)
    service.wait_until_finished(original_id)
    expect_status(cohort.post_members(original_id))
    expect_status(cohort.put_labels([["file", "grade"], [original_id, "1"]]))
    revision = service.revise_analysis(original_id, files={"mask_vessels": MASK})
    post_stow(service, instance)
    assert list_current_ids(service, study_uid=study_uid) == [revision["id"]]
    instance.PatientName = "Other^Name"
    post_stow(service, instance)
    (current_id,) = list_current_ids(service, study_uid=study_uid)
    assert service.wait_until_finished(current_id)["supersedes"] == revision["id"]
    cells = read_cohort_cells(service, cohort, "analysis_id", "grade", "corrections")
    assert cells == [(current_id, "1", "mask_vessels")]
    service.client.delete(f"/v1/analyses/{current_id}", params={"all_revisions": True})
    assert list_analyses(service, study_uid=study_uid) == []
