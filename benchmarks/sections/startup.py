"""Startup time of the command line and the service, and the latency of the first requests."""

from contextlib import ExitStack
from functools import partial

from benchmarks.sections.harness import Harness, Rows, format_ms, request_analysis, start_server
from benchmarks.sections.inputs import FUNDUS
from testkit.deployment import Deployment


def run_section(harness: Harness) -> Rows:
    """Yield the time of each startup step, with a populated and with an empty Numba cache."""
    [upload] = harness.inputs.make_uploads(FUNDUS, 1)
    cli_deployment = harness.enter_context(Deployment(harness.make_directory()))
    image_path = cli_deployment.directory / "eye.jpg"
    image_path.write_bytes(upload["image"])

    def run_command(*arguments: object) -> None:
        cli_deployment.run_command(*arguments).check_returncode()

    yield "Step", "Time"
    time_s = harness.time_repeated_call(partial(run_command, "--help"), repeat_count=5)
    yield "`retinome --help`", format_ms(time_s)
    output_directory = cli_deployment.directory / "out"
    time_s = harness.time_call(
        lambda: run_command("analyze", image_path, "--out", output_directory)
    )
    yield "`retinome analyze`, one photograph", format_ms(time_s)
    for label_suffix, environment in (
        ("", {}),
        (", with an empty Numba cache", {"NUMBA_CACHE_DIR": str(harness.make_directory())}),
    ):
        with ExitStack() as stack:
            deployment = stack.enter_context(Deployment(harness.make_directory()))
            deployment.environment |= environment
            time_s = harness.time_call(partial(start_server, deployment))
            yield f"`retinome serve` until ready{label_suffix}", format_ms(time_s)
            for ordinal in ("First", "Second"):
                time_s = harness.time_call(partial(request_analysis, deployment, upload))
                yield f"{ordinal} photograph", format_ms(time_s)
