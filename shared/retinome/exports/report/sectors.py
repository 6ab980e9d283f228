"""The report's table of OCTA biomarkers by ETDRS sector."""

from retinome.base_schema import Schema
from retinome.biomarkers.regions import ETDRS_SECTORS
from retinome.exports.density_map import VESSEL_STRUCTURES, Plexus, list_measured_plexuses
from retinome.schemas import Result

SECTORS = ("fovea", *ETDRS_SECTORS)
_MIN_COVERAGE_FRACTION = 0.5
_MISSING_VALUE = "\N{EN DASH}"
# (label, factor) by measure.
_ROWS = {
    "density": ("Perfusion density, %", 100),
    "length_density_per_mm": ("Length density, /mm", 1),
    "nonperfusion_fraction": ("Non-perfused area, %", 100),
}


class SectorTable(Schema):
    """The biomarkers of one plexus by ETDRS sector, formatted for display."""

    title: str
    columns: list[str]
    rows: dict[str, list[str]]
    """The value in each of `columns`, by the label of the measure."""


def get_sector_values(result: Result, plexus: Plexus, measure: str) -> dict[str, float]:
    """Return `measure` of `plexus` in each sector that has a value and is at least half in view."""
    biomarkers = result.biomarkers
    return {
        sector: value
        for sector in SECTORS
        if (value := biomarkers.get(f"{VESSEL_STRUCTURES[plexus]}.{sector}.{measure}")) is not None
        and (biomarkers.get(f"field.{sector}.coverage") or 0) >= _MIN_COVERAGE_FRACTION
    }


def build_sector_tables(result: Result) -> list[SectorTable]:
    """Return a table for each plexus of `result` that has a value in some sector."""
    tables = (_build_table(result, plexus) for plexus in list_measured_plexuses(result))
    return [table for table in tables if table.columns]


def _build_table(result: Result, plexus: Plexus) -> SectorTable:
    sectors = list(get_sector_values(result, plexus, "density"))
    rows = {}
    for measure, (label, factor) in _ROWS.items():
        if values := get_sector_values(result, plexus, measure):
            rows[label] = [
                f"{factor * values[sector]:.1f}" if sector in values else _MISSING_VALUE
                for sector in sectors
            ]
    columns = [
        "Central 1 mm" if sector == "fovea" else sector.replace("_", " ").capitalize()
        for sector in sectors
    ]
    title = "ETDRS sectors, deep plexus" if plexus == "deep" else "ETDRS sectors"
    return SectorTable(title=title, columns=columns, rows=rows)
