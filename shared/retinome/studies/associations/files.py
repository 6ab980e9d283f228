"""The output files of a set of associations: the tables, the plots and the report."""

from retinome.studies.associations import plots
from retinome.studies.associations.schemas import Association, Associations
from retinome.studies.cohort.unit_twins import is_same_measure
from retinome.studies.report.environment import render_template
from retinome.studies.report.svg import decode_svg_url
from retinome.tabular.csv_writer import format_csv_line

_MAX_FOREST_ROWS = 25
_MAX_REPORT_ROWS = 1000
_CHANGE_FIELDS = {name for name in Association.model_fields if "change" in name}
_UNUSED_FIELDS_BY_MODEL = {
    "linear": {"event_count", "odds_ratio", "hazard_ratio", "ratio_ci_low", "ratio_ci_high"},
    "logistic": {"hazard_ratio"},
    "cox": {"odds_ratio", *_CHANGE_FIELDS},
}


def render_files(results: Associations) -> dict[str, bytes]:
    """Return the content of each file for `results`, by file name."""
    top_rows = _select_top_rows(results)
    forest_url, volcano_url = (
        plots.plot_forest(results, top_rows),
        plots.plot_volcano(results, top_rows),
    )
    estimated_rows = [row for row in results.associations if row.p_value is not None]
    report = render_template(
        "associations.html",
        results=results,
        rows=estimated_rows[:_MAX_REPORT_ROWS],
        estimate_count=len(estimated_rows),
        significant_count=sum(map(plots.is_significant, estimated_rows)),
        effect_title=plots.describe_effect(results),
        get_displayed_effect=plots.get_displayed_effect,
        is_significant=plots.is_significant,
        figures={
            "The smallest p-values (orange: q < 0.05)": forest_url,
            "Volcano plot of all biomarkers": volcano_url,
        },
    )
    return {
        "associations.csv": _format_csv(results).encode(),
        "associations.json": results.model_dump_json(indent=2).encode(),
        "forest.svg": decode_svg_url(forest_url),
        "volcano.svg": decode_svg_url(volcano_url),
        "report.html": report.encode(),
    }


def _select_top_rows(results: Associations) -> list[Association]:
    """Return the rows with the smallest p-values, with one unit of each measure."""
    rows: list[Association] = []
    for row in results.associations:
        if row.p_value is None or len(rows) == _MAX_FOREST_ROWS:
            break
        if not any(is_same_measure(row.biomarker, other.biomarker) for other in rows):
            rows.append(row)
    return rows


def _format_csv(results: Associations) -> str:
    unused_fields = _UNUSED_FIELDS_BY_MODEL[results.model]
    names = [name for name in Association.model_fields if name not in unused_fields]
    records = ([getattr(row, name) for name in names] for row in results.associations)
    return "".join(map(format_csv_line, [names, *records]))
