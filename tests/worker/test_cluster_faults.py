"""Fault tolerance in cluster mode, where processes share PostgreSQL, Redis and S3, but no disk."""

import os
import signal

import psutil
import pytest

from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.audit import Actor
from retinome.db.models.jobs import PRIORITY_BULK, PRIORITY_INTERACTIVE, Job
from retinome.request_metadata import ImageMetadataOverrides
from retinome_worker.cluster.dispatcher import CeleryDispatcher, get_queue_name
from testkit.deployment import Deployment
from testkit.processes import wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image

S3_PREFIX = "cluster"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis, s3):
    settings = {
        "database_url": postgres.create_database(),
        "broker_url": redis.url,
        "lease_s": 4,
        **s3.get_settings(S3_PREFIX),
    }
    directory = tmp_path_factory.mktemp("cluster-faults")
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        assert "retinome migrate" in deployment.run_command("worker").stderr
        assert deployment.run_command("migrate").returncode == 0
        deployment.worker = deployment.start_worker("--concurrency", "1", "--lane", "images")
        deployment.start_server()
        yield deployment


@pytest.fixture(autouse=True)
def consistency_check(cluster, s3):
    """After each test, every remaining job succeeds, with one result and one object in S3."""
    yield
    job_ids = [job_id for (job_id,) in cluster.execute_sql("SELECT id FROM jobs ORDER BY id")]
    assert {cluster.wait_until_finished(job_id)["status"] for job_id in job_ids} <= {"succeeded"}
    result_rows = cluster.execute_sql("SELECT analysis_id FROM results ORDER BY 1")
    assert [analysis_id for (analysis_id,) in result_rows] == job_ids
    assert s3.list_object_keys(S3_PREFIX) == [f"{job_id}/image" for job_id in job_ids]
    assert not (cluster.directory / "data").exists()


def wait_for_attempt_count(cluster, job):
    return cluster.wait_until_finished(job.id)["attempts"]


def test_uploads_are_stored_in_s3_and_deleted_from_it(cluster):
    retained_analysis = cluster.analyze_image(make_noise_image())
    deleted_analysis = cluster.analyze_image(make_noise_image())
    assert cluster.client.get(retained_analysis["links"]["overlay"]).status_code == 200
    assert cluster.client.delete(deleted_analysis["links"]["self"]).status_code == 204
    assert cluster.client.get("/readyz").status_code == 200


def test_cancel_of_running_job_discards_result(cluster):
    job = ScriptedJob(cluster, "wait").wait_until_started()
    path = f"/v1/analyses/{job.id}"
    assert cluster.client.post(f"{path}/cancel").json()["status"] == "canceled"
    job.release_job()
    cluster.wait_for_log_event("job_discarded", job_id=job.id)
    assert cluster.execute_sql("SELECT 1 FROM results WHERE analysis_id = :id", id=job.id) == []
    assert cluster.client.delete(path).status_code == 204


def test_duplicate_message_is_ignored(cluster, redis):
    job = ScriptedJob(cluster, "wait").wait_until_started()
    dispatcher = CeleryDispatcher(cluster.store, redis.url)
    for _ in range(2):
        dispatcher.send(Job(id=job.id, lane="images", priority=PRIORITY_INTERACTIVE))
    job.release_job()
    cluster.analyze_image(make_noise_image())
    assert len(job.get_attempt_pids()) == wait_for_attempt_count(cluster, job) == 1


def test_bulk_backlog_is_not_resent_and_runs_after_interactive_job(cluster, redis):
    blocking_job = ScriptedJob(cluster, "wait").wait_until_started()
    dispatcher = CeleryDispatcher(cluster.store, redis.url)
    bulk_submissions = [
        Submission({"image": make_noise_image()}, ImageMetadataOverrides(), priority=PRIORITY_BULK)
        for _ in range(4)
    ]
    for submission in bulk_submissions:
        dispatcher.send(submit_analysis(cluster.store, submission, Actor("cohort")).job)
    cluster.execute_sql(
        f"UPDATE jobs SET sent_at = sent_at - interval '1 hour' WHERE priority = {PRIORITY_BULK}"
    )
    dispatcher.send_missing()
    message_count = redis.make_client().llen(get_queue_name("images", PRIORITY_BULK))
    assert message_count == len(bulk_submissions)
    interactive_id = cluster.submit_analysis(make_noise_image())
    blocking_job.release_job()
    first_bulk_start = min(
        cluster.wait_until_finished(submission.id)["started_at"] for submission in bulk_submissions
    )
    assert cluster.wait_until_finished(interactive_id)["started_at"] < first_bulk_start


@pytest.mark.parametrize("ancestor_depth", [0, 1], ids=["pool-process", "celery-process"])
def test_job_is_retried_after_worker_process_is_killed(cluster, ancestor_depth):
    job = ScriptedJob(cluster, "wait", "succeed").wait_until_started()
    pool_process = psutil.Process(job.get_attempt_pids()[0])
    os.kill([pool_process, *pool_process.parents()][ancestor_depth].pid, signal.SIGKILL)
    assert wait_for_attempt_count(cluster, job) == 2


def test_hanging_and_crashing_jobs_fail_without_affecting_next_job(cluster):
    blocking_job = ScriptedJob(cluster, "wait").wait_until_started()
    hanging_job = ScriptedJob(cluster, "wait")
    crashing_job = ScriptedJob(cluster, "crash")
    cluster.execute_sql("UPDATE jobs SET time_limit_s = 1 WHERE id = :id", id=hanging_job.id)
    cluster.execute_sql("UPDATE jobs SET max_attempts = 2 WHERE id = :id", id=crashing_job.id)
    blocking_job.release_job()
    for job, expected_code, expected_attempt_count in (
        (hanging_job, "timed_out", 1),
        (crashing_job, "worker_lost", 2),
    ):
        assert cluster.wait_until_finished(job.id)["error"]["code"] == expected_code
        assert len(job.get_attempt_pids()) == expected_attempt_count
        assert cluster.client.delete(f"/v1/analyses/{job.id}").status_code == 204
    assert cluster.analyze_image(make_noise_image())["attempts"] == 1


def test_restarted_worker_recovers_jobs_while_api_is_down(cluster):
    running_job = ScriptedJob(cluster, "wait", "succeed").wait_until_started()
    queued_job = ScriptedJob(cluster, "succeed")
    cluster.api.kill()
    cluster.worker.kill()
    cluster.worker.start()
    wait_until(lambda: len(running_job.get_attempt_pids()) == 2)
    cluster.api.start()
    assert wait_for_attempt_count(cluster, running_job) == 2
    assert wait_for_attempt_count(cluster, queued_job) == 1


def test_queued_job_runs_after_redis_is_flushed(cluster, redis):
    running_job = ScriptedJob(cluster, "wait").wait_until_started()
    queued_job = ScriptedJob(cluster, "succeed")
    redis.make_client().flushall()
    running_job.release_job()
    assert wait_for_attempt_count(cluster, queued_job) == 1


def test_job_is_accepted_while_redis_is_down_and_runs_after_restart(cluster, redis):
    running_job = ScriptedJob(cluster, "wait").wait_until_started()
    queued_job = ScriptedJob(cluster, "succeed")
    redis.kill()
    assert cluster.client.get("/readyz").status_code == 503
    undispatched_job = ScriptedJob(cluster, "succeed")
    redis.start()
    running_job.release_job()
    assert wait_for_attempt_count(cluster, queued_job) == 1
    assert wait_for_attempt_count(cluster, undispatched_job) == 1


def test_jobs_finish_after_postgres_restart(cluster, postgres):
    running_job = ScriptedJob(cluster, "wait").wait_until_started()
    ScriptedJob(cluster, "succeed")  # `consistency_check` asserts that this one succeeds.
    postgres.stop(signal.SIGQUIT)
    try:
        response = cluster.post_analysis(make_noise_image())
        assert (response.status_code, response.json()["code"]) == (503, "unavailable")
        assert cluster.client.get("/healthz").status_code == 200
        running_job.release_job()
        cluster.wait_for_log_event("job_not_recorded", job_id=running_job.id)
    finally:
        postgres.start()
    assert wait_for_attempt_count(cluster, running_job) == 2


def test_sigterm_lets_running_job_finish(cluster):
    running_job = ScriptedJob(cluster, "wait").wait_until_started()
    cluster.worker.popen.terminate()
    cluster.wait_for_log_event("worker_stopping")
    running_job.release_job()
    assert cluster.worker.popen.wait(120) == 0
    assert wait_for_attempt_count(cluster, running_job) == 1
