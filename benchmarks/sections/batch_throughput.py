"""The time for one cohort through each interface on two processes, relative to the library."""

import multiprocessing
import subprocess
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing.synchronize import Barrier
from pathlib import Path

import retinome
from benchmarks.sections.harness import (
    Harness,
    Rows,
    start_worker,
    wait_for_image_workers,
    wait_for_last_job,
)
from benchmarks.sections.soak import make_cohort_files
from retinome_worker.processes.health import load_pipeline
from testkit.cohort_client import CohortClient, make_zip
from testkit.deployment import RETINOME_EXECUTABLE, Deployment

_PROCESS_COUNT = 2


def run_section(harness: Harness) -> Rows:
    """Yield the cohort's total time for each interface."""
    files = make_cohort_files(harness)
    input_directory = harness.make_directory()
    for name, data in files.items():
        (input_directory / name).write_bytes(data)
    library_time_s = _time_library(harness, [input_directory / name for name in files])

    def format_with_overhead(time_s: float) -> str:
        return f"{time_s:.0f} s ({time_s / library_time_s - 1:+.0%})"

    yield f"{len(files):,} images", "Time"
    yield "Library", f"{library_time_s:.0f} s"

    options = ["--out", str(harness.make_directory()), "--jobs", str(_PROCESS_COUNT)]
    command = [RETINOME_EXECUTABLE, "analyze", input_directory, *options]
    time_s = harness.time_call(partial(subprocess.run, command, check=True, capture_output=True))
    yield "Command line", format_with_overhead(time_s)

    analyze_archive = partial(_analyze_archive, make_zip(files, zipfile.ZIP_STORED), len(files))
    with ExitStack() as stack:
        deployment = harness.start_embedded(stack, "--concurrency", _PROCESS_COUNT)
        wait_for_image_workers(deployment.api, _PROCESS_COUNT)
        time_s = harness.time_call(partial(analyze_archive, deployment))
        yield "Embedded HTTP", format_with_overhead(time_s)
    with ExitStack() as stack:
        deployment = harness.start_cluster(stack)
        start_worker(deployment, _PROCESS_COUNT)
        time_s = harness.time_call(partial(analyze_archive, deployment))
        yield "Celery and PostgreSQL", format_with_overhead(time_s)


def _time_library(harness: Harness, paths: list[Path]) -> float:
    context = multiprocessing.get_context("spawn")
    initargs = (context.Barrier(_PROCESS_COUNT),)
    with ProcessPoolExecutor(_PROCESS_COUNT, context, _initialize_process, initargs) as executor:
        list(executor.map(_analyze_path, paths[:_PROCESS_COUNT]))  # Starts the processes.
        return harness.time_call(lambda: list(executor.map(_analyze_path, paths)))


def _initialize_process(barrier: Barrier) -> None:
    load_pipeline()
    barrier.wait()


def _analyze_path(path: Path) -> None:
    """Analyze `path` and discard the result, so that pickling it is not timed."""
    retinome.analyze(path)


def _analyze_archive(archive: bytes, image_count: int, deployment: Deployment) -> None:
    cohort = CohortClient(deployment)
    cohort.add_files({"cohort.zip": archive})
    wait_for_last_job(deployment, timeout_s=60 + 2 * image_count)
    assert cohort.wait_until_finished()["succeeded"] == image_count
