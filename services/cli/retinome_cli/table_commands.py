"""The options, output directory and progress bar of the commands that analyze a table."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinome.errors import InvalidInputError

if TYPE_CHECKING:
    from retinome.studies.progress import ProgressCallback

_PROGRESS_BAR_FORMAT = "{percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left. {desc}"
_TERMINAL_REFRESH_INTERVAL_S = 0.5
_LOG_REFRESH_INTERVAL_S = 15


def make_column_option(help_text: str) -> object:
    """Return an option whose value is the name of a column."""
    return typer.Option(metavar="COLUMN", help=help_text)


TableArgument = Annotated[
    Path,
    typer.Argument(metavar="TABLE", help="A CSV, xlsx or Parquet table with one row per image."),
]
SubjectOption = Annotated[str, make_column_option("The column with each row's subject id.")]
OutputDirectoryOption = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The output directory.")
]


def write_files(output_directory: Path, files: Mapping[str, bytes]) -> None:
    """Write each of `files`, by its path relative to `output_directory`."""
    for name, content in files.items():
        (output_directory / name).parent.mkdir(exist_ok=True)
        (output_directory / name).write_bytes(content)


def create_output_directory(output_directory: Path) -> None:
    """Create the directory of `--out`. Raises InvalidInputError if that is not possible."""
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot create the --out directory {output_directory}: {error.strerror}."
        ) from error


@contextmanager
def open_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a progress bar on stderr."""
    from tqdm import tqdm

    interval_s = _TERMINAL_REFRESH_INTERVAL_S if sys.stderr.isatty() else _LOG_REFRESH_INTERVAL_S
    with tqdm(
        total=1.0, bar_format=_PROGRESS_BAR_FORMAT, smoothing=0, miniters=0, mininterval=interval_s
    ) as progress_bar:

        def update_progress_bar(fraction_complete: float, stage_name: str) -> None:
            progress_bar.set_description_str(stage_name, refresh=False)
            progress_bar.n = fraction_complete
            progress_bar.update(0)  # Redraws if `interval_s` has passed.

        yield update_progress_bar
