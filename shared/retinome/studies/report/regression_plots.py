"""Plots of the out-of-fold estimates of an outcome. Each `plot_*` function returns an SVG data URL.

`estimates` and `values` hold each row's estimate and observed outcome.
"""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinome.studies.report.svg import render_as_svg_url, shorten_label
from retinome.types import FloatArray

_MAX_VECTOR_POINTS = 2000


@render_as_svg_url
def plot_estimates(estimates: FloatArray, values: FloatArray, outcome_name: str) -> Figure:
    """Plot `values` against `estimates`, with the line of identity."""
    name = shorten_label(outcome_name)
    figure, axes = _draw_points(estimates, values, f"Estimated {name}", f"Observed {name}")
    limits = [values.min(), values.max()]
    axes.plot(limits, limits, color="gray", linestyle=":", linewidth=1)
    return figure


@render_as_svg_url
def plot_residuals(estimates: FloatArray, values: FloatArray, outcome_name: str) -> Figure:
    """Plot `values` minus `estimates` against `estimates`."""
    x_label = f"Estimated {shorten_label(outcome_name)}"
    figure, axes = _draw_points(estimates, values - estimates, x_label, "Observed minus estimated")
    axes.axhline(0, color="gray", linestyle=":", linewidth=1)
    return figure


def _draw_points(x: FloatArray, y: FloatArray, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((4.2, 3.8))
    axes = figure.subplots()
    axes.scatter(x, y, s=12, alpha=0.6, linewidths=0, rasterized=len(x) > _MAX_VECTOR_POINTS)
    axes.set(xlabel=x_label, ylabel=y_label)
    return figure, axes
