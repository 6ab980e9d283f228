"""Single-image latency of each interface, and the services' overhead relative to the library."""

import subprocess
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from statistics import median

from benchmarks.sections.harness import Harness, Rows, format_ms, request_analysis, start_worker
from benchmarks.sections.inputs import (
    FUNDUS,
    LARGE_FUNDUS,
    LARGE_SLO,
    OCTA,
    OCTA_PROJECTIONS,
    SLO,
    InputSpec,
    Upload,
)
from retinome.inputs.parts import decode_image
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.runtime.threads import configure_threads
from retinome_worker.processes.health import load_pipeline
from testkit.deployment import RETINOME_EXECUTABLE

_ROUND_COUNT_BY_SPEC = {
    InputSpec("fundus", size_px=512): 36,
    FUNDUS: 36,
    LARGE_FUNDUS: 18,
    SLO: 36,
    LARGE_SLO: 36,
    OCTA: 36,
    OCTA_PROJECTIONS: 36,
}
_IMAGE_COUNT = 3


def run_section(harness: Harness) -> Rows:
    """Yield each input's median latency for each interface. The calls are interleaved."""
    load_pipeline()
    configure_threads(use_all_cores=True)
    uploads_by_spec = {
        spec: harness.inputs.make_uploads(spec, _IMAGE_COUNT) for spec in _ROUND_COUNT_BY_SPEC
    }
    cli_times_s = _time_command_line(harness, uploads_by_spec)
    with ExitStack() as stack:
        embedded, cluster = harness.start_embedded(stack), harness.start_cluster(stack)
        start_worker(cluster)
        interfaces = (
            _analyze_with_library,
            partial(request_analysis, embedded),
            partial(request_analysis, cluster),
        )
        yield "Input", "Library", "Command line", "Embedded HTTP", "Celery and PostgreSQL"
        for spec, round_count in _ROUND_COUNT_BY_SPEC.items():
            rounds = []
            for round_index in range(1 + max(_IMAGE_COUNT, round(round_count * harness.scale))):
                upload = uploads_by_spec[spec][round_index % _IMAGE_COUNT]
                rounds.append([harness.time_call(partial(call, upload)) for call in interfaces])
            # The first round is a warm-up.
            library_times_s, *service_times_s = zip(*rounds[1:], strict=True)
            yield (
                spec,
                format_ms(median(library_times_s)),
                format_ms(cli_times_s[spec]),
                *(_format_with_overhead(times_s, library_times_s) for times_s in service_times_s),
            )


def _format_with_overhead(
    service_times_s: tuple[float, ...], library_times_s: tuple[float, ...]
) -> str:
    """Format the median of the per-round ratios, which cancels the variation between images."""
    ratio = median(
        service_time_s / library_time_s
        for service_time_s, library_time_s in zip(service_times_s, library_times_s, strict=True)
    )
    return f"{format_ms(median(library_times_s) * ratio)} ({ratio - 1:+.0%})"


def _analyze_with_library(upload: Upload) -> None:
    run_pipeline(decode_image(upload), ImageMetadataOverrides())


def _time_command_line(
    harness: Harness, uploads_by_spec: dict[InputSpec, list[Upload]]
) -> dict[InputSpec, float]:
    """Return the median seconds between consecutive results of one `retinome analyze` run."""
    input_directory, output_directory = harness.make_directory(), harness.make_directory()
    stems_by_spec: dict[InputSpec, list[str]] = {spec: [] for spec in uploads_by_spec}
    for spec_index, (spec, uploads) in enumerate(uploads_by_spec.items()):
        extension = "jpg" if spec.modality == "fundus" else "png"
        # An extra leading upload marks the start of the first interval.
        for upload_index, upload in enumerate([uploads[-1], *uploads]):
            stem = f"{spec_index}-{upload_index}"
            stems_by_spec[spec].append(stem)
            for part_name, data in upload.items():
                name = stem if part_name == "image" else f"{stem}.{part_name}"
                (input_directory / f"{name}.{extension}").write_bytes(data)
    subprocess.run(
        [RETINOME_EXECUTABLE, "analyze", input_directory, "--out", output_directory, "--jobs", "1"],
        check=True,
        capture_output=True,
    )

    def compute_median_interval(stems: list[str]) -> float:
        finish_times = [(output_directory / stem / "result.json").stat().st_mtime for stem in stems]
        return median(end - start for start, end in pairwise(sorted(finish_times)))

    return {spec: compute_median_interval(stems) for spec, stems in stems_by_spec.items()}
