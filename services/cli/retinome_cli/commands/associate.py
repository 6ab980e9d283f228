"""The `retinome associate` command."""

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
def associate(
    table_path: TableArgument,
    outcome: Annotated[
        str, make_column_option("A column of numbers or of classes; with --time, the event.")
    ],
    subject: SubjectOption,
    output_directory: OutputDirectoryOption,
    adjust: Annotated[list[str] | None, make_column_option("A covariate. Repeatable.")] = None,
    categorical: Annotated[
        list[str] | None, make_column_option("A covariate whose numbers are codes. Repeatable.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "--feature",
            metavar="NAME",
            help="A biomarker, or a pattern such as 'artery.*'. Repeatable; by default all.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, make_column_option("A column or a pattern not to test. Repeatable.")
    ] = None,
    time: Annotated[
        str | None, make_column_option("The time to the event or to censoring, for a Cox model.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The class that is a case or an event.")
    ] = None,
    control: Annotated[str | None, typer.Option(metavar="VALUE", help="The control class.")] = None,
    per: Annotated[
        float,
        typer.Option(
            metavar="NUMBER", help="Give each biomarker's change per this much of the outcome."
        ),
    ] = 1,
) -> None:
    """Regress an outcome on each biomarker, with covariates and errors clustered by subject.

    Writes associations.csv, associations.json, report.html, forest.svg and volcano.svg.
    """
    from retinome.base_schema import parse_fields
    from retinome.studies.associations.files import render_files
    from retinome.studies.associations.plan import plan_associations
    from retinome.studies.associations.plots import is_significant
    from retinome.studies.associations.runner import run_associations
    from retinome.studies.associations.schemas import AssociationDesign
    from retinome.tabular.reader import read_table_file

    design = parse_fields(
        AssociationDesign,
        outcome=outcome,
        subject=subject,
        adjust=adjust or [],
        categorical=categorical or [],
        features=features or [],
        ignore=ignore or [],
        time=time,
        positive=positive,
        control=control,
        per=per,
    )
    plan = plan_associations(read_table_file(table_path, design.columns), design)
    create_output_directory(output_directory)
    with open_progress_bar() as on_progress:
        results = run_associations(plan, on_progress)
    write_files(output_directory, render_files(results))
    for line in (*results.notes, *results.warnings):
        typer.echo(line)
    rows = [row for row in results.associations if row.p_value is not None]
    typer.echo(
        f"{sum(map(is_significant, rows))} of {len(rows)} biomarkers have q < 0.05 in a "
        f"{results.model} model, on {results.subject_count} subjects. "
        f"See {output_directory / 'report.html'}"
    )
