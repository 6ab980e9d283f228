"""The `retinome compare` command."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from retinome.comparison.schemas import Comparison

commands = typer.Typer()

_INPUT_HELP = "An image, or the directory that `retinome analyze` wrote for one."


@commands.command()
def compare(
    baseline: Annotated[Path, typer.Argument(exists=True, help=_INPUT_HELP)],
    follow_up: Annotated[Path, typer.Argument(exists=True, help=_INPUT_HELP)],
    output_directory: Annotated[
        Path, typer.Option("--out", file_okay=False, help="The output directory.")
    ],
    modality: Annotated[
        str | None, typer.Option(help="fundus, slo or octa, for both images.")
    ] = None,
    eye: Annotated[str | None, typer.Option(help="L or OS, R or OD, for both images.")] = None,
    um_per_px: Annotated[
        float | None, typer.Option(help="The baseline's pixel width in µm.")
    ] = None,
    fov_mm: Annotated[float | None, typer.Option(help="The baseline's field width in mm.")] = None,
) -> None:
    """Measure the change between two images of one eye.

    Images that do not register are a result, not an error: comparison.json gives the reason, and
    the exit status is 0.
    """
    # Imported here so that `--help` does not load the numeric stack.
    from retinome.batch import comparison

    result = comparison.compare(
        baseline,
        follow_up,
        modality=modality,
        eye=eye,
        um_per_px=um_per_px,
        fov_mm=fov_mm,
        output_directory=output_directory,
    )
    for note in result.notes:
        typer.echo(f"Note: {note}")
    typer.echo(_summarize_comparison(result))
    typer.echo(output_directory / comparison.COMPARISON_FILE_NAME)


def _summarize_comparison(comparison: Comparison) -> str:
    registration, biomarkers, vessels = (
        comparison.registration,
        comparison.biomarkers.values(),
        comparison.vessels,
    )
    if not registration.succeeded:
        return f"Not registered. {registration.reason}"
    summary = (
        f"Registered, with {registration.overlap_fraction:.0%} overlap and a residual of "
        f"{registration.residual_px:.1f} px. Changed: "
        f"{sum(change.is_significant for change in biomarkers)} of {len(biomarkers)} biomarkers, "
        f"{sum(vessel.width_px.is_significant for vessel in vessels)} of {len(vessels)} vessels."
    )
    if lesion_counts := Counter(lesion.status for lesion in comparison.lesions):
        summary += f" Lesions: {lesion_counts['new']} new, {lesion_counts['resolved']} resolved."
    return summary
