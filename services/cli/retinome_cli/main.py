"""The entry point of `retinome`. Commands import heavy modules lazily, so `--help` is fast."""

import atexit
import gc
import sys

import typer

from retinome.errors import RetinomeError
from retinome_cli.commands import (
    admin,
    analyze,
    associate,
    bundle,
    compare,
    doctor,
    reference_range,
    serve,
    study,
    timeline,
    train,
)

app = typer.Typer(
    help="Segment retinal images, measure their biomarkers and explain predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    analyze,
    compare,
    timeline,
    serve,
    doctor,
    admin,
    study,
    associate,
    reference_range,
    train,
    bundle,
):
    app.add_typer(module.commands)


def _skip_final_collection() -> None:
    """Keep finalization from traversing every object of the imported libraries several times."""
    # Triton, which PyTorch's optimizers import, would list its uncollected objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    """Run the command line. An expected error exits with its message and no traceback."""
    atexit.register(_skip_final_collection)
    try:
        app()
    except (RetinomeError, OSError) as error:
        sys.exit(f"Error: {error}")
