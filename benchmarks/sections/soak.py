"""Throughput and memory of two Celery workers over a large cohort in one zip archive.

The three modalities alternate, and any 100 consecutive images have distinct shapes.
"""

import time
import zipfile
from contextlib import ExitStack
from itertools import cycle, islice

from benchmarks.sections.harness import Harness, Rows, get_rss_mb, request_analysis, start_worker
from benchmarks.sections.inputs import FUNDUS, LARGE_FUNDUS, OCTA, SLO, encode_jpeg
from retinome.exports.png import encode_png
from testkit.cohort_client import CohortClient, make_zip

_IMAGE_COUNT = 2000
_SHAPES_PER_MODALITY = 34
_CHECKPOINT_COUNT = 5
_WORKER_COUNT = 2
_POLL_INTERVAL_S = 0.5


def run_section(harness: Harness) -> Rows:
    """Yield the elapsed time and memory use after the upload and after each fifth of the cohort."""
    files = make_cohort_files(harness)
    archive = make_zip(files, zipfile.ZIP_STORED)
    with ExitStack() as stack:
        deployment = harness.start_cluster(stack)
        worker_pids = [
            start_worker(deployment).find_largest_descendant().pid for _ in range(_WORKER_COUNT)
        ]
        cohort = CohortClient(deployment)
        start_time = time.monotonic()
        cohort.add_files({"cohort.zip": archive})

        def make_row(label: str) -> tuple[str, ...]:
            sizes_mb = (
                max(get_rss_mb(pid) for pid in worker_pids),
                max(get_rss_mb(pid, peak=True) for pid in worker_pids),
                get_rss_mb(deployment.api.popen.pid),
            )
            elapsed_s = time.monotonic() - start_time
            return label, f"{elapsed_s:.0f} s", *(f"{size_mb:,} MB" for size_mb in sizes_mb)

        yield f"Finished of {len(files):,}", "Time", "Worker RSS", "Worker peak RSS", "API RSS"
        archive_size_mb = len(archive) / 1e6
        finished_count = _count_finished_jobs(cohort)
        yield make_row(f"{finished_count:,}, when the {archive_size_mb:.0f} MB upload completes")
        for checkpoint in range(1, _CHECKPOINT_COUNT + 1):
            target_count = len(files) * checkpoint / _CHECKPOINT_COUNT
            while (finished_count := _count_finished_jobs(cohort)) < target_count:
                time.sleep(_POLL_INTERVAL_S)
            yield make_row(f"{finished_count:,}")
        assert cohort.get_counts()["succeeded"] == len(files), cohort.get_counts()
        for upload in harness.inputs.make_uploads(LARGE_FUNDUS, 4):
            request_analysis(deployment, upload)
        yield make_row("Then four photographs of 12 megapixels")


def make_cohort_files(harness: Harness) -> dict[str, bytes]:
    """Return the cohort's files by name. Cropping rows off the top makes the shapes distinct."""
    images_by_modality = [
        harness.inputs.make_images(spec, _SHAPES_PER_MODALITY) for spec in (FUNDUS, SLO, OCTA)
    ]
    distinct_files = []
    for index, (fundus_image, *scans) in enumerate(zip(*images_by_modality, strict=True)):
        distinct_files.append(("jpg", encode_jpeg(fundus_image[4 * index :])))
        distinct_files += [("png", encode_png(scan[index * len(scan) // 300 :])) for scan in scans]
    files = islice(cycle(distinct_files), round(_IMAGE_COUNT * harness.scale))
    return {f"{index}.{extension}": data for index, (extension, data) in enumerate(files)}


def _count_finished_jobs(cohort: CohortClient) -> int:
    status_counts = cohort.get_counts()
    return status_counts["succeeded"] + status_counts["failed"]
