"""Associations and reference ranges over HTTP, on the shared service with the fake pipeline."""

import csv
import io
import json
from itertools import batched

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from retinome.db.models.analyses import ResultJsonRow
from retinome.exports.png import encode_png
from testkit.clinical_tables import (
    DENSITY,
    encode_columns,
    make_clinical_columns,
    make_control_columns,
)
from testkit.cohort_client import CohortClient, expect_status

WAIT = {"Prefer": "wait=60"}
FIELDS = {"outcome": "sbp", "subject": "patient", "adjust": ["age", "sex"]}


def submit_table(client, path, columns, fields):
    return client.post(path, files={"table": ("table.csv", encode_columns(columns))}, data=fields)


def wait_for_result(client, job):
    while not job["finished_at"]:
        job = expect_status(client.get(job["links"]["self"], headers=WAIT))
    assert job["status"] == "succeeded", job["error"]
    return job


def make_image(seed):
    return encode_png(np.random.default_rng(seed).integers(0, 255, (256, 256, 3), np.uint8))


def test_association_job_serves_files_and_is_canceled_listed_and_deleted(service):
    client, columns = service.client, make_clinical_columns()
    job, second_job = (
        expect_status(submit_table(client, "/v1/associations", columns, FIELDS), 202)
        for _ in range(2)
    )
    canceled = expect_status(client.post(f"{second_job['links']['self']}/cancel"))
    assert (canceled["status"], canceled["links"]["files"]) == ("canceled", {})
    expect_status(client.get(f"{second_job['links']['self']}/report.html"), 409)
    job = wait_for_result(client, job)
    path, links = job["links"]["self"], job["links"]["files"]
    assert job["design"]["adjust"] == ["age", "sex"]
    assert job["result"]["associations"][0]["q_value"] < 0.05
    assert client.get(f"{path}/associations.json").json() == job["result"]
    table = httpx.get(f"{service.url}{links['associations.csv']}")
    assert table.text.startswith("biomarker,beta_per_sd,ci_low,ci_high,p_value,q_value,row_count")
    assert client.get(links["forest.svg"]).headers["content-type"] == "image/svg+xml"
    assert (
        "default-src 'none'" in client.get(links["report.html"]).headers["content-security-policy"]
    )
    assert httpx.get(f"{service.url}{path}/associations.csv").status_code == 401
    expect_status(client.get(f"{path}/table"), 404)
    expect_status(client.get(f"/v1/reference-fits/{job['id']}"), 404)
    items = expect_status(client.get("/v1/associations"))["items"]
    assert [item["id"] for item in items[:2]] == [second_job["id"], job["id"]]
    assert client.delete(path).status_code == 204
    expect_status(client.get(path), 404)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outcome": "dbp"}, "no column 'dbp'"),
        ({"per": "0"}, "per"),
        ({"cohort": "1"}, "either the id"),
        ({"adjust": "a\0"}, "null character"),
    ],
)
def test_association_job_rejects_invalid_request(service, fields, message):
    response = submit_table(
        service.client, "/v1/associations", make_clinical_columns(), FIELDS | fields
    )
    assert message in expect_status(response, 422)["detail"]


def test_association_job_reads_cohort_and_is_deleted_with_it(service):
    client, cohort = service.client, CohortClient(service)
    cohort.add_files({f"{number}.png": make_image(number) for number in range(6)})
    cohort.wait_until_finished()
    rows = [{"file": n, "patient": f"P{n}", "sbp": 120 + n**2, "sex": 1 + n % 2} for n in range(6)]
    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    files = {"labels": ("labels.parquet", buffer.getvalue())}
    expect_status(client.put(f"{cohort.path}/labels", files=files))
    request = {"cohort": cohort.id, "outcome": "sbp", "subject": "patient", "adjust": ["sex"]}
    response = client.post("/v1/associations", json=request | {"adjust": ["age"]})
    assert "no column 'age'" in expect_status(response, 422)["detail"]
    job = wait_for_result(client, expect_status(client.post("/v1/associations", json=request), 202))
    [density] = [row for row in job["result"]["associations"] if row["biomarker"] == DENSITY]
    assert (density["row_count"], density["reason"]) == (6, "it is constant")
    items = expect_status(client.get("/v1/associations", params={"cohort": cohort.id}))["items"]
    assert [item["id"] for item in items] == [job["id"]]
    assert client.delete(cohort.path).status_code == 204
    expect_status(client.get(job["links"]["self"]), 404)


def test_reference_fit_reads_controls_of_cohort(service):
    client, cohort = service.client, CohortClient(service)
    rows = [
        [number, f"P{number}", 30 + number, "FM"[number % 2], "MS" if number == 40 else "healthy"]
        for number in range(41)
    ]
    analysis_ids = []
    for numbers in batched(range(len(rows)), 8, strict=False):  # The limit of the queue.
        items = cohort.add_files({f"{number}.png": make_image(number) for number in numbers})
        analysis_ids += [item["id"] for item in items]
        cohort.wait_until_finished()
    expect_status(cohort.put_labels([["file", "patient", "age", "gender", "diagnosis"], *rows]))
    # The fake pipeline measures the same values in every image.
    with service.store.transaction() as session:
        for number, analysis_id in enumerate(analysis_ids):
            row = session.get(ResultJsonRow, analysis_id)
            result = json.loads(row.document)
            result["biomarkers"][DENSITY] = 0.1 + 0.01 * np.sin(number)
            row.document = json.dumps(result, separators=(",", ":"))
    request = {"cohort": cohort.id, "subject": "patient", "label": "diagnosis"}
    response = client.post("/v1/reference-fits", json=request)
    fit = wait_for_result(client, expect_status(response, 202))
    assert fit["result"]["subject_count"] == 40
    assert list(fit["result"]["calibration"]) == [DENSITY]
    assert client.delete(cohort.path).status_code == 204
    expect_status(client.get(fit["links"]["self"]), 404)


def test_reference_range_applies_to_later_results_only_while_active(service):
    client, path = service.client, "/v1/reference-ranges/clinic"
    columns = make_control_columns(width_px=256)
    columns["definitions_version"] = ["1"] * len(columns["age"])
    response = submit_table(client, "/v1/reference-fits", columns, {"subject": "patient"})
    fit = wait_for_result(client, expect_status(response, 202))
    assert fit["result"]["subject_count"] == 120

    def analyze(**fields):
        files = {"image": ("eye.png", make_image(0))}
        analysis_id = service.submit_analysis(files, reference="percentiles", **fields)
        return service.wait_until_finished(analysis_id)["result"]["reference_ranges"]

    entry = expect_status(
        client.post("/v1/reference-ranges", json={"fit": fit["id"], "name": "clinic"}), 201
    )
    try:
        [comparison] = analyze(age_years=65, sex="female")
        assert comparison["version"] == entry["version"]
        assert 30 < comparison["percentiles"][DENSITY]["percentile"] < 60
        assert analyze(sex="F")[0]["reason"] == "the patient's age is unknown"
        text = client.get("/v1/analyses.csv", params={"reference": "percentiles"}).text
        unknown, known = csv.DictReader(io.StringIO(text))
        assert unknown["range_reason:clinic"] == "the patient's age is unknown"
        assert (
            float(known[f"range_low:clinic:{DENSITY}"]) == comparison["percentiles"][DENSITY]["low"]
        )
        assert expect_status(client.post(f"{path}/retire"))["status"] == "retired"
        assert analyze(age_years=65, sex="F") == []
        assert client.delete(fit["links"]["self"]).status_code == 204
        assert expect_status(client.post(f"{path}/activate")) == entry | {"fit": None}
        assert client.get(f"{path}/reference_range.json").json()["name"] == "clinic"
        assert expect_status(client.get("/v1/reference-ranges?modality=octa"))["items"] == []
    finally:
        assert client.delete(path).status_code == 204
    expect_status(client.post(f"{path}/retire"), 404)
