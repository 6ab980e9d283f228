"""The optional reports in the result directory of an analysis."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_json

from retinome.analysis import Analysis
from retinome.constants import ReportFormat
from retinome.errors import InvalidInputError
from retinome.exports.display_text import format_analysis_time
from retinome.runtime.atomic_write import write_atomically

REPORT_FILE_NAMES: dict[ReportFormat, str] = {
    "html": "report.html",
    "pdf": "report.pdf",
    "fhir": "fhir.json",
}
_ANALYSIS_ID_HEX_DIGITS = 32


def parse_report_formats(values: Iterable[str]) -> set[ReportFormat]:
    """Return the formats in `values`, each of which may list several with commas."""
    names = {name.strip().lower() for value in values for name in value.split(",")}
    if unknown_names := sorted(names - set(REPORT_FILE_NAMES)):
        raise InvalidInputError(
            f"--report is {unknown_names[0]!r}, but must be one of {', '.join(REPORT_FILE_NAMES)}."
        )
    return {name for name in REPORT_FILE_NAMES if name in names}


def list_report_formats(directory: Path) -> set[ReportFormat]:
    """Return the formats of the reports in `directory`."""
    return {
        name for name, file_name in REPORT_FILE_NAMES.items() if (directory / file_name).is_file()
    }


def write_reports(
    analysis: Analysis, image_name: str, directory: Path, report_formats: Iterable[ReportFormat]
) -> None:
    """Write the report of `analysis` to `directory`, in each of `report_formats`."""
    timestamp = datetime.now(UTC)
    image_name = image_name.encode(errors="replace").decode()
    for report_format in report_formats:
        with write_atomically(directory / REPORT_FILE_NAMES[report_format]) as path:
            path.write_bytes(_render_report(analysis, image_name, timestamp, report_format))


def _render_report(
    analysis: Analysis, image_name: str, timestamp: datetime, report_format: ReportFormat
) -> bytes:
    # Imported here so that a run without reports does not load their libraries.
    from retinome.exports.fhir import build_fhir_bundle
    from retinome.exports.report.html import render_html
    from retinome.exports.report.pdf import render_pdf

    if report_format == "fhir":
        # An equal result gets equal resource ids, so importing it twice adds no duplicates.
        digest = hashlib.sha256((image_name + analysis.result.model_dump_json()).encode())
        analysis_id = digest.hexdigest()[:_ANALYSIS_ID_HEX_DIGITS]
        return to_json(build_fhir_bundle(analysis.result, analysis_id, timestamp))
    identity = {"File": image_name} | format_analysis_time(timestamp)
    if report_format == "html":
        return render_html(analysis, identity).encode()
    return render_pdf(analysis, identity)
