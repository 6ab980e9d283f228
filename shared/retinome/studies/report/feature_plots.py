"""Plots of feature values and SHAP values. Each `plot_*` function returns an SVG data URL.

`labels` holds each row's index into `class_names`.
"""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.stats import rankdata
from sklearn.manifold import TSNE

from retinome.studies.report.svg import render_as_svg_url, shorten_label
from retinome.types import FloatArray, IntArray

_SWARM_BIN_COUNT = 60
_MAX_SWARM_OFFSET_ROWS = 0.4
_MIN_SWARM_LEVEL_COUNT = 6
_HISTOGRAM_BIN_COUNT = 14
_MAX_PERPLEXITY = 30
_MAX_LABEL_LINE_LENGTH = 20


@render_as_svg_url
def plot_bars(values_by_name: Mapping[str, float], x_label: str) -> Figure:
    """Plot a horizontal bar for each entry of `values_by_name`."""
    figure = Figure((4.6, 0.8 + 0.26 * len(values_by_name)))
    axes = figure.subplots()
    axes.barh(range(len(values_by_name)), list(values_by_name.values()))
    _set_row_labels(axes, list(values_by_name))
    axes.set_xlabel(x_label)
    return figure


@render_as_svg_url
def plot_beeswarm(
    x: FloatArray, shap_values: FloatArray, feature_names: Sequence[str], unit: str
) -> Figure:
    """Plot `shap_values` in `unit`, colored by the rank of `x`; both are (rows, features)."""
    figure = Figure((7.5, 1 + 0.34 * len(feature_names)))
    axes = figure.subplots()
    bin_edges = np.linspace(shap_values.min(), shap_values.max(), _SWARM_BIN_COUNT)
    offsets = [_compute_swarm_offsets(np.digitize(values, bin_edges)) for values in shap_values.T]
    ranks = rankdata(x, axis=0, nan_policy="omit") / np.maximum((~np.isnan(x)).sum(0), 1)
    y_positions = np.column_stack(offsets) + np.arange(len(feature_names))
    points = axes.scatter(
        shap_values, y_positions, c=ranks, s=7, cmap="coolwarm", vmin=0, vmax=1, plotnonfinite=True
    )
    points.set(cmap=points.get_cmap().with_extremes(bad="black"), rasterized=True)
    axes.axvline(0, color="gray", linewidth=0.8)
    _set_row_labels(axes, feature_names)
    axes.set_xlabel(f"SHAP value ({unit})")
    figure.colorbar(points, label="Feature value").set_ticks([0, 1], labels=["low", "high"])
    return figure


@render_as_svg_url
def plot_pairs(
    x: FloatArray, labels: IntArray, feature_names: Sequence[str], class_names: Sequence[str]
) -> Figure:
    """Plot a scatter matrix of `x` (rows, features), with histograms on its diagonal."""
    feature_count = len(feature_names)
    figure = Figure((1.2 + 1.5 * feature_count, 1.2 + 1.4 * feature_count))
    axes_grid = figure.subplots(feature_count, feature_count, squeeze=False, sharex="col")
    for (row, column), axes in np.ndenumerate(axes_grid):
        if column > row:
            axes.set_visible(False)
            continue
        x_values = x[:, column]
        if row == column:
            bin_edges = np.histogram_bin_edges(x_values[~np.isnan(x_values)], _HISTOGRAM_BIN_COUNT)
            for label in range(len(class_names)):
                counts, _ = np.histogram(x_values[labels == label], bin_edges)
                axes.stairs(counts, bin_edges, fill=True, alpha=0.5, color=f"C{label}")
        else:
            _draw_scatter(axes, x_values, x[:, row], labels, marker_size=6)
        axes.locator_params(nbins=3)
        axes.tick_params(labelsize=7, labelleft=column == 0 and row > 0)
        is_bottom_row = row == feature_count - 1
        axes.set_xlabel(_wrap_label(feature_names[column]) if is_bottom_row else "", fontsize=8)
        axes.set_ylabel(_wrap_label(feature_names[row]) if column == 0 else "", fontsize=8)
    _add_legend(figure, class_names, "upper right")
    return figure


@render_as_svg_url
def plot_tsne(x_scaled: FloatArray, labels: IntArray, class_names: Sequence[str]) -> Figure:
    """Plot the t-SNE embedding of `x_scaled` (rows, features), which has no missing values."""
    perplexity = min(_MAX_PERPLEXITY, (len(labels) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
    figure = Figure((4.6, 3.8))
    axes = figure.subplots()
    x_values, y_values = tsne.fit_transform(x_scaled).T
    _draw_scatter(axes, x_values, y_values, labels, marker_size=16)
    axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    _add_legend(figure, class_names, "outside right upper")
    return figure


def _set_row_labels(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), list(map(shorten_label, names)))
    axes.set_ylim(len(names) - 0.4, -0.6)  # Inverted, so that the first row is at the top.


def _compute_swarm_offsets(bin_indices: IntArray) -> FloatArray:
    """Return vertical offsets that stack each bin's points alternately above and below zero."""
    ranks_in_bin = np.array(
        [np.count_nonzero(bin_indices[:row] == index) for row, index in enumerate(bin_indices)]
    )
    levels = (ranks_in_bin + 1) // 2 * (-1.0) ** ranks_in_bin
    level_count = max(np.abs(levels).max(), _MIN_SWARM_LEVEL_COUNT)
    return np.asarray(_MAX_SWARM_OFFSET_ROWS * levels / level_count)


def _draw_scatter(
    axes: Axes, x_values: FloatArray, y_values: FloatArray, labels: IntArray, marker_size: float
) -> None:
    colors = [f"C{label}" for label in labels]
    axes.scatter(
        x_values, y_values, c=colors, s=marker_size, alpha=0.7, linewidths=0, rasterized=True
    )


def _add_legend(
    figure: Figure,
    class_names: Sequence[str],
    location: Literal["upper right", "outside right upper"],
) -> None:
    handles = [
        Line2D([], [], color=f"C{label}", marker="o", linestyle="")
        for label in range(len(class_names))
    ]
    figure.legend(handles, list(map(shorten_label, class_names)), loc=location)


def _wrap_label(feature_name: str) -> str:
    text = shorten_label(feature_name).replace("_", " ").replace(".", " ")
    return textwrap.fill(text, _MAX_LABEL_LINE_LENGTH)
