"""Patients over HTTP: filters, issuers, cohort sheets, the timeline and deletion."""

import csv

import pytest

from retinome.db.models.base import generate_id
from retinome.exports.png import encode_png
from testkit import dicom
from testkit.cohort_client import CohortClient, expect_status
from testkit.image_files import RGB_PIXELS
from testkit.scripted_jobs import ScriptedJob

PNG = encode_png(RGB_PIXELS)


@pytest.fixture
def patient_id():
    return f"Zoë/{generate_id()}"


def list_ids(service, **filters):
    page = expect_status(service.client.get("/v1/analyses", params=filters))
    return [item["id"] for item in reversed(page["items"])]


def make_dicom(**tags):
    return dicom.to_bytes(dicom.make_photograph(RGB_PIXELS, **tags))


def test_list_analyses_filters_by_patient_eye_date_and_text(service, patient_id):
    first, second, undated = (
        service.analyze_image(PNG, patient_id=patient_id, **fields)["id"]
        for fields in (
            {"acquired_at": "2025-03-04", "eye": "OD"},
            {"acquired_at": "2026-01-01T00:30:00+02:00", "eye": "OS"},
            {},
        )
    )
    for filters, expected_ids in [
        ({}, [first, second, undated]),
        ({"eye": "right"}, [first]),
        ({"gradable": False}, []),
        ({"acquired_after": "2025-03-04"}, [first, second]),
        ({"acquired_before": "2025-03-04"}, []),
        ({"acquired_after": "2025-12-31T23:00:00 01:00"}, [second]),
        ({"acquired_after": "2026-01-01"}, []),
        ({"q": "EYE.png"}, [first, second, undated]),
        ({"q": "e_e%"}, []),
    ]:
        assert list_ids(service, patient_id=patient_id, **filters) == expected_ids, filters
    assert list_ids(service, q=patient_id[-20:].upper()) == [first, second, undated]
    export = service.client.get("/v1/analyses.csv", params={"patient_id": patient_id, "eye": "L"})
    [row] = csv.DictReader(export.text.splitlines())
    assert (row["patient_id"], row["acquired_at"]) == (patient_id, "2026-01-01T00:30:00+02:00")


@pytest.mark.parametrize("query", ["patient_id=%20", "acquired_after=4.3.2025", "eye=both"])
def test_list_analyses_rejects_invalid_filter(service, query):
    assert service.client.get(f"/v1/analyses?{query}").status_code == 422


def test_patient_routes_keep_issuers_apart(service, patient_id):
    analyses = {
        issuer: service.analyze_image(make_dicom(PatientID=patient_id, IssuerOfPatientID=issuer))
        for issuer in ("NORTH", "SOUTH", None)
    }
    assert analyses["NORTH"]["acquired_at"] == "2024-05-17T09:30:00"
    for method, path in [("GET", "analyses"), ("GET", "timeline"), ("DELETE", "patients")]:
        response = service.client.request(method, f"/v1/{path}", params={"patient_id": patient_id})
        assert expect_status(response, 409)["detail"].endswith("(none), NORTH, SOUTH.")
    for issuer in ("NORTH", None):
        patient = {"patient_id": patient_id, "patient_id_issuer": issuer or "(none)"}
        assert list_ids(service, **patient) == [analyses[issuer]["id"]]
        expect_status(service.client.delete("/v1/patients", params=patient))
    assert list_ids(service, patient_id=patient_id) == [analyses["SOUTH"]["id"]]


def test_documents_show_requested_patient_without_header_name(service, patient_id):
    image = make_dicom(IssuerOfPatientID="NORTH")
    analysis = service.analyze_image(image, patient_id=patient_id, acquired_at="2025-03-04T10:00")
    assert analysis["patient_id_issuer"] is None
    html = service.client.get(analysis["links"]["report"]).text
    assert patient_id in html
    assert "2025-03-04" in html
    assert "Müller" not in html
    report = service.client.get(analysis["links"]["fhir"]).json()["entry"][0]["resource"]
    assert report["subject"]["identifier"]["value"] == patient_id
    assert report["effectiveDateTime"] == "2025-03-04"


def test_cohort_sheet_sets_visit_and_revises_scale_once(service, patient_id):
    cohort = CohortClient(service)
    files = {"a.png": PNG, "b.png": PNG}
    first, second = (item["id"] for item in cohort.add_files(files))
    cohort.wait_until_finished()
    rows = [
        ["file", "patient_id", "acquired_at", "fov_degrees"],
        ["a.png", patient_id, "2025-03-04", ""],
        ["b.png", patient_id, "2026-03-04", "45"],
    ]
    for _ in range(2):
        expect_status(cohort.put_labels(rows))
    cohort.wait_until_finished()
    revision = service.get_analysis(service.get_analysis(second)["superseded_by"])
    assert list_ids(service, patient_id=patient_id) == [first, revision["id"]]
    assert (revision["acquired_at"], revision["superseded_by"]) == ("2026-03-04", None)
    [successor] = cohort.add_files({"a.png": PNG}, eye="L")
    assert (successor["patient_id"], successor["supersedes"]) == (patient_id, first)
    rows[1][2] = "4/3/25"
    assert "cell C2" in expect_status(cohort.put_labels(rows), 422)["detail"]


def test_timeline_has_latest_revisions(service, patient_id):
    later, earlier = (
        service.analyze_image(PNG, patient_id=patient_id, eye=eye, acquired_at=day)["id"]
        for eye, day in (("L", "2026-03-04"), ("R", "2025-03-04"))
    )
    response = service.client.post(f"/v1/analyses/{earlier}/revisions", data={"eye": "L"})
    revision = service.wait_until_finished(response.json()["id"])
    patient = {"patient_id": patient_id}
    [series] = expect_status(service.client.get("/v1/timeline", params=patient))["series"]
    assert [visit["analysis_id"] for visit in series["visits"]] == [revision["id"], later]
    assert service.client.get("/v1/timeline.pdf", params=patient).content.startswith(b"%PDF")
    expect_status(service.client.get("/v1/timeline.pdf", params=patient | {"biomarkers": "x"}), 422)
    expect_status(service.client.get("/v1/timeline?patient_id=unknown"), 404)


def test_delete_patient_leaves_no_trace(pacs_deployment, webhook_receiver):
    service, patient_id = pacs_deployment, f"P{generate_id()}"
    patient = {"patient_id": patient_id}
    original = service.analyze_image(make_dicom(PatientID=patient_id))["id"]
    revision = service.client.post(f"/v1/analyses/{original}/revisions", data={"eye": "R"}).json()
    service.wait_until_finished(revision["id"])
    cohort = CohortClient(service)
    members = cohort.add_files({f"{name}.png": PNG for name in "abc"})
    cohort.wait_until_finished()
    rows = [["a.png", patient_id, "x"], ["b.png", "007", "=1,5"], ["c.png", patient_id, "z"]]
    expect_status(cohort.put_labels([["file", "patient_id", "note"], *rows]))
    service.client.delete(f"/v1/analyses/{members[2]['id']}")
    expect_status(service.client.get("/v1/timeline", params=patient))
    report = expect_status(service.client.delete("/v1/patients", params=patient))
    assert report["deleted"] == {"analyses": 3, "label_rows": 2}
    expect_status(service.client.delete("/v1/patients", params=patient), 404)
    [row] = csv.DictReader(service.client.get(f"{cohort.path}/biomarkers.csv").text.splitlines())
    assert (row["file"], row["patient_id"], row["note"]) == ("b.png", "007", "'=1,5")
    assert {original, revision["id"]}.isdisjoint(service.list_storage_prefixes())
    paths = [path for path in service.directory.rglob("*") if path.is_file()]
    assert [path for path in paths if patient_id.encode() in path.read_bytes()] == []
    assert patient_id not in service.client.get("/metrics").text
    assert patient_id not in str(vars(webhook_receiver))


def test_delete_patient_keeps_revision_of_other_patient(service, patient_id):
    original = service.analyze_image(PNG, patient_id=patient_id)["id"]
    fields = {"patient_id": f"{patient_id}-2"}
    revision = service.client.post(f"/v1/analyses/{original}/revisions", data=fields).json()
    service.wait_until_finished(revision["id"])
    report = expect_status(service.client.delete("/v1/patients", params={"patient_id": patient_id}))
    assert report["deleted"]["analyses"] == 1
    assert revision["id"] in [item["id"] for item in report["retained"]]
    assert list_ids(service, **fields) == [revision["id"]]


def test_cohort_sheet_restarts_running_analysis(service):
    job = ScriptedJob(service, "wait").wait_until_started()
    cohort = CohortClient(service)
    expect_status(cohort.post_members(job.id))
    expect_status(cohort.put_labels([["file", "eye", "fov_mm"], ["eye.png", "OD", "12"]]))
    job.release_job()
    analysis = service.wait_until_finished(job.id)
    assert (analysis["result"]["image"]["eye"], analysis["superseded_by"]) == ("R", None)
