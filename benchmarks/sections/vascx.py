"""The time from file to stored result on one core, against VascX's feature extraction alone.

One process validates and stores each upload, and then calls the worker's `run_job`.
"""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.baselines import time_baseline
from benchmarks.sections.harness import Harness, Rows, format_ms
from benchmarks.sections.inputs import FUNDUS, OCTA_PROJECTIONS, SLO, InputSpec, Upload
from retinome.analysis import Analysis
from retinome.backend.analyses.results import load_analysis
from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.audit import Actor
from retinome.backend.store import open_store
from retinome.request_metadata import ImageMetadataOverrides
from retinome.segmentation.backends import select_backend
from retinome.segmentation.model_runner import ModelRunner
from retinome.settings import Settings
from retinome_worker.job_runner import run_job
from retinome_worker.processes.health import load_pipeline

_IMAGE_COUNT = 3
_ROUND_COUNT = 3


class _PipelineTiming(NamedTuple):
    time_s: float
    analyses: list[Analysis]


def run_section(harness: Harness) -> Rows:
    """Yield VascX's time, and Retinome's for each input and precision."""
    specs = [FUNDUS, SLO, OCTA_PROJECTIONS]
    timings_by_precision = {"fp32": _time_in_subprocess(harness, specs, bf16=False)}
    _, has_bf16 = select_backend("cpu", None)
    if has_bf16:
        timings_by_precision["bf16"] = _time_in_subprocess(harness, specs, bf16=True)
    vascx_timings = time_baseline("vascx", timings_by_precision["fp32"][FUNDUS].analyses)
    vascx_time_s = median(timing.cpu_time_s for timing in vascx_timings)
    yield "Input", "Precision", "Time", "Speedup over VascX"
    yield (
        "VascX `full_v3`, from Retinome's masks of the photographs",
        "",
        format_ms(vascx_time_s),
        1,
    )
    for precision, timings in timings_by_precision.items():
        for spec, timing in timings.items():
            speedup = f"{vascx_time_s / timing.time_s:.1f}" if spec.modality == "fundus" else ""
            yield spec, precision, format_ms(timing.time_s), speedup


def _time_in_subprocess(
    harness: Harness, specs: list[InputSpec], *, bf16: bool
) -> dict[InputSpec, _PipelineTiming]:
    """Time each of `specs` in one new process, with the precision `bf16`."""
    clock = time.process_time if harness.use_cpu_time else time.perf_counter
    timings = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        executor.submit(_initialize_process, bf16).result()
        for spec in specs:
            uploads = harness.inputs.make_uploads(spec, _IMAGE_COUNT)
            future = executor.submit(_time_uploads, uploads, harness.make_directory(), clock)
            timings[spec] = future.result()
    return timings


def _initialize_process(bf16: bool) -> None:
    os.environ["RETINOME_DEVICE"] = "cpu"
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    load_pipeline()
    model_runner = ModelRunner(device="cpu", bf16=bf16)
    patch("retinome.pipeline.get_model_runner", lambda: model_runner).start()


def _time_uploads(
    uploads: list[Upload], data_directory: Path, clock: Callable[[], float]
) -> _PipelineTiming:
    """Return the median time per upload after a warm-up round, and the last round's analyses."""
    store = open_store(Settings(data_dir=data_directory, database_url=None, storage_url=None))
    job_ids, times_s = [], []
    for upload in uploads * (1 + _ROUND_COUNT):
        start_time = clock()
        submission = Submission(upload, ImageMetadataOverrides())
        job_id = submit_analysis(store, submission, Actor("benchmark")).id
        run_job(store, job_id)
        times_s.append(clock() - start_time)
        job_ids.append(job_id)
    analyses = [load_analysis(store, job_id) for job_id in job_ids[-len(uploads) :]]
    return _PipelineTiming(median(times_s[len(uploads) :]), analyses)
