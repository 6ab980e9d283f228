"""Benchmark the library, the command line and the service, and print a Markdown table per section.

python -m benchmarks.speed [SECTION...] [--data DIRECTORY] [--cpu] [--scale FRACTION]

Needs Linux, two idle cores, PostgreSQL and Redis. docs/benchmarks.md describes the sections.
"""

import os
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.sections import (
    batch_throughput,
    downloads,
    features,
    large_database,
    latency,
    memory,
    soak,
    startup,
    vascx,
    workers,
)
from benchmarks.sections.harness import Harness, print_table
from benchmarks.sections.inputs import InputFactory
from retinome import __version__

_DEFAULT_SECTIONS = {
    "vascx": vascx,
    "latency": latency,
    "downloads": downloads,
    "features": features,
    "startup": startup,
    "memory": memory,
    "workers": workers,
    "large_database": large_database,
}
_SLOW_SECTIONS = {"soak": soak, "batch_throughput": batch_throughput}
_SECTIONS = _DEFAULT_SECTIONS | _SLOW_SECTIONS


def main(
    sections: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Defaults to {', '.join(_DEFAULT_SECTIONS)}. Also: {', '.join(_SLOW_SECTIONS)}."
        ),
    ] = None,
    data_directory: Annotated[
        Path | None,
        typer.Option(
            "--data",
            exists=True,
            envvar="RETINOME_TEST_DATA",
            help="The public datasets, whose test rows are timed. Defaults to a sample photograph.",
        ),
    ] = None,
    use_cpu_time: Annotated[
        bool,
        typer.Option("--cpu", help="Time single calls in CPU time, which other load affects less."),
    ] = False,
    scale: Annotated[
        float,
        typer.Option(help="Multiplier for the latency rounds, stored analyses and cohort sizes."),
    ] = 1,
) -> None:
    if unknown_names := [name for name in sections or () if name not in _SECTIONS]:
        raise typer.BadParameter(
            f"Unknown section {', '.join(unknown_names)}. Choose from {', '.join(_SECTIONS)}."
        )
    core_count = len(os.sched_getaffinity(0))
    source = "test rows" if data_directory else "a sample photograph"
    print(f"Retinome {__version__}, {core_count} cores of {_get_cpu_model()}, inputs from {source}")
    with Harness(InputFactory(data_directory), use_cpu_time=use_cpu_time, scale=scale) as harness:
        for name in sections or _DEFAULT_SECTIONS:
            section = _SECTIONS[name]
            summary = (section.__doc__ or "").partition("\n")[0]
            print(f"\n## {name}: {summary}\n", flush=True)
            start_time = time.monotonic()
            print_table(section.run_section(harness))
            print(f"\nThe section took {time.monotonic() - start_time:.0f} s.", flush=True)


def _get_cpu_model() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model_names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(model_names, os.uname().machine)


if __name__ == "__main__":
    typer.run(main)
