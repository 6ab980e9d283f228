"""Measure a Celery deployment on a GPU: first-request latency, throughput and out-of-memory retry.

python -m benchmarks.gpu_service [--data DIRECTORY] [--concurrency N]...

This allocates all GPU memory for several seconds, so no other process should be using the GPU.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from joblib import cpu_count

from benchmarks.sections.harness import (
    Harness,
    Rows,
    format_ms,
    print_table,
    request_analysis,
    start_worker,
)
from benchmarks.sections.inputs import FUNDUS, InputFactory, Upload
from benchmarks.sections.workers import measure_cpu_share, submit_cohort
from testkit.deployment import Deployment
from testkit.processes import wait_until

_DISTINCT_IMAGE_COUNT = 12
_WARM_UP_IMAGES_PER_PROCESS = 6
_TIMED_IMAGES_PER_PROCESS = 50
# Holds its allocations until standard input is closed.
_EXHAUST_GPU_MEMORY_SCRIPT = """
import sys, torch
tensors, size_bytes = [], 1 << 36
while size_bytes >= 1 << 20:
    try:
        tensors.append(torch.empty(size_bytes, dtype=torch.uint8, device="cuda"))
    except torch.OutOfMemoryError:
        size_bytes //= 2
print("full", flush=True)
sys.stdin.read()
"""


def main(
    data_directory: Annotated[
        Path | None, typer.Option("--data", exists=True, envvar="RETINOME_TEST_DATA")
    ] = None,
    concurrencies: Annotated[
        list[int] | None, typer.Option("--concurrency", help="Defaults to the number of cores.")
    ] = None,
) -> None:
    with Harness(InputFactory(data_directory)) as harness, ExitStack() as stack:
        deployment = harness.start_cluster(stack)
        uploads = harness.inputs.make_uploads(FUNDUS, _DISTINCT_IMAGE_COUNT)
        print_table(_run_benchmark(harness, deployment, uploads, concurrencies or [cpu_count()]))


def _run_benchmark(
    harness: Harness, deployment: Deployment, uploads: list[Upload], concurrencies: list[int]
) -> Rows:
    yield "Metric", "Value"
    worker = start_worker(deployment)
    for ordinal, upload in zip(("First", "Second", "Third"), uploads, strict=False):
        latency_s = harness.time_call(partial(request_analysis, deployment, upload))
        yield f"{ordinal} photograph", format_ms(latency_s)
    worker.stop()
    for concurrency in concurrencies:
        worker = start_worker(deployment, concurrency)
        measure_throughput = partial(_measure_throughput, deployment, uploads)
        measure_throughput(_WARM_UP_IMAGES_PER_PROCESS * concurrency)
        throughput = measure_throughput(_TIMED_IMAGES_PER_PROCESS * concurrency)
        yield f"Photographs per second, `--concurrency {concurrency}`", f"{throughput:.1f}"
        yield from measure_cpu_share(deployment, uploads, _TIMED_IMAGES_PER_PROCESS * concurrency)
        worker.stop()
    yield "Job submitted while GPU memory is full", _run_out_of_memory_job(deployment, uploads[0])


def _measure_throughput(deployment: Deployment, uploads: list[Upload], image_count: int) -> float:
    """Return images per second, from the start of a cohort's upload to its last stored result."""
    start_time = time.perf_counter()
    status_counts = submit_cohort(deployment, uploads, image_count).wait_until_finished()
    assert status_counts["succeeded"] == image_count, status_counts
    return image_count / (time.perf_counter() - start_time)


def _run_out_of_memory_job(deployment: Deployment, upload: Upload) -> str:
    """Submit `upload` with GPU memory full, free it after a failed warm-up; return the outcome."""
    with _exhaust_gpu_memory():
        worker = deployment.start_worker("--concurrency", "1", "--lane", "images")
        job_id = deployment.submit_analysis(upload)
        wait_until(lambda: worker.find_log_events("warm_up_failed"))
    status = deployment.wait_until_finished(job_id)["status"]
    [[attempt_count]] = deployment.execute_sql(
        "SELECT attempts FROM jobs WHERE id = :id", id=job_id
    )
    return f"{status} at attempt {attempt_count}, after the memory was freed"


@contextmanager
def _exhaust_gpu_memory() -> Iterator[None]:
    command = [sys.executable, "-c", _EXHAUST_GPU_MEMORY_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        assert process.stdout.readline()
        yield


if __name__ == "__main__":
    typer.run(main)
