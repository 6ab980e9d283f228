"""The `retinome timeline` command."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def timeline(
    result_roots: Annotated[
        list[Path],
        typer.Argument(
            exists=True, file_okay=False, metavar="DIR...", help="Outputs of `retinome analyze`."
        ),
    ],
    output_directory: Annotated[
        Path, typer.Option("--out", file_okay=False, help="The output directory.")
    ],
    patient_id: Annotated[
        str | None, typer.Option(help="Required if the results are of several patients.")
    ] = None,
    patient_id_issuer: Annotated[
        str | None, typer.Option(help="Required if several issuers use the patient id.")
    ] = None,
    biomarker_names: Annotated[
        list[str] | None,
        typer.Option("--biomarker", help="A biomarker to plot. Repeatable. Default: the key ones."),
    ] = None,
) -> None:
    """Write one patient's results over visits to timeline.json and timeline.pdf."""
    # Imported here so that `--help` does not load the numeric stack.
    from retinome.batch.patient_results import find_patient_results
    from retinome.exports.timeline.builder import build_timeline
    from retinome.exports.timeline.pdf import render_timeline_pdf

    results = find_patient_results(result_roots, patient_id, patient_id_issuer)
    patient_timeline = build_timeline(results)
    pdf = render_timeline_pdf(patient_timeline, biomarker_names or ())
    output_directory.mkdir(parents=True, exist_ok=True)
    json_text = patient_timeline.model_dump_json(indent=2)
    (output_directory / "timeline.json").write_text(json_text, "utf-8")
    (output_directory / "timeline.pdf").write_bytes(pdf)
    typer.echo(f"{len(results)} images: {output_directory / 'timeline.pdf'}")
