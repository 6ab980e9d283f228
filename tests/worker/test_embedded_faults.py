"""Fault tolerance in embedded mode: every accepted job ends with one result or one error."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from retinome.db.models.jobs import PRIORITY_BULK
from testkit.deployment import LONG_LINK_LIFETIME_S, Deployment
from testkit.processes import wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image
from testkit.servers import make_tmpfs_command_prefix


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    directory = tmp_path_factory.mktemp("embedded-faults")
    with Deployment(directory, fake_pipeline=True, lease_s=4, max_attempts=2) as deployment:
        deployment.start_server()
        yield deployment


def wait_for_outcome(deployment, job):
    """Return the finished job's error code (or else its status) and its attempt count."""
    analysis = deployment.wait_until_finished(job.id)
    rows = deployment.execute_sql("SELECT 1 FROM results WHERE analysis_id = :id", id=job.id)
    assert len(rows) == (1 if analysis["status"] == "succeeded" else 0)
    return (analysis["error"] or {}).get("code", analysis["status"]), analysis["attempts"]


def update_job(deployment, job, column, value):
    statement = f"UPDATE jobs SET {column} = :value WHERE id = :id"
    deployment.execute_sql(statement, value=value, id=job.id)


def queue_modified_job(deployment, column, value, *actions):
    """Return a job that blocks the only worker, and a queued job with `column` set to `value`."""
    blocking_job = ScriptedJob(deployment, "wait").wait_until_started()
    queued_job = ScriptedJob(deployment, *actions)
    update_job(deployment, queued_job, column, value)
    return blocking_job, queued_job


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_job_is_retried_after_worker_process_is_killed(embedded):
    job = ScriptedJob(embedded, "wait", "succeed").wait_until_started()
    os.kill(job.get_attempt_pids()[0], signal.SIGKILL)
    assert wait_for_outcome(embedded, job) == ("succeeded", 2)


def test_crashing_job_fails_without_affecting_next_job(embedded):
    crashing_job = ScriptedJob(embedded, "crash")
    next_job = ScriptedJob(embedded, "succeed")
    assert wait_for_outcome(embedded, crashing_job) == ("worker_lost", 2)
    assert wait_for_outcome(embedded, next_job) == ("succeeded", 1)


def test_time_limit_stops_hanging_job(embedded):
    blocking_job, hanging_job = queue_modified_job(embedded, "time_limit_s", 1, "wait")
    blocking_job.release_job()
    assert wait_for_outcome(embedded, hanging_job) == ("timed_out", 1)
    wait_until(lambda: has_exited(hanging_job.get_attempt_pids()[0]))


def test_time_limit_stops_native_code_that_holds_gil(embedded):
    blocking_job, frozen_job = queue_modified_job(embedded, "time_limit_s", 1, "freeze", "succeed")
    blocking_job.release_job()
    frozen_job.wait_until_started()
    # The first attempt has already read its limit. The second must not time out on a slow machine.
    update_job(embedded, frozen_job, "time_limit_s", 300)
    assert wait_for_outcome(embedded, frozen_job) == ("succeeded", 2)
    assert has_exited(frozen_job.get_attempt_pids()[0])


def test_gpu_out_of_memory_is_retried_beyond_max_attempts(embedded):
    job = ScriptedJob(embedded, "exhaust-gpu", "exhaust-gpu", "succeed")
    assert wait_for_outcome(embedded, job) == ("succeeded", 3)


def test_input_error_is_not_retried(embedded):
    job = ScriptedJob(embedded, "reject", "succeed")
    assert wait_for_outcome(embedded, job) == ("unsupported_image", 1)


def test_unexpected_exception_is_retried_then_reported_without_its_message(embedded):
    job = ScriptedJob(embedded, "raise")
    assert wait_for_outcome(embedded, job) == ("error", 2)
    assert "Mustermann" not in embedded.get_analysis(job.id)["error"]["detail"]


def test_interactive_job_runs_before_earlier_bulk_job(embedded):
    blocking_job, bulk_job = queue_modified_job(embedded, "priority", PRIORITY_BULK, "wait")
    interactive_job = ScriptedJob(embedded, "succeed")
    blocking_job.release_job()
    assert wait_for_outcome(embedded, interactive_job) == ("succeeded", 1)
    bulk_job.release_job()
    assert wait_for_outcome(embedded, bulk_job) == ("succeeded", 1)


def test_long_job_renews_its_lease_and_does_not_block_other_lanes(embedded):
    blocking_job, study_job = queue_modified_job(embedded, "lane", "studies", "wait")
    blocking_job.release_job()
    study_job.wait_until_started()
    lease_query = "SELECT lease_until FROM jobs WHERE id = :id"
    initial_lease = embedded.execute_sql(lease_query, id=study_job.id)
    assert embedded.analyze_image(make_noise_image())["status"] == "succeeded"
    wait_until(lambda: embedded.execute_sql(lease_query, id=study_job.id) != initial_lease)
    study_job.release_job()
    assert wait_for_outcome(embedded, study_job) == ("succeeded", 1)


def test_jobs_finish_after_service_is_killed_and_restarted(embedded):
    running_job = ScriptedJob(embedded, "wait", "succeed").wait_until_started()
    queued_job = ScriptedJob(embedded, "succeed")
    embedded.api.kill()
    wait_until(lambda: has_exited(running_job.get_attempt_pids()[0]))
    embedded.api.start()
    assert wait_for_outcome(embedded, running_job) == ("succeeded", 2)
    assert wait_for_outcome(embedded, queued_job) == ("succeeded", 1)
    job_ids = {job_id for (job_id,) in embedded.execute_sql("SELECT id FROM jobs")}
    assert embedded.list_storage_prefixes() == job_ids


def test_sigterm_ends_long_polls_and_requeues_running_job(embedded):
    running_job = ScriptedJob(embedded, "crash", "wait", "succeed")
    wait_until(lambda: len(running_job.get_attempt_pids()) == 2)
    with ThreadPoolExecutor() as executor:
        long_poll = executor.submit(
            embedded.post_analysis, make_noise_image(), {"Prefer": "wait=100"}, reference="last"
        )
        wait_until(lambda: embedded.execute_sql("SELECT 1 FROM analyses WHERE reference = 'last'"))
        assert embedded.api.stop() == 0
    response = long_poll.result()
    assert response.status_code == 202
    assert has_exited(running_job.get_attempt_pids()[1])
    embedded.api.start()
    assert wait_for_outcome(embedded, running_job) == ("succeeded", 3)
    assert embedded.wait_until_finished(response.json()["id"])["status"] == "succeeded"


def test_job_is_retried_until_storage_is_mounted(embedded):
    blocking_job = ScriptedJob(embedded, "wait").wait_until_started()
    job = ScriptedJob(embedded, "succeed")
    upload_directory = embedded.directory / "data/files" / job.id
    moved_directory = upload_directory.rename(embedded.directory / "unmounted")
    blocking_job.release_job()
    log_record = embedded.wait_for_log_event("job_error", job_id=job.id)
    moved_directory.rename(upload_directory)
    assert "RETINOME_STORAGE_URL" in log_record["error"]
    assert wait_for_outcome(embedded, job)[0] == "succeeded"


@contextmanager
def start_service_on_tmpfs(directory, size_mb):
    """Yield a service whose data directory is a private tmpfs, and a path into that tmpfs."""
    command_prefix = make_tmpfs_command_prefix("data", size_mb)
    settings = {"lease_s": 4, "link_lifetime_s": LONG_LINK_LIFETIME_S}
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        server = deployment.start_server(command_prefix=command_prefix)
        yield deployment, Path(f"/proc/{server.popen.pid}/cwd/data")


def test_uploads_leave_enough_free_space_for_delete(tmp_path):
    with start_service_on_tmpfs(tmp_path, 8) as (deployment, data_directory):
        existing_analysis = deployment.analyze_image(make_noise_image())
        free_bytes = shutil.disk_usage(data_directory).free
        (data_directory / "filler").write_bytes(bytes(free_bytes - 800_000))
        assert deployment.post_analysis(make_noise_image()).status_code == 507
        assert deployment.client.delete(existing_analysis["links"]["self"]).status_code == 204
        assert not any((data_directory / "files").iterdir())


def test_full_disk_rejects_uploads_keeps_results_and_recovers(tmp_path):
    with start_service_on_tmpfs(tmp_path, 3) as (deployment, data_directory):
        existing_analysis = deployment.analyze_image(make_noise_image())
        running_job = ScriptedJob(deployment, "wait").wait_until_started()
        with pytest.raises(OSError, match="No space"):
            (data_directory / "filler").write_bytes(bytes(3_200_000))
        response = deployment.post_analysis(make_noise_image())
        assert (response.status_code, response.json()["code"]) == (507, "storage_full")
        assert deployment.get_analysis(existing_analysis["id"]) == existing_analysis
        running_job.release_job()
        deployment.wait_for_log_event("job_not_recorded", job_id=running_job.id)
        (data_directory / "filler").unlink()
        assert deployment.wait_until_finished(running_job.id)["status"] == "succeeded"
        stored_ids = {path.name for path in (data_directory / "files").iterdir()}
        assert stored_ids == {existing_analysis["id"], running_job.id}
