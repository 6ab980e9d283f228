"""Render Matplotlib figures as SVG data URLs, in the report's style."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# The Okabe-Ito palette, which color-blind readers can distinguish.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_MAX_LABEL_LENGTH = 44
_RASTER_DPI = 130


def render_as_svg_url[**Params](plot: Callable[Params, Figure]) -> Callable[Params, str]:
    """Decorate `plot` so that it returns its figure as an SVG data URL."""

    @wraps(plot)
    def render_url(*args: Params.args, **kwargs: Params.kwargs) -> str:
        buffer = io.BytesIO()
        # The browser renders the text, so warnings about glyphs missing from Matplotlib's font
        # do not apply.
        with mpl.rc_context(), warnings.catch_warnings(action="ignore", category=UserWarning):
            mpl.rcParams.update(
                {
                    "axes.prop_cycle": cycler(color=_COLORS),
                    "axes.spines.right": False,
                    "axes.spines.top": False,
                    "figure.constrained_layout.use": True,
                    "font.size": 9,
                    "legend.frameon": False,
                    "svg.fonttype": "none",
                    "svg.hashsalt": "retinome",
                    "text.parse_math": False,
                }
            )
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))  # None omits the key.
            plot(*args, **kwargs).savefig(buffer, format="svg", dpi=_RASTER_DPI, metadata=metadata)
        return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()

    return render_url


def decode_svg_url(url: str) -> bytes:
    """Return the SVG file in the data `url` of a plot."""
    return base64.b64decode(url.partition(",")[2])


def shorten_label(label: str) -> str:
    """Return `label` with unprintable characters as spaces, and its middle elided if it is long."""
    text = "".join(character if character.isprintable() else " " for character in label)
    half_length = _MAX_LABEL_LENGTH // 2
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[:half_length]}…{text[-half_length:]}"
