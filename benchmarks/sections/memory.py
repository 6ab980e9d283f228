"""The resident memory of one worker process as the input size increases."""

from contextlib import ExitStack
from functools import partial

from benchmarks.sections.harness import Harness, Rows, format_ms, get_rss_mb, request_analysis
from benchmarks.sections.inputs import FUNDUS, LARGE_FUNDUS, LARGE_SLO, InputSpec
from retinome.images.validation import MAX_PIXELS

_IMAGE_COUNT_BY_SPEC = {
    FUNDUS: 3,
    LARGE_SLO: 3,
    LARGE_FUNDUS: 4,
    InputSpec("fundus", megapixels=24): 1,
    InputSpec("fundus", megapixels=MAX_PIXELS // 10**6): 1,
}


def run_section(harness: Harness) -> Rows:
    """Yield, for each input size, the last request's latency and the worker's RSS after it."""
    with ExitStack() as stack:
        deployment = harness.start_embedded(stack)
        worker_pid = deployment.api.find_largest_descendant().pid
        yield "Input", "Time", "Peak RSS so far", "RSS afterwards"
        for spec, image_count in _IMAGE_COUNT_BY_SPEC.items():
            latencies_s = [
                harness.time_call(partial(request_analysis, deployment, upload))
                for upload in harness.inputs.make_uploads(spec, image_count)
            ]
            peak_rss_mb, rss_mb = get_rss_mb(worker_pid, peak=True), get_rss_mb(worker_pid)
            yield spec, format_ms(latencies_s[-1]), f"{peak_rss_mb:,} MB", f"{rss_mb:,} MB"
