"""Faulty and frozen worker processes, and how the service reports its workers."""

import os
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from testkit.deployment import Deployment
from testkit.pacs import WEBHOOK_SECRET
from testkit.processes import find_free_port, wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image

IMAGES_LANE = ("--lane", "images")
TIMEOUT_S = 120


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis):
    """A cluster without workers. One attempt per job shows that a worker's fault uses none."""
    settings = {
        "database_url": postgres.create_database(),
        "broker_url": redis.url,
        "lease_s": 4,
        "max_attempts": 1,
        "webhook_urls": f"http://127.0.0.1:{find_free_port()}/hook",
        "webhook_secret": WEBHOOK_SECRET,
    }
    directory = tmp_path_factory.mktemp("worker-health")
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        deployment.run_command("migrate").check_returncode()
        deployment.start_server()
        yield deployment


@pytest.fixture(scope="module")
def healthy_worker(cluster):
    """A worker that remains for the following tests."""
    worker = cluster.start_worker(*IMAGES_LANE)
    wait_for_processes(cluster, worker, "ready")
    return worker


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    directory = tmp_path_factory.mktemp("embedded-health")
    settings = {"lease_s": 4, "max_attempts": 1, "concurrency": None, "device": "cpu"}
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        deployment.start_server()
        yield deployment


def list_processes(deployment, worker):
    items = deployment.client.get("/v1/workers").json()["items"]
    return [
        process
        for item in items
        if item["pid"] == worker.popen.pid
        for process in item["processes"]
    ]


def wait_for_processes(deployment, worker, status):
    """Return the listed processes of `worker`, once all of them have `status`."""

    def find_processes():
        processes = list_processes(deployment, worker)
        return {process["status"] for process in processes} == {status} and processes

    return wait_until(find_processes, TIMEOUT_S)


def read_metric(deployment, name, **labels):
    families = text_string_to_metric_families(deployment.client.get("/metrics").text)
    (family,) = (family for family in families if family.name == name)
    return sum(item.value for item in family.samples if labels.items() <= item.labels.items())


def wait_for_status(deployment, job_id):
    return deployment.wait_until_finished(job_id, TIMEOUT_S)["status"]


def test_readyz_fails_without_worker(cluster):
    response = cluster.client.get("/readyz")
    assert response.status_code == 503
    assert "retinome worker" in response.json()["detail"]
    assert read_metric(cluster, "retinome_workers", lane="images") == 0


def test_worker_rejects_gpu_that_does_not_work(cluster):
    worker = cluster.start_worker(*IMAGES_LANE, RETINOME_DEVICE="cuda:2")
    assert worker.popen.wait(TIMEOUT_S) == 1
    assert "cuda:2 (V100): It is too old." in worker.read_output()


def test_worker_spreads_processes_over_working_gpus(cluster):
    worker = cluster.start_worker(*IMAGES_LANE, "--concurrency", "2", RETINOME_DEVICE="cuda")
    processes = wait_for_processes(cluster, worker, "ready")
    assert [process["device"] for process in processes] == ["cuda:0", "cuda:1"]
    runtime = {"device": "cuda:1", "precision": "fp32", "weights": {"disc": "fake"}}
    assert runtime.items() <= processes[1].items()
    assert worker.find_log_events("worker_ready", **runtime)
    assert "V100" in worker.find_log_events("gpu_unusable")[0]["message"]
    assert read_metric(cluster, "retinome_worker_processes", device="cuda:1", status="ready") == 1
    assert read_metric(cluster, "retinome_worker_weights", version="fake") == 2
    assert cluster.client.get("/readyz").status_code == 200
    assert worker.stop() == 0
    assert cluster.client.get("/v1/workers").json()["items"] == []


def test_worker_with_failed_warm_up_takes_no_job_and_stops_on_sigterm(cluster):
    worker = cluster.start_worker(*IMAGES_LANE, FAKE_PIPELINE_FAULT="warm-up")
    job_id = cluster.submit_analysis(make_noise_image())
    wait_until(lambda: len(worker.find_log_events("warm_up_failed")) >= 2, TIMEOUT_S)
    (process,) = wait_for_processes(cluster, worker, "failed")
    assert "illegal memory access" in process["error"]
    assert cluster.client.get("/readyz").status_code == 503
    assert cluster.get_analysis(job_id)["attempts"] == 0
    assert worker.stop() == 0


def test_worker_that_fails_every_job_fails_none_beside_healthy_worker(cluster, healthy_worker):
    blocking_job = ScriptedJob(cluster, "wait").wait_until_started()
    faulty_worker = cluster.start_worker(*IMAGES_LANE, FAKE_PIPELINE_FAULT="jobs")
    job_ids = [cluster.submit_analysis(make_noise_image()) for _ in range(10)]
    wait_until(lambda: faulty_worker.find_log_events("worker_faulted"), TIMEOUT_S)
    blocking_job.release_job()
    assert {wait_for_status(cluster, job_id) for job_id in job_ids} == {"succeeded"}
    assert faulty_worker.stop() == 0


@pytest.mark.parametrize("action", ["fail-gpu", "corrupt", "stop-in-transaction"])
def test_faulty_process_is_replaced_without_using_attempt(cluster, healthy_worker, action):
    job = ScriptedJob(cluster, action, "succeed")
    assert wait_for_status(cluster, job.id) == "succeeded"
    assert len(set(job.get_attempt_pids())) == 2


def test_input_that_breaks_every_process_fails(cluster, healthy_worker):
    breaking_job, next_job = ScriptedJob(cluster, "fail-gpu"), ScriptedJob(cluster, "succeed")
    assert cluster.wait_until_finished(breaking_job.id)["error"]["code"] == "worker_lost"
    assert len(breaking_job.get_attempt_pids()) == 4
    assert wait_for_status(cluster, next_job.id) == "succeeded"


def test_job_of_worker_frozen_in_transaction_is_taken_over(cluster, healthy_worker):
    job = ScriptedJob(cluster, "wait", "succeed").wait_until_started()
    frozen_job = ScriptedJob(cluster, "stop-in-transaction", "succeed")
    cluster.execute_sql("UPDATE jobs SET max_attempts = 2 WHERE id = :id", id=frozen_job.id)
    # The supervisor is frozen too, so that it cannot kill its child.
    healthy_worker.popen.send_signal(signal.SIGSTOP)
    job.release_job()
    cluster.wait_for_log_event("frozen_sessions_terminated")
    wait_until(lambda: cluster.get_analysis(frozen_job.id)["status"] == "queued", TIMEOUT_S)
    assert cluster.client.get("/readyz").status_code == 503
    healthy_worker.popen.send_signal(signal.SIGCONT)
    assert wait_for_status(cluster, frozen_job.id) == "succeeded"
    frozen_pid = frozen_job.get_attempt_pids()[0]
    assert healthy_worker.find_log_events("worker_frozen", frozen_pid=frozen_pid)


def test_metrics_count_deliveries_that_wait_for_retry(cluster, healthy_worker):
    assert cluster.analyze_image(make_noise_image())["status"] == "succeeded"
    assert read_metric(cluster, "retinome_oldest_pending_delivery_seconds", kind="webhook") > 0
    assert read_metric(cluster, "retinome_workers", lane="deliveries") == 0
    worker = cluster.start_worker("--lane", "deliveries")
    wait_until(lambda: read_metric(cluster, "retinome_overdue_deliveries", kind="webhook"))
    assert read_metric(cluster, "retinome_overdue_deliveries", kind="pacs") == 0
    worker.close()


def test_embedded_child_frozen_in_transaction_is_replaced(embedded):
    job = ScriptedJob(embedded, "stop-in-transaction", "succeed")
    assert wait_for_status(embedded, job.id) == "succeeded"
    assert embedded.find_log_events("worker_frozen", frozen_pid=job.get_attempt_pids()[0])


def test_embedded_child_frozen_while_idle_is_replaced(embedded):
    wait_until(lambda: embedded.client.get("/readyz").is_success, TIMEOUT_S)
    (process,) = wait_for_processes(embedded, embedded.api, "ready")
    os.kill(process["pid"], signal.SIGSTOP)
    wait_until(lambda: embedded.client.get("/readyz").status_code == 503, TIMEOUT_S)
    assert embedded.analyze_image(make_noise_image())["attempts"] == 1


def test_embedded_child_is_replaced_after_fatal_cuda_error(embedded):
    job = ScriptedJob(embedded, "fail-gpu", "fail-gpu", "succeed")
    assert wait_for_status(embedded, job.id) == "succeeded"
    assert len(set(job.get_attempt_pids())) == 3


def test_embedded_service_adds_process_for_backlog(embedded):
    devices = embedded.wait_for_log_event("processes_planned")["devices"]
    blocking_job = ScriptedJob(embedded, "wait").wait_until_started()
    assert len(list_processes(embedded, embedded.api)) == 1
    job_ids = [embedded.submit_analysis(make_noise_image()) for _ in range(4)]
    if len(devices) == 1:  # This machine has no capacity for another process.
        blocking_job.release_job()
    assert {wait_for_status(embedded, job_id) for job_id in job_ids} == {"succeeded"}
    blocking_job.release_job()
