"""The contact sheet of an output directory: a page of thumbnails that works offline."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from os import fsencode
from pathlib import Path
from urllib.parse import quote

from retinome.batch.output_directory import (
    DIRECTORY_COLUMN,
    THUMBNAIL_FILE_NAME,
    restore_thumbnail,
)
from retinome.biomarkers.outliers import MIN_OUTLIER_SCORE, OUTLIER_BIOMARKERS, OutlierScorer
from retinome.constants import Modality
from retinome.errors import RetinomeError
from retinome.exports.display_text import (
    RESEARCH_USE_NOTICE,
    format_biomarker_name,
    replace_internal_names,
)
from retinome.exports.table_layout import ResultRow
from retinome.text import create_template_environment


@dataclass(frozen=True)
class Card:
    """What the sheet needs of one row. `directory_url` is None if the row has no result."""

    name: str
    problem: str
    """The row's error, or why its image is ungradable."""
    directory_url: str | None = None
    modality: Modality | None = None
    caption: str = ""
    quality_score: float | None = None
    biomarkers: Mapping[str, float | None] = field(default_factory=dict)


def make_card(row: ResultRow, output_directory: Path) -> Card:
    """Return the card of `row`, and write its thumbnail if an earlier release wrote none."""
    if (result := row.result) is None:
        return Card(row.file, row.error or "")
    directory_name, image = str(row.extra[DIRECTORY_COLUMN]), result.image
    with suppress(OSError, RetinomeError):  # The card then shows the image's name alone.
        restore_thumbnail(output_directory / directory_name, image.pixel_aspect or 1)
    centering = image.centering in ("disc", "macula") and f"{image.centering}-centred"
    return Card(
        row.file,
        replace_internal_names("; ".join(result.quality.reasons)),
        quote(fsencode(directory_name), safe=""),
        image.modality,
        ", ".join(part for part in (image.modality, image.eye, centering) if part),
        result.quality.score,
        {name: result.biomarkers.get(name) for name in OUTLIER_BIOMARKERS[image.modality]},
    )


def render_contact_sheet(cards: list[Card]) -> Iterable[str]:
    """Yield the HTML of the sheet of `cards`, which links to the files beside it."""
    scorer = OutlierScorer(
        (card.modality, name, value)
        for card in cards
        if card.modality and not card.problem
        for name, value in card.biomarkers.items()
    )
    scores = [
        card.modality and scorer.score_image(card.modality, card.biomarkers) for card in cards
    ]
    template = create_template_environment("retinome.batch", ".").get_template("contact_sheet.html")
    return template.generate(
        entries=zip(cards, scores, strict=True),
        card_count=len(cards),
        thumbnail_name=THUMBNAIL_FILE_NAME,
        min_outlier_score=MIN_OUTLIER_SCORE,
        format_biomarker_name=format_biomarker_name,
        notice=RESEARCH_USE_NOTICE,
    )
