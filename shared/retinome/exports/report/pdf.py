"""Render the report as one A4 page of PDF."""

import io
from collections.abc import Mapping
from html import escape

from reportlab.graphics.shapes import Drawing, Rect
from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, Image, Paragraph, Spacer, Table

from retinome.analysis import Analysis
from retinome.exports.report.content import Measurement, Report, build_report
from retinome.exports.report.figures import Figure
from retinome.exports.report.pdf_layout import (
    ALL_CELLS,
    BODY_STYLE,
    BOLD_STYLE,
    CONTENT_WIDTH_PT,
    HEADING_STYLE,
    NOTICE_STYLE,
    SMALL_STYLE,
    TITLE_STYLE,
    VALUE_STYLE,
    build_columns,
    build_metadata,
    build_paragraph,
    build_table,
    register_fonts,
    render_page,
)
from retinome.exports.report.sectors import SectorTable
from retinome.exports.report.waterfall import TOTAL_COLOR, Step, Waterfall

_OUTSIDE_RANGE_STYLE = NOTICE_STYLE.clone("outside", fontSize=SMALL_STYLE.fontSize, spaceAfter=0)
_COLUMN_WIDTH_PT = CONTENT_WIDTH_PT / 2 - 6
_MAX_FIGURE_HEIGHT_PT = 215
_FIGURE_GAP_PT = 6
_SECTOR_LABEL_WIDTH_PT = 105
_WATERFALL_COLUMN_WIDTHS_PT = [fraction * CONTENT_WIDTH_PT for fraction in (0.39, 0.13, 0.24, 0.24)]
_BAR_INSET_PT = 6
_BAR_HEIGHT_PT = 7.5
_MIN_BAR_WIDTH_PT = 1.5


def render_pdf(analysis: Analysis, identity: Mapping[str, str] | None = None) -> bytes:
    """Return the report of `analysis` as a PDF, headed by the labels and values of `identity`.

    Content that exceeds one page is scaled down. Equal inputs give identical bytes.
    """
    register_fonts()
    report = build_report(analysis, identity or {})
    flowables = [
        *_build_header(report),
        *map(_build_figure_row, report.figure_rows),
        *_build_legend(report),
        *_build_biomarker_section(report),
    ]
    for table in report.sector_tables:
        flowables += _build_sector_section(table)
    for waterfall in report.waterfalls:
        flowables += _build_waterfall_section(waterfall)
    for sentence in report.missing_predictions:
        flowables += [Spacer(0, 8), build_paragraph(sentence)]
    flowables += [Spacer(0, 8), build_paragraph(report.versions, SMALL_STYLE)]
    return render_page(report.title, flowables)


def _build_header(report: Report) -> list[Flowable]:
    background = ("BACKGROUND", *ALL_CELLS, "#e3f4e8" if report.gradable else "#fde8e4")
    quality = build_paragraph(report.quality, BOLD_STYLE)
    return [
        build_paragraph(report.title, TITLE_STYLE),
        build_paragraph(report.notice, NOTICE_STYLE),
        *build_metadata(report.metadata),
        Spacer(0, 5),
        Table([[quality]], [CONTENT_WIDTH_PT], style=[background], hAlign="LEFT"),
        Spacer(0, 5),
    ]


def _build_figure_row(figures: list[Figure]) -> Flowable:
    column_width_pt = CONTENT_WIDTH_PT / len(figures)
    size_pt = column_width_pt - _FIGURE_GAP_PT, _MAX_FIGURE_HEIGHT_PT
    cells = [
        [
            build_paragraph(figure.title, SMALL_STYLE),
            Image(io.BytesIO(figure.jpeg), *size_pt, kind="proportional", hAlign="LEFT"),
            Spacer(0, 3),
        ]
        for figure in figures
    ]
    return build_columns(cells, [column_width_pt] * len(figures))


def _build_legend(report: Report) -> list[Flowable]:
    entries = (
        f'<font color="{color}">■</font>&nbsp;{escape(label).replace(" ", "&nbsp;")}'
        for label, color in report.legend.items()
    )
    return [
        Paragraph(" &nbsp; ".join(entries), SMALL_STYLE),
        build_paragraph(report.caption, SMALL_STYLE),
    ]


def _build_biomarker_section(report: Report) -> list[Flowable]:
    """Return the key biomarkers in two columns, and the notes."""
    split_index = (len(report.biomarkers) + 1) // 2
    halves = report.biomarkers[:split_index], report.biomarkers[split_index:]
    return [
        Spacer(0, 6),
        build_paragraph("Key biomarkers", HEADING_STYLE),
        build_columns(
            [_build_biomarker_table(half) if half else "" for half in halves],
            [CONTENT_WIDTH_PT - _COLUMN_WIDTH_PT, _COLUMN_WIDTH_PT],
        ),
        Spacer(0, 4),
        *(build_paragraph(note, SMALL_STYLE) for note in report.notes),
    ]


def _build_biomarker_table(biomarkers: list[Measurement]) -> Flowable:
    rows = [
        [
            [
                build_paragraph(biomarker.label),
                build_paragraph(
                    biomarker.reason or biomarker.reference,
                    _OUTSIDE_RANGE_STYLE if biomarker.is_outside_range else SMALL_STYLE,
                ),
            ],
            build_paragraph(biomarker.value, VALUE_STYLE),
        ]
        for biomarker in biomarkers
    ]
    return build_table(rows, [0.75 * _COLUMN_WIDTH_PT, 0.25 * _COLUMN_WIDTH_PT], padding_pt=1.5)


def _build_sector_section(table: SectorTable) -> list[Flowable]:
    rows = [
        [build_paragraph(label), *(build_paragraph(cell, VALUE_STYLE) for cell in cells)]
        for label, cells in {"": table.columns, **table.rows}.items()
    ]
    column_count = len(table.columns)
    column_width_pt = (CONTENT_WIDTH_PT - _SECTOR_LABEL_WIDTH_PT) / column_count
    widths_pt = [_SECTOR_LABEL_WIDTH_PT, *[column_width_pt] * column_count]
    return [
        Spacer(0, 5),
        build_paragraph(table.title, HEADING_STYLE),
        build_table(rows, widths_pt, padding_pt=1.2),
    ]


def _build_waterfall_section(waterfall: Waterfall) -> list[Flowable]:
    rows = [_build_waterfall_row(step) for step in waterfall.steps]
    footnotes = (waterfall.legend, *waterfall.validation)
    return [
        Spacer(0, 8),
        build_paragraph(waterfall.headline, HEADING_STYLE),
        build_paragraph(waterfall.scope),
        Spacer(0, 3),
        build_table(rows, _WATERFALL_COLUMN_WIDTHS_PT, padding_pt=1.2),
        Spacer(0, 3),
        *(build_paragraph(footnote, SMALL_STYLE) for footnote in footnotes),
    ]


def _build_waterfall_row(step: Step) -> list[Flowable]:
    style = BOLD_STYLE if step.colour == TOTAL_COLOR else BODY_STYLE
    return [
        build_paragraph(step.label, style),
        build_paragraph(step.value, VALUE_STYLE),
        _draw_bar(step),
        build_paragraph(step.effect, ParagraphStyle("effect", style, textColor=step.colour)),
    ]


def _draw_bar(step: Step) -> Flowable:
    axis_width_pt = _WATERFALL_COLUMN_WIDTHS_PT[2] - 3 * _BAR_INSET_PT
    left_pt = _BAR_INSET_PT + min(step.start, step.end) * axis_width_pt
    width_pt = max(abs(step.end - step.start) * axis_width_pt, _MIN_BAR_WIDTH_PT)
    color = HexColor(step.colour)
    bar = Rect(left_pt, 0, width_pt, _BAR_HEIGHT_PT, fillColor=color, strokeColor=None)
    return Drawing(axis_width_pt + 2 * _BAR_INSET_PT, _BAR_HEIGHT_PT, bar)
