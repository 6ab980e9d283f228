"""The model of report.json: the report's display text and colors, for a viewer to lay out."""

from collections.abc import Mapping

from retinome.annotations.styles import OUTLINED_STRUCTURES, list_drawn_structures
from retinome.base_schema import Schema
from retinome.constants import Structure
from retinome.exports import display_text
from retinome.exports.overlay import Zones, get_hex_color, get_zones
from retinome.exports.report import content
from retinome.exports.report.content import Measurement
from retinome.exports.report.sectors import SectorTable, build_sector_tables
from retinome.exports.report.waterfall import Waterfall, build_waterfalls
from retinome.schemas import Result


class Layer(Schema):
    """How the overlay draws the mask of one structure."""

    structure: Structure
    label: str
    colour: str
    outlined: bool


class Wording(Schema):
    """The content of the report, formatted for display."""

    title: str
    facts: dict[str, str]
    quality: str
    layers: list[Layer]
    """In the order in which the overlay draws them."""
    zones: Zones | None
    key_biomarkers: list[str]
    biomarkers: list[Measurement]
    sector_tables: list[SectorTable]
    """The OCTA biomarkers by ETDRS sector, one table for each plexus."""
    notes: list[str]
    waterfalls: list[Waterfall]
    without_prediction: list[str]
    versions: str


def to_report_response(result: Result, identity: Mapping[str, str]) -> Wording:
    """Return the report of `result`. `identity` holds the labeled values that identify it."""
    return Wording(
        title=content.format_title(result),
        facts={**identity, **content.format_image_metadata(result)},
        quality=display_text.format_quality(result.quality),
        layers=[_build_layer(structure) for structure in list_drawn_structures(result)],
        zones=get_zones(result),
        key_biomarkers=content.select_key_biomarkers(result),
        biomarkers=[content.build_measurement(result, name) for name in result.biomarkers],
        sector_tables=build_sector_tables(result),
        notes=content.list_notes(result),
        waterfalls=build_waterfalls(result),
        without_prediction=content.describe_missing_predictions(result),
        versions=display_text.format_versions(result.provenance),
    )


def _build_layer(structure: Structure) -> Layer:
    return Layer(
        structure=structure,
        label=display_text.format_structure_name(structure),
        colour=get_hex_color(structure),
        outlined=structure in OUTLINED_STRUCTURES,
    )
