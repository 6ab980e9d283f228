"""Read the modality, versions and image sizes from a table of Retinome's results."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from retinome.classifiers.applicability import TrainingProvenance
from retinome.constants import MODALITIES, MODEL_COLUMN_PREFIXES
from retinome.errors import InvalidInputError
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.table import Table, normalize_key
from retinome.text import format_list
from retinome.types import FloatArray

_DERIVED_COLUMNS = ("predictions", "abstentions", "notes", "unavailable", "quality_reasons")


def is_retinome_table(table: Table) -> bool:
    """Return True if `table` has the provenance columns that Retinome exports."""
    return table.has_results


def is_derived_column(name: str) -> bool:
    """Return True if the column `name` follows from the biomarkers: no feature, no confounder."""
    key = normalize_key(name)
    return key in _DERIVED_COLUMNS or key.startswith(MODEL_COLUMN_PREFIXES)


def find_unmeasured_rows(table: Table) -> dict[str, list[int]]:
    """Return the indices of the failed and the ungradable rows of `table`, by reason."""
    if not is_retinome_table(table):
        return {}
    gradable_column = table.find_column("gradable")
    gradable_values = map(normalize_key, gradable_column.cells) if gradable_column else []
    return {
        "having no result": [
            index for index, modality in enumerate(table["modality"].cells) if not modality
        ],
        "being ungradable": [
            index for index, value in enumerate(gradable_values) if value in ("false", "0")
        ],
    }


def read_provenance(table: Table) -> TrainingProvenance | None:
    """Return how the rows of `table` were measured, or None if Retinome did not write it.

    Raises InvalidInputError if the rows differ in modality, weights or definitions.
    """
    if not is_retinome_table(table):
        return None
    modality = _get_unique_value(table, "modalities", table["modality"].cells)
    if modality not in MODALITIES:
        problem = f"'{modality}' is not one of {format_list(MODALITIES)}."
        raise table["modality"].make_cell_error(0, problem)
    versions_by_network = defaultdict(list)
    for cell in dict.fromkeys(table["weights_version"].cells):
        for pair in filter(None, cell.split(";")):  # A cell reads "network=version; ...".
            network, _, version = pair.partition("=")
            versions_by_network[normalize_key(network)].append(version)
    widths_px = _parse_optional_column(table, "width")
    um_per_px = _parse_optional_column(table, "um_per_px")
    return TrainingProvenance(
        modality=modality,
        weights={
            network: _get_unique_value(table, f"weights of {network}", versions)
            for network, versions in versions_by_network.items()
        },
        definitions=_get_unique_value(table, "definitions", table["definitions_version"].cells),
        width_px=_compute_range(widths_px),
        width_mm=_compute_range(widths_px * um_per_px / 1000),
    )


def _get_unique_value(table: Table, description: str, cells: Iterable[str]) -> str:
    values = list(dict.fromkeys(map(normalize_key, cells)))
    if len(values) > 1:
        raise InvalidInputError(
            f"{table.name} mixes {description}: {format_list(values)}. "
            "A study needs images of one modality, analysed by one release with the same weights."
        )
    return values[0]


def _parse_optional_column(table: Table, name: str) -> FloatArray:
    column = table.find_column(name)
    return NumberParser(table).parse_column(column) if column else np.full(len(table), np.nan)


def _compute_range(values: FloatArray) -> tuple[float, float] | None:
    return None if np.isnan(values).all() else (np.nanmin(values), np.nanmax(values))
