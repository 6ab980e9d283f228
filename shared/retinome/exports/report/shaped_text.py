"""Draw PDF text in scripts that need shaping, right-to-left layout or a fallback font.

Matplotlib lays the text out with libraqm (HarfBuzz and the Unicode bidirectional algorithm). The
glyphs are drawn as outlines, and the string is attached for searching and copying.
"""

import re
import textwrap
import unicodedata
from functools import cache, lru_cache

import numpy as np
import pylopdf_fonts_ar
import pylopdf_fonts_hi
import pylopdf_fonts_ko
import pylopdf_fonts_th
import pylopdf_fonts_zh_cn
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfgen.canvas import FILL_NON_ZERO
from reportlab.pdfgen.pathobject import PDFPathObject
from reportlab.platypus import Flowable

_FONT_PACKAGES = (
    pylopdf_fonts_ar,
    pylopdf_fonts_hi,
    pylopdf_fonts_th,
    pylopdf_fonts_zh_cn,
    pylopdf_fonts_ko,
)
# Combining marks, the scripts from Hebrew to Myanmar, directional controls, and presentation forms.
_COMPLEX_SCRIPT_PATTERN = re.compile(
    "[\u0300-\u036f\u0590-\u109f\u200c-\u200f\u202a-\u202e\u2066-\u2069\ufb1d-\ufeff]"
)
_LAYOUT_SIZE_PT = 100
_LEADING_FACTOR = 1.2
_INVISIBLE_RENDER_MODE = 3


def needs_shaping(text: str, font_name: str) -> bool:
    """Return True if the registered `font_name` cannot show `text` one character at a time."""
    glyphs = pdfmetrics.getFont(font_name).face.charToGlyph
    return bool(_COMPLEX_SCRIPT_PATTERN.search(text)) or any(
        ord(character) not in glyphs for character in "".join(text.split())
    )


class ShapedText(Flowable):
    """A left-aligned paragraph of plain `text`, in the size and color of `style`."""

    def __init__(self, text: str, style: ParagraphStyle) -> None:
        super().__init__()
        self._text, self._style = " ".join(text.split()), style
        self._leading_pt = _LEADING_FACTOR * style.leading
        self._scale_factor = style.fontSize / _LAYOUT_SIZE_PT
        self._lines: list[str] = []

    def wrap(self, available_width: float, available_height: float) -> tuple[float, float]:
        """Break the text into lines of at most `available_width`, and return its size in points."""
        column_count = len(self._text)
        while True:
            self._lines = textwrap.wrap(self._text, column_count)
            width_pt = max(_shape_line(line)[1] for line in self._lines) * self._scale_factor
            if width_pt <= available_width or column_count == 1:
                return available_width, len(self._lines) * self._leading_pt
            column_count = max(1, int(column_count * available_width / width_pt))

    def draw(self) -> None:
        """Draw each line as outlines, over an invisible character that stands for its string."""
        canvas = self.canv
        canvas.setFillColor(self._style.textColor)
        for index, line in enumerate(reversed(self._lines)):
            path, width = _shape_line(line)
            canvas.saveState()
            canvas.translate(0, (index + 1) * self._leading_pt - self._style.fontSize)
            canvas.scale(self._scale_factor, self._scale_factor)
            if path.getCode():
                canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)
            encoded_line = line.encode("utf-16-be", "replace").hex()
            canvas.addLiteral(f"/Span <</ActualText <feff{encoded_line}>>> BDC")
            placeholder = canvas.beginText()
            placeholder.setFont(self._style.fontName, _LAYOUT_SIZE_PT)
            placeholder.setTextRenderMode(_INVISIBLE_RENDER_MODE)
            placeholder_width = canvas.stringWidth("x", self._style.fontName, _LAYOUT_SIZE_PT)
            placeholder.setHorizScale(100 * max(width, 1) / placeholder_width)
            placeholder.textOut("x")
            canvas.drawText(placeholder)
            canvas.addLiteral("EMC")
            canvas.restoreState()


def _shape_line(line: str) -> tuple[PDFPathObject, float]:
    """Return the glyph outlines of `line` and their width, at a font size of `_LAYOUT_SIZE_PT`.

    A character that no font has is written as its code point, such as `[U+1200]`.
    """
    # Imported lazily: matplotlib is slow to load, and most reports need no shaping.
    from matplotlib.font_manager import get_font
    from matplotlib.path import Path
    from matplotlib.textpath import text_to_path

    font_paths = [_find_font(character) for character in line]
    printable_line = "".join(
        character if font_path else f"[U+{ord(character):04X}]"
        for character, font_path in zip(line, font_paths, strict=True)
    )
    # Fonts for specific scripts come first, so that one font shapes all letters of a word.
    system_fonts = sorted(set(filter(None, font_paths)) - set(_list_packaged_fonts()))
    font = get_font([*system_fonts, *_list_packaged_fonts()])
    font.set_size(_LAYOUT_SIZE_PT, 72)
    glyphs, outlines, _ = text_to_path.get_glyphs_with_font(font, printable_line)
    pdf_path, width = PDFPathObject(), 0.0
    for glyph_id, x, y, _ in glyphs:
        vertices, codes = outlines[glyph_id]
        if len(vertices) == 0:
            continue
        outline = Path(vertices + (x, y), codes)  # noqa: RUF005
        for polygon in map(np.asarray, outline.to_polygons()):
            pdf_path.moveTo(*polygon[0])
            for vertex in polygon[1:]:
                pdf_path.lineTo(*vertex)
            width = max(width, float(polygon[:, 0].max()))
    return pdf_path, width


@cache
def _list_packaged_fonts() -> tuple[str, ...]:
    from matplotlib import get_data_path

    noto_fonts = (str(package.sans_path()) for package in _FONT_PACKAGES)
    return *noto_fonts, f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf"


@lru_cache(maxsize=4096)
def _find_font(character: str) -> str | None:
    """Return the path of a packaged or else an installed font that has `character`, or None."""
    from matplotlib.font_manager import fontManager, get_font

    if unicodedata.category(character) == "Cf":  # A joiner or a directional control has no glyph.
        return _list_packaged_fonts()[0]
    installed_fonts = sorted(
        entry.fname
        for entry in fontManager.ttflist
        if (entry.style, entry.weight) == ("normal", 400) and "Last Resort" not in entry.name
    )
    paths = (*_list_packaged_fonts(), *installed_fonts)
    return next((path for path in paths if ord(character) in get_font(path).get_charmap()), None)
