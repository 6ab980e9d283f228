"""Render a timeline as one A4 page of trend plots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import batched, chain, islice
from math import ceil

from reportlab.graphics.shapes import Drawing
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, Spacer

from retinome.constants import Eye
from retinome.errors import InvalidInputError
from retinome.exports import display_text
from retinome.exports.report import pdf_layout as layout
from retinome.exports.timeline.plots import Curve, Sample, draw_plot
from retinome.exports.timeline.schemas import Series, Timeline
from retinome.exports.visit_text import format_visit
from retinome.request_metadata import Visit
from retinome.text import format_list
from retinome.timestamps import get_local_date

_MAX_BIOMARKER_COUNT = 16
_MAX_SECTION_COUNT = 4
_MAX_ROW_COUNT = 6
_COLUMN_COUNT = 4
_COLUMN_WIDTH_PT = layout.CONTENT_WIDTH_PT / _COLUMN_COUNT
_PLOT_WIDTH_PT = _COLUMN_WIDTH_PT - 10
_MAX_PLOT_HEIGHT_PT = 90
_TOTAL_PLOT_HEIGHT_PT = 420
_EYE_COLORS: dict[Eye | None, str] = {"R": "#c2410c", "L": "#1d4ed8", None: "#52606d"}
_EYE_ABBREVIATIONS: dict[Eye | None, str] = {"R": "OD", "L": "OS", None: "Eye unknown"}
_PLOT_TITLE_STYLE = ParagraphStyle(
    "plot", layout.BOLD_STYLE, fontSize=6.6, leading=8.2, rightIndent=8
)
_LEGEND = (
    "Orange: right eye (OD). Blue: left eye (OS). Hollow: ungradable. Shaded: within the smallest "
    "detectable change of the first visit. Grey bar: reference range. A change (Δ) is from the "
    "first to the last gradable visit. Asymmetry is OD minus OS on the last day with both, as a "
    "percentage of their mean. Images are not registered: confirm a change with a comparison."
)


def render_timeline_pdf(timeline: Timeline, biomarker_names: Sequence[str] = ()) -> bytes:
    """Return `timeline` as a PDF that plots `biomarker_names`, by default the key biomarkers.

    Raises InvalidInputError for too many names, or for one that no visit has.
    """
    _validate_names(timeline, biomarker_names)
    layout.register_fonts()
    patient = Visit(patient_id=timeline.patient_id, patient_id_issuer=timeline.patient_id_issuer)
    flowables = [
        layout.build_paragraph("Patient timeline", layout.TITLE_STYLE),
        layout.build_paragraph(display_text.RESEARCH_USE_NOTICE, layout.NOTICE_STYLE),
        *layout.build_metadata(format_visit(patient)),
    ]
    sections, notes = _group_sections(timeline), list(timeline.notes)
    if omitted_count := len(sections[_MAX_SECTION_COUNT:]):
        notes.append(f"{omitted_count} older groups of images are only in the JSON timeline.")
        sections = sections[:_MAX_SECTION_COUNT]
    for section in sections:
        flowables += _build_section(timeline, section, biomarker_names, len(sections))
    if not sections:
        flowables.append(layout.build_paragraph("No analysed image has a date."))
    flowables.append(Spacer(0, 6))
    flowables += [layout.build_paragraph(text, layout.SMALL_STYLE) for text in (_LEGEND, *notes)]
    return layout.render_page("Patient timeline", flowables)


def _validate_names(timeline: Timeline, names: Sequence[str]) -> None:
    if len(names) > _MAX_BIOMARKER_COUNT:
        raise InvalidInputError(
            f"biomarkers has {len(names)} names, and the limit is {_MAX_BIOMARKER_COUNT}."
        )
    measured_names = {name for series in timeline.series for name in series.biomarkers}
    if unknown_names := [name for name in names if name not in measured_names]:
        raise InvalidInputError(f"No visit has a value of {format_list(unknown_names)}.")


def _group_sections(timeline: Timeline) -> list[list[Series]]:
    """Return the dated series, with both eyes of one protocol together, most recent first."""
    sections: dict[str, list[Series]] = defaultdict(list)
    for series in timeline.series:
        if _list_days([series]):
            sections[_format_protocol(series)].append(series)
    return sorted(sections.values(), key=lambda section: max(_list_days(section)), reverse=True)


def _format_protocol(series: Series) -> str:
    centering = {"disc": "disc-centred", "macula": "macula-centred", "other": "off-centre"}
    parts = (
        display_text.MODALITY_NAMES[series.modality],
        series.scan_width_mm and f"{series.scan_width_mm} mm",
        centering.get(series.centering or ""),
        f"definitions {series.definitions}",
    )
    return " · ".join(part for part in parts if part)


def _list_days(section: Sequence[Series]) -> list[date]:
    visits = (visit for series in section for visit in series.visits)
    return [get_local_date(visit.acquired_at) for visit in visits if visit.acquired_at]


def _build_section(
    timeline: Timeline, section: list[Series], names: Sequence[str], section_count: int
) -> Iterator[Flowable]:
    """Yield the heading and the plots of `section`, in its share of the page."""
    probabilities = _collect_prediction_curves(section)
    max_count = _COLUMN_COUNT * max(_MAX_ROW_COUNT // section_count, 1)
    if not names:
        key_names = dict.fromkeys(name for series in section for name in series.key_biomarkers)
        probabilities = dict(islice(probabilities.items(), max_count // 2))
        names = list(key_names)[: max_count - len(probabilities)]
    curves_by_name = {name: _collect_biomarker_curves(section, name) for name in names}
    row_count = ceil((len(names) + len(probabilities)) / _COLUMN_COUNT) * section_count
    size_pt = _PLOT_WIDTH_PT, min(_TOTAL_PLOT_HEIGHT_PT / max(row_count, 1), _MAX_PLOT_HEIGHT_PT)
    days = _list_days(section)
    span = min(days), max(days)
    biomarker_cells = (
        (_format_title(name), draw_plot(curves, span, size_pt), _describe(timeline, section, name))
        for name, curves in curves_by_name.items()
        if curves
    )
    prediction_cells: Iterator[tuple[str, Drawing, list[Flowable]]] = (
        (title, draw_plot(curves, span, size_pt, limits), [])
        for (title, limits), curves in probabilities.items()
    )
    counts = (f"{_EYE_ABBREVIATIONS[series.eye]} {len(series.visits)}" for series in section)
    yield Spacer(0, 6)
    heading = f"{_format_protocol(section[0])} · images: {', '.join(counts)}"
    yield layout.build_paragraph(heading, layout.HEADING_STYLE)
    for cells in batched(chain(biomarker_cells, prediction_cells), _COLUMN_COUNT, strict=False):
        titles, plots, captions = zip(*cells, strict=True)
        widths_pt = [_COLUMN_WIDTH_PT] * len(cells)
        title_cells = [layout.build_paragraph(title, _PLOT_TITLE_STYLE) for title in titles]
        for row in (title_cells, plots, captions):
            yield layout.build_columns([cell or "" for cell in row], widths_pt)
        yield Spacer(0, 5)


def _format_title(name: str) -> str:
    unit, label = display_text.get_unit(name), display_text.format_biomarker_name(name)
    return label if unit in ("ratio", "dimensionless", "count") else f"{label} ({unit})"


def _make_curve(series: Series, values: Sequence[float | None], name: str | None = None) -> Curve:
    """Return the dated `values` of `series`, with the reference ranges of the biomarker `name`."""
    ranges = series.biomarkers[name].reference_ranges if name else [None] * len(values)
    samples = [
        Sample(get_local_date(visit.acquired_at), value, visit.gradable, normal_range)
        for visit, value, normal_range in zip(series.visits, values, ranges, strict=True)
        if visit.acquired_at and value is not None
    ]
    return Curve(_EYE_COLORS[series.eye], samples, is_connected=series.eye is not None)


def _collect_biomarker_curves(section: Sequence[Series], name: str) -> list[Curve]:
    curves = []
    for series in section:
        if trend := series.biomarkers.get(name):
            curve = _make_curve(series, trend.values, name)
            if (threshold := trend.smallest_detectable_change) is not None:
                baseline = next(sample.value for sample in curve.samples if sample.is_gradable)
                curve = curve._replace(band=(baseline - threshold, baseline + threshold))
            curves.append(curve._replace(is_connected=trend.change is not None))
    return [curve for curve in curves if curve.samples]


def _collect_prediction_curves(
    section: Sequence[Series],
) -> dict[tuple[str, tuple[float, float] | None], list[Curve]]:
    """Return the curves of each non-control class and each estimate, by title and axis limits."""
    curves: dict[tuple[str, tuple[float, float] | None], list[Curve]] = defaultdict(list)
    for series in section:
        for prediction in series.predictions:
            for label, values in islice(prediction.probabilities.items(), 1, None):
                label = display_text.format_identifier(label)
                title = f"Probability of {label} ({prediction.classifier})"
                curves[title, (0, 1)].append(_make_curve(series, values))
        for estimate in series.estimates:
            title = f"Estimate of {estimate.outcome} ({estimate.classifier})"
            curves[title, None].append(_make_curve(series, estimate.values))
    return {key: items for key, items in curves.items() if any(item.samples for item in items)}


def _describe(timeline: Timeline, section: Sequence[Series], name: str) -> list[Flowable]:
    """Return a line with each eye's change in the biomarker `name`, and one with its asymmetry."""
    lines = []
    for series in section:
        if not (trend := series.biomarkers.get(name)):
            continue
        text = f"no change computed: {trend.reason}"
        if trend.change is not None:
            verdicts = {True: ", detectable", False: ", within variability", None: ""}
            change = display_text.format_quantity(name, trend.change)
            text = f"Δ {'+' if trend.change > 0 else ''}{change}{verdicts[trend.is_significant]}"
        elif len(series.visits) == 1:
            text = display_text.format_quantity(name, trend.values[0])
        style = _PLOT_TITLE_STYLE if trend.is_significant else layout.SMALL_STYLE
        style = ParagraphStyle("change", style, textColor=_EYE_COLORS[series.eye])
        lines.append(layout.build_paragraph(f"{_EYE_ABBREVIATIONS[series.eye]}: {text}", style))
    analysis_ids = {visit.analysis_id for series in section for visit in series.visits}
    fractions = [
        asymmetry.biomarkers[name].relative_difference or 0
        for asymmetry in timeline.asymmetry
        if asymmetry.right_analysis_id in analysis_ids and name in asymmetry.biomarkers
    ]
    if fractions:
        lines.append(layout.build_paragraph(f"Asymmetry: {fractions[-1]:+.1%}", layout.SMALL_STYLE))
    return lines
