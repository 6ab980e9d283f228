"""The `retinome study` command."""

from pathlib import Path
from typing import Annotated

import typer

from retinome.errors import InvalidInputError
from retinome_cli.commands.analyze import analyze
from retinome_cli.table_commands import (
    create_output_directory,
    make_column_option,
    open_progress_bar,
)

commands = typer.Typer()

_MEASUREMENTS_DIRECTORY_NAME = "measurements"


@commands.command()
def study(
    table_path: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE", help="A table with one row per image, or an OCTA-500 directory."
        ),
    ],
    label: Annotated[
        str,
        typer.Option(
            "--label",
            "--outcome",
            metavar="COLUMN",
            help="The column with each row's class, or with a continuous outcome.",
        ),
    ],
    subject: Annotated[str, make_column_option("The column with each row's subject id.")],
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The output directory.")
    ],
    positive: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The class to detect, against the others.")
    ] = None,
    control: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE",
            help="The control class; with --positive, one or more, separated by commas.",
        ),
    ] = None,
    recipe_name: Annotated[
        str,
        typer.Option(
            "--recipe", metavar="NAME", help="default, slo-ms, octa-disease or fundus-npdr."
        ),
    ] = "default",
    ignore: Annotated[
        list[str] | None,
        make_column_option("Exclude from the features and screen as a confounder. Repeatable."),
    ] = None,
    age: Annotated[
        str | None, make_column_option("The age column, to match the test set on.")
    ] = None,
    sex: Annotated[
        str | None, make_column_option("The sex column, to match the test set on.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="classification or regression. Default: regression for over 12 numbers."),
    ] = None,
    adjust: Annotated[
        list[str] | None,
        make_column_option(
            "A covariate: measure what the retina adds to a model on it. Repeatable."
        ),
    ] = None,
    merge: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=A,B",
            help="Merge labels into a class; CLASS=* merges all other cases. Repeatable.",
        ),
    ] = None,
    operating_point: Annotated[
        str | None,
        typer.Option(metavar="RULE", help="youden, sensitivity=0.9 or specificity=0.9."),
    ] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(help="Adjust the probabilities to this prevalence, such as 0.05."),
    ] = None,
    external_table_path: Annotated[
        Path | None,
        typer.Option("--external", metavar="TABLE", help="An external cohort to test on."),
    ] = None,
    classifier_name: Annotated[
        str | None, typer.Option("--name", help="The classifier's name; by default that of DIR.")
    ] = None,
) -> None:
    """Train and validate a classifier, or a model of a continuous outcome, on a labelled table.

    Writes study.json, report.html, predictions.csv, tables/, figures/ and classifier.json, which
    `analyze --classifier DIR` applies.
    """
    from retinome.base_schema import parse_fields
    from retinome.studies.cohort.columns import Design
    from retinome.studies.plan import plan_study
    from retinome.studies.recipes import get_recipe
    from retinome.tabular.reader import read_table_file

    design = parse_fields(
        Design,
        label=label,
        subject=subject,
        positive=positive,
        control=control,
        ignore=ignore or [],
        age=age,
        sex=sex,
        task=task,
        adjust=adjust or [],
        merge=merge or [],
        operating_point=operating_point,
        prevalence=prevalence,
    )
    recipe = get_recipe(recipe_name)
    if table_path.is_dir():
        table_path = _measure_octa500(table_path, output_directory / _MEASUREMENTS_DIRECTORY_NAME)
    plan = plan_study(
        read_table_file(table_path, design.columns),
        design,
        recipe,
        read_table_file(external_table_path, design.columns) if external_table_path else None,
    )
    create_output_directory(output_directory)

    # These imports take seconds, so they come after the validation.
    from retinome.studies.runner import run_study
    from retinome_cli.study_output import summarize_results, write_artifacts

    with open_progress_bar() as on_progress:
        artifacts = run_study(plan, classifier_name or output_directory.resolve().name, on_progress)
    input_paths = [path for path in (table_path, external_table_path) if path]
    write_artifacts(artifacts, output_directory, input_paths)
    for line in (
        *artifacts.study.notes,
        *artifacts.study.warnings,
        *summarize_results(artifacts.study),
    ):
        typer.echo(line)
    typer.echo(f"See {output_directory / 'report.html'}")


def _measure_octa500(directory: Path, output_directory: Path) -> Path:
    """Analyze the OCTA-500 data set in `directory`, and return the path of its labeled table."""
    from retinome.batch.octa500 import find_octa500_items
    from retinome.batch.output_directory import TABLE_FILE_NAME

    files = [path for path in directory.rglob("*", recurse_symlinks=True) if path.is_file()]
    if not find_octa500_items(files)[0]:
        raise InvalidInputError(
            f"{directory} is a directory, but not one of OCTA-500. Give a table with the labels, "
            f"such as the {TABLE_FILE_NAME} of `retinome analyze --manifest`."
        )
    create_output_directory(output_directory)
    analyze([directory], output_directory)
    return output_directory / TABLE_FILE_NAME
