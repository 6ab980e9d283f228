"""The plot of a reference range's curves over its controls."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from retinome.reference_ranges.curve import LIMIT_PERCENTILES, Curve, build_terms
from retinome.studies.reference_fit.curve_fit import ControlRows
from retinome.studies.report.svg import render_as_svg_url
from retinome.types import FloatArray

_COLUMN_COUNT = 3
_MAX_PLOTTED_ROWS = 300
_COLORS_BY_SEX = {"F": "C1", "M": "C0"}


@render_as_svg_url
def plot_curves(
    curves: Mapping[str, Curve], samples: Mapping[str, tuple[FloatArray, ControlRows]]
) -> Figure:
    """Plot the median and the limits of each of `curves` by age, over its values in `samples`."""
    row_count = math.ceil(len(curves) / _COLUMN_COUNT)
    figure = Figure((10, 0.4 + 2.3 * row_count))
    for index, (name, curve) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(row_count, _COLUMN_COUNT, index)
        values, rows = samples[name]
        for sex, span in curve.age_spans.items():
            color, ages_years = _COLORS_BY_SEX[sex], np.linspace(*span, 30)
            indices = np.flatnonzero(rows.sexes == sex)
            indices = indices[:: math.ceil(len(indices) / _MAX_PLOTTED_ROWS)]
            axes.plot(rows.ages_years[indices], values[indices], ".", c=color, ms=3, alpha=0.35)
            terms = build_terms(ages_years, sex)
            axes.plot(ages_years, curve.compute_values(50, terms), c=color, label=sex)
            for limit in LIMIT_PERCENTILES:
                axes.plot(ages_years, curve.compute_values(limit, terms), "--", c=color, lw=1)
        axes.set_title(name, fontsize=9)
        axes.set_xlabel("Age (years)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
