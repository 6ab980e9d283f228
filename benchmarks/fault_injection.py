"""Kill and freeze random processes while jobs run, then count lost, duplicated and failed jobs.

python -m benchmarks.fault_injection [--jobs 500] [--embedded] [--seconds-between-kills 10]
    [--fake-pipeline]

Cluster mode needs PostgreSQL and Redis installed, and includes a worker that fails every job.
Exits with status 1 if any count is nonzero.
"""

import io
import os
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import httpx
import PIL.Image
import psutil
import skimage.data
import typer

from testkit.deployment import Deployment, get_fake_pipeline_variables
from testkit.processes import Process, wait_until
from testkit.servers import Postgres, Redis

_LEASE_S = 5
_MAX_QUEUED_JOBS = 20
_FAKE_ANALYSIS_DURATION_S = 0.1
_RECOVERY_EVENTS = ("worker_faulted", "worker_frozen", "worker_lost", "frozen_sessions_terminated")
_UNFINISHED_JOBS_QUERY = "SELECT 1 FROM jobs WHERE finished_at IS NULL"
_JOB_OUTCOMES_QUERY = (
    "SELECT id, coalesce(error_code, status), attempts, analysis_id IS NOT NULL"
    " FROM jobs LEFT JOIN results ON analysis_id = id"
)

FaultInjectors = dict[str, Callable[[], None]]
"""For each target's name, a function that kills or freezes it."""


def restart_process(process: Process, signal_number: int = signal.SIGKILL) -> None:
    """Stop `process` with `signal_number`, and start it again."""
    process.stop(signal_number)
    process.start()


def signal_child_process(parent: Process, signal_number: int) -> None:
    """Send `signal_number` to the descendant of `parent` that runs analyses, if it has one."""
    with suppress(psutil.NoSuchProcess, ValueError):
        parent.find_largest_descendant().send_signal(signal_number)


def freeze_process_group(process: Process) -> None:
    """Stop `process` and its descendants for longer than a lease, then resume them."""
    os.killpg(process.popen.pid, signal.SIGSTOP)
    time.sleep(1.5 * _LEASE_S)
    os.killpg(process.popen.pid, signal.SIGCONT)


def make_worker_injectors(name: str, process: Process) -> FaultInjectors:
    """Return the injectors for `process`, called `name`, and for its child that runs analyses."""
    return {
        f"kill {name}": partial(restart_process, process),
        f"freeze {name}": partial(freeze_process_group, process),
        "kill child": partial(signal_child_process, process, signal.SIGKILL),
        "freeze child": partial(signal_child_process, process, signal.SIGSTOP),
    }


def start_embedded(
    stack: ExitStack, directory: Path, **options: object
) -> tuple[Deployment, FaultInjectors]:
    """Start an embedded service in `directory` with the `options` of `Deployment`."""
    deployment = stack.enter_context(Deployment(directory, **options))
    return deployment, make_worker_injectors("service", deployment.start_server())


def start_cluster(
    stack: ExitStack, directory: Path, **options: object
) -> tuple[Deployment, FaultInjectors]:
    """Start PostgreSQL, Redis, the API, a healthy and a faulty worker, owned by `stack`."""
    postgres = stack.enter_context(Postgres(directory))
    redis = stack.enter_context(Redis(directory))
    urls = {"database_url": postgres.create_database(), "broker_url": redis.url}
    deployment = stack.enter_context(Deployment(directory, **urls, **options))
    deployment.run_command("migrate").check_returncode()
    api, worker = deployment.start_server(), deployment.start_worker("--lane", "images")
    # It passes each warm-up and self-test, and then raises a fatal CUDA error in each job.
    variables = get_fake_pipeline_variables(directory)
    deployment.start_worker("--lane", "images", FAKE_PIPELINE_FAULT="jobs", **variables)
    return deployment, {
        **make_worker_injectors("worker", worker),
        "kill api": partial(restart_process, api),
        "kill redis": partial(restart_process, redis),
        "kill postgres": partial(restart_process, postgres, signal.SIGQUIT),
    }


def submit_jobs(deployment: Deployment, job_count: int) -> list[str]:
    """Submit `job_count` analyses and return their ids, retrying each under one idempotency key."""
    buffer = io.BytesIO()
    PIL.Image.fromarray(skimage.data.retina()).resize((1024, 1024)).save(buffer, "JPEG")

    def try_submit_job(index: int) -> str | None:
        with suppress(httpx.TransportError):
            queue_page = deployment.client.get("/v1/analyses?status=queued").json()
            if len(queue_page.get("items", ())) < _MAX_QUEUED_JOBS:
                headers = {"Idempotency-Key": str(index)}
                response = deployment.post_analysis(buffer.getvalue(), headers)
                assert response.status_code in (202, 503), response.text
                return response.json().get("id")
        return None

    return [wait_until(partial(try_submit_job, index)) for index in range(job_count)]


def main(
    job_count: Annotated[int, typer.Option("--jobs")] = 500,
    embedded: bool = False,
    seconds_between_kills: float = 10,
    seed: int = 0,
    fake_pipeline: bool = False,
) -> None:
    rng = random.Random(seed)
    fault_counts = Counter[str]()
    start_deployment = start_embedded if embedded else start_cluster
    with ExitStack() as stack, ThreadPoolExecutor() as executor:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if fake_pipeline:
            os.environ["FAKE_PIPELINE_DURATION_S"] = str(_FAKE_ANALYSIS_DURATION_S)
        deployment, injectors = start_deployment(
            stack, directory, lease_s=_LEASE_S, fake_pipeline=fake_pipeline
        )
        submission_future = executor.submit(submit_jobs, deployment, job_count)
        while not submission_future.done() or deployment.execute_sql(_UNFINISHED_JOBS_QUERY):
            time.sleep(rng.uniform(0, 2 * seconds_between_kills))
            target = rng.choice(list(injectors))
            injectors[target]()
            fault_counts[target] += 1
        wait_until(lambda: not deployment.execute_sql("SELECT 1 FROM removals"))
        accepted_ids = set(submission_future.result())
        rows = deployment.execute_sql(_JOB_OUTCOMES_QUERY)
        stored_ids = {job_id for job_id, *_ in rows}
        violation_counts = {
            "lost": len(accepted_ids - stored_ids),
            "duplicated": len(stored_ids - accepted_ids),
            "failed": sum(outcome != "succeeded" for _, outcome, *_ in rows),
            "result and status disagree": sum(
                (outcome == "succeeded") != has_result for _, outcome, _, has_result in rows
            ),
            "files orphaned or missing": len(deployment.list_storage_prefixes() ^ stored_ids),
        }
        event_counts = {event: len(deployment.find_log_events(event)) for event in _RECOVERY_EVENTS}
    print(f"{len(accepted_ids)} jobs under {fault_counts.total()} faults: {dict(fault_counts)}")
    print(f"Outcomes: {dict(Counter(outcome for _, outcome, *_ in rows))}")
    print(f"Ran more than once: {sum(attempt_count > 1 for _, _, attempt_count, _ in rows)}")
    print(f"Log events: {event_counts}")
    print(violation_counts)
    raise typer.Exit(any(violation_counts.values()))


if __name__ == "__main__":
    typer.run(main)
