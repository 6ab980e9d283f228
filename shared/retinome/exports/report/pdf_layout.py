"""The fonts, styles and building blocks of a one-page A4 PDF."""

import io
from collections.abc import Iterator, Mapping
from functools import cache
from html import escape
from importlib.resources import files
from itertools import groupby
from typing import Any

from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, KeepInFrame, Paragraph, Table

from retinome.exports.report.shaped_text import ShapedText, needs_shaping

_MARGIN_PT = 34
CONTENT_WIDTH_PT = A4[0] - 2 * _MARGIN_PT
_CONTENT_HEIGHT_PT = A4[1] - 2 * _MARGIN_PT
_LABEL_WIDTH_PT = 56

# PDF's built-in fonts lack most letters outside western Europe; these ship with matplotlib.
FONT = "DejaVuSans"
_BOLD_FONT = "DejaVuSans-Bold"
BODY_STYLE = ParagraphStyle("body", fontName=FONT, fontSize=7.8, leading=10.2, textColor="#1f2933")
BOLD_STYLE = ParagraphStyle("bold", BODY_STYLE, fontName=_BOLD_FONT)
VALUE_STYLE = ParagraphStyle("value", BODY_STYLE, alignment=TA_RIGHT)
SMALL_STYLE = ParagraphStyle("small", BODY_STYLE, fontSize=6.6, leading=8.6, textColor="#52606d")
TITLE_STYLE = ParagraphStyle("title", BOLD_STYLE, fontSize=14, leading=19)
HEADING_STYLE = ParagraphStyle("heading", BOLD_STYLE, fontSize=9.5, leading=14)
NOTICE_STYLE = ParagraphStyle("notice", BOLD_STYLE, textColor="#9a3412", spaceAfter=3)
ALL_CELLS = (0, 0), (-1, -1)
_PADDINGS = ("TOPPADDING", "BOTTOMPADDING", "LEFTPADDING", "RIGHTPADDING")
_METADATA_SEPARATOR = " &nbsp; &nbsp; "


def render_page(title: str, flowables: list[Flowable]) -> bytes:
    """Return a PDF of `flowables`, scaled down to fit one page. Equal inputs give equal bytes."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, A4, invariant=True, initialFontName=FONT, lang="en")
    canvas.setTitle(title)
    canvas.setAuthor("Retinome")
    frame = Frame(_MARGIN_PT, _MARGIN_PT, CONTENT_WIDTH_PT, _CONTENT_HEIGHT_PT, 0, 0, 0, 0)
    content = KeepInFrame(CONTENT_WIDTH_PT, _CONTENT_HEIGHT_PT, flowables, mode="shrink")
    frame.addFromList([content], canvas)
    canvas.save()
    return buffer.getvalue()


@cache
def register_fonts() -> None:
    """Register the fonts of the styles. Call it before building a flowable."""
    for name in (FONT, _BOLD_FONT):
        path = files("matplotlib") / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"
        pdfmetrics.registerFont(TTFont(name, str(path)))
    pdfmetrics.registerFontFamily(FONT, bold=_BOLD_FONT)


def build_metadata(metadata: Mapping[str, str]) -> Iterator[Flowable]:
    """Yield `metadata` as running text, with a row of its own for each value that is shaped."""
    widths_pt = [_LABEL_WIDTH_PT, CONTENT_WIDTH_PT - _LABEL_WIDTH_PT]
    for is_shaped, items in groupby(metadata.items(), lambda item: needs_shaping(item[1], FONT)):
        if is_shaped:
            for label, value in items:
                cells = [build_paragraph(f"{label}:", BOLD_STYLE), build_paragraph(value)]
                yield build_columns(cells, widths_pt)
        else:
            entries = (
                f"<b>{escape(label).replace(' ', '&nbsp;')}:</b>&nbsp;{escape(value)}"
                for label, value in items
            )
            yield Paragraph(_METADATA_SEPARATOR.join(entries), BODY_STYLE)


def build_columns(cells: list[Any], widths_pt: list[float]) -> Flowable:
    """Return `cells` side by side, without padding or lines."""
    style = [("VALIGN", *ALL_CELLS, "TOP"), *((name, *ALL_CELLS, 0) for name in _PADDINGS)]
    return Table([cells], widths_pt, style=style, hAlign="LEFT")


def build_table(rows: list[list[Any]], widths_pt: list[float], padding_pt: float) -> Flowable:
    """Return a table with a thin line below each row."""
    style = [
        ("VALIGN", *ALL_CELLS, "MIDDLE"),
        ("LINEBELOW", *ALL_CELLS, 0.4, "#e4e7eb"),
        ("FONTNAME", *ALL_CELLS, FONT),
        *((name, *ALL_CELLS, padding_pt) for name in _PADDINGS),
    ]
    return Table(rows, widths_pt, style=style, hAlign="LEFT")


def build_paragraph(text: str, style: ParagraphStyle = BODY_STYLE) -> Flowable:
    """Return the plain `text`, in any script, as a paragraph of `style`."""
    if needs_shaping(text, style.fontName):
        return ShapedText(text, style)
    return Paragraph(escape(text), style)
