"""A small plot of values over time."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from reportlab.graphics.shapes import Circle, Drawing, Line, Rect, String
from reportlab.lib.colors import HexColor, white

from retinome.exports.report.pdf_layout import FONT
from retinome.exports.timeline.schemas import NormalRange

_LEFT_MARGIN_PT = 30
_BOTTOM_MARGIN_PT = 9
_PADDING_PT = 5
_FONT_SIZE_PT = 5.8
_MARKER_RADII_PT = (2.4, 1.6)
_AXIS_COLOR = HexColor("#9aa5b1")
_TEXT_COLOR = HexColor("#52606d")
_MIN_SPAN_FRACTION = 0.1
"""Of the mean value, so that a negligible difference does not fill the plot."""


class Sample(NamedTuple):
    """One value of a curve."""

    day: date
    value: float
    is_gradable: bool = True
    normal_range: NormalRange | None = None


class Curve(NamedTuple):
    """Samples of one color, oldest first."""

    color: str
    samples: list[Sample]
    is_connected: bool = True
    band: tuple[float, float] | None = None
    """The values that do not differ detectably from the baseline."""


def draw_plot(
    curves: Sequence[Curve],
    days: tuple[date, date],
    size_pt: tuple[float, float],
    limits: tuple[float, float] | None = None,
) -> Drawing:
    """Return `curves` from the first to the last of `days`, on a value axis of `limits`.

    By default the axis covers the gradable values. An ungradable one is hollow, and is clipped.
    """
    (width_pt, height_pt), (low, high) = size_pt, limits or _find_limits(curves)
    left_pt, right_pt = _LEFT_MARGIN_PT + _PADDING_PT, width_pt - _PADDING_PT
    bottom_pt, top_pt = _BOTTOM_MARGIN_PT + _PADDING_PT, height_pt - _PADDING_PT

    def get_x(day: date) -> float:
        fraction = (day - days[0]) / (days[1] - days[0]) if days[1] > days[0] else 0.5
        return left_pt + fraction * (right_pt - left_pt)

    def get_y(value: float) -> float:
        return bottom_pt + min(max((value - low) / (high - low), 0), 1) * (top_pt - bottom_pt)

    drawing = Drawing(width_pt, height_pt)
    for curve in curves:
        if curve.band:
            y0, y1 = map(get_y, curve.band)
            fill = {"fillColor": HexColor(curve.color), "fillOpacity": 0.1, "strokeColor": None}
            drawing.add(Rect(_LEFT_MARGIN_PT, y0, width_pt - _LEFT_MARGIN_PT, y1 - y0, **fill))
    for x, y in ((_LEFT_MARGIN_PT, height_pt), (width_pt, _BOTTOM_MARGIN_PT)):
        stroke = {"strokeColor": _AXIS_COLOR, "strokeWidth": 0.4}
        drawing.add(Line(_LEFT_MARGIN_PT, _BOTTOM_MARGIN_PT, x, y, **stroke))
    for value in (low, high):
        text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        drawing.add(_make_label(_LEFT_MARGIN_PT - 2, get_y(value) - 2, text, "end"))
    if days[1] > days[0]:
        drawing.add(_make_label(_LEFT_MARGIN_PT, 1, days[0].isoformat(), "start"))
        drawing.add(_make_label(width_pt, 1, days[1].isoformat(), "end"))
    else:
        drawing.add(_make_label(get_x(days[0]), 1, days[0].isoformat(), "middle"))
    for curve in curves:
        color = HexColor(curve.color)
        # The first color has larger markers, so that they show behind equal values of the other.
        radius_pt = _MARKER_RADII_PT[curve.color != curves[0].color]
        points = [
            (get_x(item.day), get_y(item.value)) for item in curve.samples if item.is_gradable
        ]
        for start, end in pairwise(points if curve.is_connected else ()):
            drawing.add(Line(*start, *end, strokeColor=color, strokeWidth=0.9))
        for sample in curve.samples:
            x = get_x(sample.day)
            if bounds := sample.normal_range:
                stroke = {"strokeColor": _AXIS_COLOR, "strokeWidth": 2, "strokeOpacity": 0.5}
                drawing.add(Line(x, get_y(bounds.low), x, get_y(bounds.high), **stroke))
            fill = {"fillColor": color if sample.is_gradable else white, "strokeColor": color}
            drawing.add(Circle(x, get_y(sample.value), radius_pt, strokeWidth=0.6, **fill))
    return drawing


def _find_limits(curves: Sequence[Curve]) -> tuple[float, float]:
    samples = [sample for curve in curves for sample in curve.samples]
    values = [sample.value for sample in samples if sample.is_gradable]
    values = values or [sample.value for sample in samples]
    is_nonnegative = min(values) >= 0
    values += [bound for curve in curves for bound in curve.band or ()]
    for sample in samples:
        values += [sample.normal_range.low, sample.normal_range.high] if sample.normal_range else []
    center = (min(values) + max(values)) / 2
    span = max(max(values) - min(values), _MIN_SPAN_FRACTION * abs(center)) or 2
    low, high = center - span / 2, center + span / 2
    return max(low, 0) if is_nonnegative else low, high


def _make_label(x_pt: float, y_pt: float, text: str, anchor: str) -> String:
    style = {"fontName": FONT, "fontSize": _FONT_SIZE_PT, "fillColor": _TEXT_COLOR}
    return String(x_pt, y_pt, text, textAnchor=anchor, **style)
