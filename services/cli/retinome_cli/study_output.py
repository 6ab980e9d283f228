"""The files and the summary that `retinome study` writes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from retinome.errors import InvalidInputError
from retinome.studies.outputs.archive import collect_study_files
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.runner import StudyArtifacts
from retinome.studies.schemas import Study
from retinome_cli.table_commands import write_files


def write_artifacts(
    artifacts: StudyArtifacts, directory: Path, input_paths: Sequence[Path]
) -> None:
    """Write the study's files, and remove those that only an earlier study in `directory` had."""
    files = collect_study_files(
        artifacts.study.model_dump_json(indent=2),
        artifacts.report_html,
        artifacts.classifier.to_bytes(),
        artifacts.files,
    )
    resolved_inputs = {path.resolve() for path in input_paths}
    for name in files:
        if (directory / name).resolve() in resolved_inputs:
            raise InvalidInputError(
                f"The study would overwrite its input {directory / name}. Give another --out."
            )
    previous_names = set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        previous_names = set(json.loads((directory / "study.json").read_bytes())["files"])
    for path in (
        *directory.glob("*.csv"),
        *directory.glob("tables/*"),
        *directory.glob("figures/*"),
    ):
        is_stale = path.relative_to(directory).as_posix() in previous_names
        if is_stale and path.resolve() not in resolved_inputs:
            path.unlink()
    write_files(directory, files)


def summarize_results(results: Study | RegressionStudy) -> list[str]:
    """Return a line on the performance in `results`, its covariates and its operating point."""
    performance = results.performance
    if results.format == "retinome-study/1":
        metric, title = "auroc", "AUROC"
        detail = f"accuracy {results.performance.accuracy:.2f}"
    else:
        metric, title = "r2", "R²"
        detail = f"mean absolute error {results.performance.mae:.3g}"
    low, high = performance.intervals[metric]
    lines = [
        f"Nested {title} {getattr(performance, metric):z.2f} ({low:z.2f} to {high:z.2f}), "
        f"{detail}, on {performance.subjects} subjects."
    ]
    if covariates := results.covariates:
        gain = covariates.gains[metric]
        lines.append(
            f"{title} of {', '.join(covariates.columns)}: {getattr(covariates.alone, metric):z.3f} "
            f"alone, {getattr(covariates.with_retina, metric):z.3f} with the retina; gain "
            f"{gain.value:+z.3f} ({gain.interval[0]:+z.3f} to {gain.interval[1]:+z.3f})."
        )
    if results.format == "retinome-study/1" and (point := results.operating_point):
        lines.append(
            f"At the threshold {point.threshold:.3g} ({point.rule}): sensitivity "
            f"{point.sensitivity:.2f}, specificity {point.specificity:.2f}."
        )
    return lines
