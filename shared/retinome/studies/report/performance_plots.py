"""Plots of the out-of-fold predictions. Each `plot_*` function returns an SVG data URL.

`probabilities` has shape (rows, classes), and `labels` holds each row's index into `class_names`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from retinome.studies.report.svg import render_as_svg_url, shorten_label
from retinome.studies.statistics.metrics import list_positive_classes
from retinome.types import BoolArray, FloatArray, IntArray

_ROWS_PER_BIN = 25
_MIN_BIN_COUNT = 3
_MAX_BIN_COUNT = 10
_LEGEND_ROW_HEIGHT_IN = 0.2


@render_as_svg_url
def plot_roc(probabilities: FloatArray, labels: IntArray, class_names: Sequence[str]) -> Figure:
    """Plot the ROC curve of each positive class."""
    figure, axes = _create_unit_square("1 - specificity", "Sensitivity", draw_diagonal=True)
    for style, is_positive, scores in _iterate_classes(probabilities, labels, class_names):
        false_positive_rates, true_positive_rates, _ = roc_curve(is_positive, scores)
        axes.plot(false_positive_rates, true_positive_rates, **style)
    _add_legend_below(figure, axes)
    return figure


@render_as_svg_url
def plot_precision_recall(
    probabilities: FloatArray, labels: IntArray, class_names: Sequence[str]
) -> Figure:
    """Plot the precision-recall curve of each positive class, with its prevalence."""
    figure, axes = _create_unit_square("Sensitivity", "Precision", draw_diagonal=False)
    for style, is_positive, scores in _iterate_classes(probabilities, labels, class_names):
        precision, recall, _ = precision_recall_curve(is_positive, scores)
        axes.step(recall, precision, where="post", **style)
        axes.axhline(is_positive.mean(), color=style["color"], linestyle=":", linewidth=1)
    _add_legend_below(figure, axes)
    return figure


@render_as_svg_url
def plot_calibration(
    probabilities: FloatArray, labels: IntArray, class_names: Sequence[str]
) -> Figure:
    """Plot the calibration curve of each positive class, in quantile bins."""
    figure, axes = _create_unit_square(
        "Predicted probability", "Observed fraction", draw_diagonal=True
    )
    bin_count = int(np.clip(len(labels) // _ROWS_PER_BIN, _MIN_BIN_COUNT, _MAX_BIN_COUNT))
    for style, is_positive, scores in _iterate_classes(probabilities, labels, class_names):
        observed, predicted = calibration_curve(
            is_positive, scores, n_bins=bin_count, strategy="quantile"
        )
        axes.plot(predicted, observed, marker="o", **style)
    _add_legend_below(figure, axes)
    return figure


@render_as_svg_url
def plot_accuracy_by_feature_count(accuracies: Mapping[int, float]) -> Figure:
    """Plot `accuracies`, which maps a number of top features to the accuracy with them."""
    figure = Figure((4.6, 3.2))
    axes = figure.subplots()
    axes.plot(list(accuracies), list(accuracies.values()), marker="o")
    axes.set(xlabel="Number of top features", ylabel="Accuracy", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y", alpha=0.3)
    return figure


def _create_unit_square(x_label: str, y_label: str, draw_diagonal: bool) -> tuple[Figure, Axes]:
    figure = Figure((3.2, 3.2))
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if draw_diagonal:
        axes.plot([0, 1], [0, 1], color="gray", linestyle=":", linewidth=1)
    return figure, axes


def _add_legend_below(figure: Figure, axes: Axes) -> None:
    """Extend `figure` by a legend, which inside `axes` would cover the curves."""
    handles, labels = axes.get_legend_handles_labels()
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_HEIGHT_IN * len(labels))
    figure.legend(handles, labels, loc="outside lower center")


def _iterate_classes(
    probabilities: FloatArray, labels: IntArray, class_names: Sequence[str]
) -> Iterator[tuple[dict[str, Any], BoolArray, FloatArray]]:
    """Yield the line style, the row mask and the probabilities of each positive class."""
    for label in list_positive_classes(len(class_names)):
        # The leading space keeps Matplotlib from hiding a legend label that starts with "_".
        style = {"label": f" {shorten_label(class_names[label])}", "color": f"C{label}"}
        yield style, labels == label, probabilities[:, label]
