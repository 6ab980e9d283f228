"""The `retinome reference-range` command."""

from typing import Annotated

import typer

from retinome_cli.table_commands import (
    OutputDirectoryOption,
    SubjectOption,
    TableArgument,
    create_output_directory,
    make_column_option,
    open_progress_bar,
    write_files,
)

commands = typer.Typer()


@commands.command()
def reference_range(
    table_path: TableArgument,
    subject: SubjectOption,
    output_directory: OutputDirectoryOption,
    age: Annotated[
        str | None, make_column_option("The age in years. Default: age_years or age.")
    ] = None,
    sex: Annotated[str | None, make_column_option("The sex, F or M. Default: sex.")] = None,
    label: Annotated[
        str | None, make_column_option("Each row's class. Default: every row is a control.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The control classes, separated by commas.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The range's name; by default that of DIR.")
    ] = None,
) -> None:
    """Fit percentiles of the key biomarkers by age and sex to a table's controls.

    Writes reference_range.json, summary.json, report.html and percentiles.svg.
    `analyze --reference-range DIR` applies it.
    """
    from retinome.studies.reference_fit.controls import load_controls
    from retinome.studies.reference_fit.runner import fit_reference_range
    from retinome.studies.reference_fit.schemas import ReferenceDesign
    from retinome.tabular.reader import read_table_file

    design = ReferenceDesign(subject=subject, age=age, sex=sex, label=label, control=control)
    controls = load_controls(read_table_file(table_path, design.columns), design)
    create_output_directory(output_directory)
    with open_progress_bar() as on_progress:
        summary, files = fit_reference_range(
            controls, name or output_directory.resolve().name, on_progress
        )
    write_files(output_directory, files)
    for line in (*summary.notes, *summary.warnings):
        typer.echo(line)
    typer.echo(
        f"Fitted {len(summary.biomarkers)} biomarkers to {summary.subject_count} controls. "
        f"See {output_directory / 'report.html'}"
    )
