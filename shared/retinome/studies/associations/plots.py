"""The forest plot and the volcano plot. Each function returns an SVG data URL."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from retinome.studies.associations.schemas import Association, Associations
from retinome.studies.report.svg import render_as_svg_url, shorten_label
from retinome.types import FloatArray

MAX_Q_VALUE = 0.05
_MAX_ANNOTATION_COUNT = 6
_MAX_PLOTTED_LOG_RATIO = 7
_MIN_PLOTTED_P_VALUE = 1e-300
_SIGNIFICANT_COLOR = "C1"
_OTHER_COLOR = "#7a8691"


def describe_effect(results: Associations) -> str:
    """Return the name of the effect that the plots and the report's table show."""
    return {
        "linear": f"Change in {shorten_label(results.outcome)} per SD",
        "logistic": "Odds ratio per SD",
        "cox": "Hazard ratio per SD",
    }[results.model]


def is_significant(row: Association) -> bool:
    """Return True if the false discovery rate of `row` is under `MAX_Q_VALUE`."""
    return row.q_value is not None and row.q_value < MAX_Q_VALUE


@render_as_svg_url
def plot_forest(results: Associations, rows: Sequence[Association]) -> Figure:
    """Plot the effect and the interval of each of `rows`, which have estimates."""
    figure = Figure((8.2, 1.2 + 0.24 * len(rows)))
    axes = figure.subplots()
    effects, lows, highs = (
        _scale_effects(results, [getattr(row, name) for row in rows])
        for name in ("beta_per_sd", "ci_low", "ci_high")
    )
    colors = [_SIGNIFICANT_COLOR if is_significant(row) else _OTHER_COLOR for row in rows]
    positions = range(len(rows))
    axes.hlines(positions, lows, highs, colors=colors)
    axes.scatter(effects, positions, c=colors, marker="s", s=22, zorder=3)
    axes.set_yticks(positions, [shorten_label(row.biomarker) for row in rows])
    axes.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    value_axis = axes.secondary_yaxis("right")
    value_axis.set_yticks(positions, [_format_forest_row(row) for row in rows])
    value_axis.tick_params(length=0)
    value_axis.spines["right"].set_visible(False)
    _format_effect_axis(axes, results, f"{describe_effect(results)} (95% CI)")
    return figure


@render_as_svg_url
def plot_volcano(results: Associations, labeled_rows: Sequence[Association]) -> Figure:
    """Plot each effect against its p-value, and name the first significant `labeled_rows`."""
    figure = Figure((8.2, 4.4))
    axes = figure.subplots()
    rows = [row for row in results.associations if row.p_value is not None]
    for label, color, selected_rows in (
        (f"q ≥ {MAX_Q_VALUE}", _OTHER_COLOR, [row for row in rows if not is_significant(row)]),
        (f"q < {MAX_Q_VALUE}", _SIGNIFICANT_COLOR, list(filter(is_significant, rows))),
    ):
        points = _locate_points(results, selected_rows)
        axes.scatter(*points, c=color, s=16, linewidths=0, label=f"{label} ({len(selected_rows)})")
    _format_effect_axis(axes, results, describe_effect(results))
    axes.set_ylabel("\N{MINUS SIGN}log₁₀ p")
    axes.set_ylim(bottom=0)
    labeled_rows = list(filter(is_significant, labeled_rows))[:_MAX_ANNOTATION_COUNT]
    # The labels are stacked beside the plot, so that they cover neither points nor each other.
    for index, (row, *point) in enumerate(
        zip(labeled_rows, *_locate_points(results, labeled_rows), strict=True)
    ):
        axes.annotate(
            shorten_label(row.biomarker),
            (point[0], point[1]),
            (1.03, 0.97 - 0.07 * index),
            textcoords="axes fraction",
            fontsize=8,
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": "#c3cad1", "lw": 0.6, "relpos": (0, 0.5)},
        )
    axes.legend(loc="lower left", bbox_to_anchor=(1.0, 0))
    return figure


def _locate_points(
    results: Associations, rows: Sequence[Association]
) -> tuple[FloatArray, FloatArray]:
    p_values = np.array([row.p_value for row in rows], float)
    effects = _scale_effects(results, [row.beta_per_sd for row in rows])
    return effects, -np.log10(np.maximum(p_values, _MIN_PLOTTED_P_VALUE))


def _scale_effects(results: Associations, coefficients: Sequence[float | None]) -> FloatArray:
    """Return `coefficients` as they are plotted: as ratios, unless the model is linear."""
    values = np.array(coefficients, float)
    if results.model == "linear":
        return values
    return np.asarray(np.exp(np.clip(values, -_MAX_PLOTTED_LOG_RATIO, _MAX_PLOTTED_LOG_RATIO)))


def _format_effect_axis(axes: Axes, results: Associations, label: str) -> None:
    axes.axvline(int(results.model != "linear"), color="black", linewidth=0.7, zorder=0)
    axes.set_xlabel(label)
    if results.model != "linear":
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())


def get_displayed_effect(row: Association) -> tuple[float | None, float | None, float | None]:
    """Return the ratio of `row` if it has one, or else its coefficient, and their interval."""
    if row.ratio_ci_low is None:
        return row.beta_per_sd, row.ci_low, row.ci_high
    return row.odds_ratio or row.hazard_ratio, row.ratio_ci_low, row.ratio_ci_high


def _format_forest_row(row: Association) -> str:
    effect, low, high = (f"{value:#.3g}".rstrip(".") for value in get_displayed_effect(row))
    return f"{effect} ({low} to {high}), q = {row.q_value:.2g}"
