"""The `serve` and `worker` commands."""

from pathlib import Path
from typing import Annotated

import typer

from retinome.constants import LANES, Lane
from retinome.runtime import allocator

commands = typer.Typer()

_Concurrency = Annotated[
    int | None,
    typer.Option(
        min=1,
        help="The number of concurrent analyses. "
        "Default: RETINOME_CONCURRENCY, or as many as the cores and the memory allow.",
    ),
]


@commands.command()
def serve(
    host: Annotated[
        str, typer.Option(help="The address to bind; 0.0.0.0 accepts remote connections.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 selects a free port.")] = 8000,
    concurrency: _Concurrency = None,
    tls_cert: Annotated[Path | None, typer.Option(help="Serve HTTPS with this PEM file.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The certificate's private key.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Analyse a sample after startup.")] = False,
) -> None:
    """Serve the HTTP API. Without RETINOME_BROKER_URL, also run the jobs."""
    from retinome_cli.bootstrap import run_service

    if tls_key and not tls_cert:
        raise typer.BadParameter("--tls-key requires --tls-cert.")
    if tls_cert and demo:
        raise typer.BadParameter("--demo cannot be combined with --tls-cert.")
    allocator.disable_tcache_for_subprocesses()
    run_service(host, port, concurrency, tls_cert, tls_key, demo=demo)


@commands.command()
def worker(
    concurrency: _Concurrency = None,
    requested_lanes: Annotated[
        list[str] | None,
        typer.Option("--lane", help=f"Serve only this lane: {', '.join(LANES)}. May be repeated."),
    ] = None,
) -> None:
    """Consume jobs from the broker and run them."""
    allocator.reexec_without_tcache()

    from retinome.backend.log_config import configure_logging
    from retinome.backend.transient_errors import translate_backend_errors
    from retinome.settings import Settings
    from retinome_worker.cluster.supervisor import run_workers

    for name in requested_lanes or ():
        if name not in LANES:
            raise typer.BadParameter(f"--lane must be one of {', '.join(LANES)}, not {name!r}.")
    lanes: list[Lane] = [lane for lane in LANES if not requested_lanes or lane in requested_lanes]
    settings = Settings()
    settings.concurrency = concurrency or settings.concurrency
    configure_logging(settings.log_level)
    with translate_backend_errors():
        run_workers(settings, lanes)
