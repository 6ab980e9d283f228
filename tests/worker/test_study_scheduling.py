"""Cohorts and studies do not delay an interactive analysis, in embedded or cluster mode."""

import pytest

from testkit.cohort_client import CohortClient, expect_status, make_zip
from testkit.cohort_factory import encode_csv, make_dataset, make_rows
from testkit.deployment import Deployment
from testkit.processes import wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image


@pytest.fixture(scope="module", params=["embedded", "cluster"])
def service(request, tmp_path_factory):
    """A service that analyzes one image at a time."""
    settings = {"lease_s": 10}
    if request.param == "cluster":
        settings["database_url"] = request.getfixturevalue("postgres").create_database()
        settings["broker_url"] = request.getfixturevalue("redis").url
    directory = tmp_path_factory.mktemp("scheduling")
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        if request.param == "cluster":
            assert deployment.run_command("migrate").returncode == 0
            deployment.start_worker("--concurrency", "1", "--lane", "images", "--lane", "studies")
        deployment.start_server("--concurrency", "1")
        yield deployment


def test_interactive_analysis_runs_before_earlier_cohort(service):
    blocking_job = ScriptedJob(service, "wait").wait_until_started()
    cohort = CohortClient(service)
    files = {f"{seed}.png": make_noise_image(seed=seed) for seed in range(6)}
    members = cohort.add_files({"all.zip": make_zip(files)})
    interactive_id = service.submit_analysis(make_noise_image())
    assert cohort.get_counts()["queued"] == 6
    blocking_job.release_job()
    assert cohort.wait_until_finished()["succeeded"] == 6
    first_member_start = min(service.get_analysis(member["id"])["started_at"] for member in members)
    assert service.wait_until_finished(interactive_id)["finished_at"] < first_member_start


def test_running_study_does_not_block_analysis_and_stops_when_canceled(service):
    def get_nonzero_progress():
        study = expect_status(service.client.get(study_path))
        assert study["finished_at"] is None, study
        progress = study["progress"]
        return progress if progress and progress["done"] else None

    table_csv = encode_csv(make_rows(make_dataset(subject_count=200, feature_count=30)))
    files = {"table": ("table.csv", table_csv)}
    fields = {"label": "diagnosis", "subject": "patient", "recipe": "slo-ms"}
    response = service.client.post("/v1/studies", files=files, data=fields)
    study_id = expect_status(response, 202)["id"]
    study_path = response.headers["location"]
    assert wait_until(get_nonzero_progress)["seconds_left"] > 0
    assert service.analyze_image(make_noise_image())["status"] == "succeeded"
    assert get_nonzero_progress()["done"] < 1
    expect_status(service.client.get(f"{study_path}/report.html"), 409)
    expect_status(service.client.post("/v1/classifiers", json={"study": study_id}), 409)
    assert expect_status(service.client.post(f"{study_path}/cancel"))["status"] == "canceled"
    service.wait_for_log_event("job_discarded", job_id=study_id)
    assert service.client.delete(study_path).status_code == 204
    expect_status(service.client.get(study_path), 404)
    assert study_id not in service.list_storage_prefixes()
