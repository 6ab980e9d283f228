"""Throughput of one and two Celery workers, read latency under load, and CPU time per image."""

import time
from contextlib import ExitStack
from functools import partial
from statistics import median, quantiles
from typing import Any
from unittest.mock import patch

from benchmarks.sections.harness import (
    Harness,
    Rows,
    fetch_url,
    format_ms,
    get_descendant_cpu_time,
    request_analysis,
    start_worker,
    wait_for_last_job,
)
from benchmarks.sections.inputs import FUNDUS, Upload
from retinome.db.models.base import get_utc_now
from retinome.inputs.parts import decode_image
from retinome.pipeline import get_model_runner, run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.types import FloatImage
from retinome_worker.processes.health import load_pipeline
from testkit.cohort_client import CohortClient
from testkit.deployment import Deployment

_DISTINCT_IMAGE_COUNT = 3
_WARM_UP_IMAGES_PER_WORKER = 6
_TIMED_IMAGES_PER_WORKER = 30
_READ_INTERVAL_S = 0.05


def run_section(harness: Harness) -> Rows:
    """Yield the fundus throughput by worker count, and then the read latencies under load."""
    uploads = harness.inputs.make_uploads(FUNDUS, _DISTINCT_IMAGE_COUNT)
    with ExitStack() as stack:
        deployment = harness.start_cluster(stack)
        throughputs = []
        yield "Metric", "Value"
        for worker_count, label in ((1, "1 worker"), (2, "2 workers")):
            start_worker(deployment)
            warm_up_count = _WARM_UP_IMAGES_PER_WORKER * worker_count
            submit_cohort(deployment, uploads, warm_up_count).wait_until_finished()
            image_count = _TIMED_IMAGES_PER_WORKER * worker_count
            throughputs.append(_measure_throughput(deployment, uploads, image_count))
            yield f"Photographs per second, {label}", f"{throughputs[-1]:.1f}"
        yield "Speedup with two workers", f"{throughputs[1] / throughputs[0]:.2f}"
        yield from _measure_read_latencies(harness, deployment, uploads)
        yield from measure_cpu_share(deployment, uploads, _TIMED_IMAGES_PER_WORKER)


def submit_cohort(deployment: Deployment, uploads: list[Upload], image_count: int) -> CohortClient:
    """Create a cohort of `image_count` JPEG files by cycling through `uploads`, and return it."""
    cohort = CohortClient(deployment)
    cohort.add_files(
        {f"{index}.jpg": uploads[index % len(uploads)]["image"] for index in range(image_count)}
    )
    return cohort


def measure_cpu_share(deployment: Deployment, uploads: list[Upload], image_count: int) -> Rows:
    """Yield the CPU time per image of all server processes, and that time without the networks.

    The networks are timed separately, on one thread of this process.
    """
    start_time_s = get_descendant_cpu_time()
    cohort = submit_cohort(deployment, uploads, image_count)
    wait_for_last_job(deployment)
    assert cohort.wait_until_finished()["succeeded"] == image_count
    total_time_s = (get_descendant_cpu_time() - start_time_s) / image_count
    yield "CPU time per photograph, from upload to stored result", format_ms(total_time_s)
    yield "The same without the networks", format_ms(total_time_s - _time_networks(uploads))


def _time_networks(uploads: list[Upload]) -> float:
    """Return the mean CPU seconds that the analysis of one of `uploads` spends in the networks."""
    load_pipeline()
    model_runner = get_model_runner()
    predict, times_s = model_runner.predict, []

    def time_prediction(*arguments: Any, **options: Any) -> FloatImage:
        start_time = time.process_time()
        logits = predict(*arguments, **options)
        times_s.append(time.process_time() - start_time)
        return logits

    with patch.object(model_runner, "predict", time_prediction):
        for _ in range(2):  # The first round is a warm-up.
            times_s.clear()
            for upload in uploads:
                run_pipeline(decode_image(upload), ImageMetadataOverrides())
    return sum(times_s) / len(uploads)


def _measure_throughput(deployment: Deployment, uploads: list[Upload], image_count: int) -> float:
    """Return images per second after the upload ends, when it no longer competes for the cores."""
    cohort = submit_cohort(deployment, uploads, image_count)
    uploaded_at = get_utc_now()
    wait_for_last_job(deployment)
    assert not cohort.wait_until_finished()["failed"]
    query = "SELECT finished_at FROM jobs WHERE finished_at > :uploaded_at ORDER BY finished_at"
    finish_times = [row[0] for row in deployment.execute_sql(query, uploaded_at=uploaded_at)]
    return (len(finish_times) - 1) / (finish_times[-1] - finish_times[0]).total_seconds()


def _measure_read_latencies(
    harness: Harness, deployment: Deployment, uploads: list[Upload]
) -> Rows:
    urls_by_label = {
        "Read a result": request_analysis(deployment, uploads[0])["links"]["self"],
        "List 50 analyses": "/v1/analyses",
    }
    cohort = submit_cohort(deployment, uploads, 2 * _TIMED_IMAGES_PER_WORKER)
    latencies_by_label: dict[str, list[float]] = {label: [] for label in urls_by_label}
    while cohort.get_counts()["queued"]:
        for label, url in urls_by_label.items():
            latencies_by_label[label].append(harness.time_call(partial(fetch_url, deployment, url)))
        time.sleep(_READ_INTERVAL_S)
    for label, latencies_s in latencies_by_label.items():
        p95_latency_s = quantiles(latencies_s, n=20, method="inclusive")[-1]
        yield (
            f"{label} under load: median, 95th percentile",
            f"{format_ms(median(latencies_s))}, {format_ms(p95_latency_s)}",
        )
