"""Reading, listing, exporting, canceling and deleting analyses."""

import csv
import io

from retinome.biomarkers.catalog import CATALOG, list_biomarker_names
from retinome.db.models import Base
from retinome.tabular.csv_writer import escape_formula
from testkit.scripted_jobs import ScriptedJob, make_noise_image


def find_referencing_tables(service, analysis_id):
    """Return the names of the tables that have a row containing `analysis_id`."""
    return {
        table_name
        for table_name in Base.metadata.tables
        if any(analysis_id in row for row in service.execute_sql(f"SELECT * FROM {table_name}"))
    }


def test_list_analyses_filters_and_paginates_newest_first(service):
    ids = [
        service.analyze_image(make_noise_image(), reference="paged", modality=modality)["id"]
        for modality in ("slo", "octa", "slo", "slo", "slo")
    ]
    failed_id = ScriptedJob(service, "reject", reference="paged").id
    service.wait_until_finished(failed_id)

    def iter_pages(**filters):
        params = {"reference": "paged", "limit": 2, **filters}
        while True:
            page = service.client.get("/v1/analyses", params=params).json()
            yield [item["id"] for item in page["items"]]
            if not page["next_cursor"]:
                return
            params["cursor"] = page["next_cursor"]

    assert list(iter_pages(modality="slo")) == [[ids[4], ids[3]], [ids[2], ids[0]]]
    assert list(iter_pages(status="failed")) == [[failed_id]]
    assert list(iter_pages(reference="page")) == [[]]


def test_export_analyses_writes_row_per_analysis_and_escapes_formulas(service):
    analysis = service.analyze_image(make_noise_image(), reference="=1+1")
    service.wait_until_finished(ScriptedJob(service, "reject", reference="=1+1").id)
    csv_text = service.client.get("/v1/analyses.csv", params={"reference": "=1+1"}).text
    failed_row, succeeded_row = csv.DictReader(io.StringIO(csv_text))
    assert (succeeded_row["id"], succeeded_row["reference"]) == (analysis["id"], "'=1+1")
    assert (succeeded_row["file"], succeeded_row["vessels.whole.density"]) == ("eye.png", "0.1")
    assert (failed_row["status"], failed_row["error"]) == ("failed", "The image shows no retina.")
    cells = ["-2.25", "+1,5", "-1e-3", "-2+3", "@A1"]
    assert list(map(escape_formula, cells)) == ["-2.25", "+1,5", "-1e-3", "'-2+3", "'@A1"]


def test_analysis_rejected_by_pipeline_fails_without_retry(service):
    analysis = service.wait_until_finished(ScriptedJob(service, "reject").id)
    assert (analysis["status"], analysis["attempts"], analysis["result"]) == ("failed", 1, None)
    assert analysis["error"]["code"] == "unsupported_image"
    assert service.client.get(f"/v1/analyses/{analysis['id']}/overlay.png").status_code == 409


def test_read_mask_returns_404_for_missing_structure(service):
    path = service.analyze_image(make_noise_image())["links"]["self"]
    assert service.client.get(f"{path}/masks/vessels.png").status_code == 200
    assert service.client.get(f"{path}/masks/faz.png").status_code == 404


def test_cancel_analysis_applies_to_queued_and_running_jobs(service):
    running_job = ScriptedJob(service, "wait").wait_until_started()
    queued_job = ScriptedJob(service, "wait")
    for job in (queued_job, running_job, running_job):
        assert service.client.post(f"/v1/analyses/{job.id}/cancel").json()["status"] == "canceled"
    running_job.release_job()
    finished_analysis = service.analyze_image(make_noise_image())
    assert queued_job.get_attempt_pids() == []
    assert service.get_analysis(running_job.id)["status"] == "canceled"
    assert "results" not in find_referencing_tables(service, running_job.id)
    assert service.client.post(f"{finished_analysis['links']['self']}/cancel").status_code == 409


def test_delete_analysis_removes_rows_and_files(service):
    analysis = service.analyze_image(make_noise_image())
    result_tables = {"masks", "biomarkers", "contributions"}
    assert result_tables < find_referencing_tables(service, analysis["id"])
    assert service.client.delete(analysis["links"]["self"]).status_code == 204
    assert find_referencing_tables(service, analysis["id"]) == {"audit_events"}
    assert analysis["id"] not in service.list_storage_prefixes()
    assert service.client.delete(analysis["links"]["self"]).status_code == 404


def test_delete_analysis_while_running_removes_rows_and_files(service):
    running_job = ScriptedJob(service, "wait").wait_until_started()
    assert service.client.delete(f"/v1/analyses/{running_job.id}").status_code == 204
    running_job.release_job()
    service.analyze_image(make_noise_image())
    assert find_referencing_tables(service, running_job.id) == {"audit_events"}
    assert running_job.id not in service.list_storage_prefixes()


def test_list_biomarkers_filters_by_modality(service):
    assert len(service.client.get("/v1/biomarkers").json()["items"]) == len(CATALOG)
    items = service.client.get("/v1/biomarkers?modality=octa").json()["items"]
    assert [item["name"] for item in items] == list(list_biomarker_names("octa"))


def test_analysis_uses_all_cores_only_when_queue_is_empty(service):
    blocking_job = ScriptedJob(service, "wait").wait_until_started()
    queued_ids = [service.submit_analysis(make_noise_image()) for _ in range(2)]
    blocking_job.release_job()
    for analysis_id in queued_ids:
        service.wait_until_finished(analysis_id)
    service.analyze_image(make_noise_image())
    assert (service.directory / "cores").read_text().split()[-3:] == ["one", "all", "all"]
