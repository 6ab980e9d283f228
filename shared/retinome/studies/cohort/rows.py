"""Identify the rows of a study's table, and find those that it cannot use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from retinome.errors import InvalidInputError
from retinome.studies.cohort.classes import find_unlabeled_rows
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.labels import ANALYSIS_ID_COLUMN, KEY_COLUMNS, require_unique_images
from retinome.studies.cohort.provenance import find_unmeasured_rows
from retinome.tabular.table import Table
from retinome.text import format_list


class SourceRow(NamedTuple):
    """The cells that identify one row of a table; "" where the table lacks the column."""

    line_number: int
    file: str
    analysis_id: str
    subject: str
    label: str
    exclusion: str
    """Why the study does not use the row; "" if it does."""


def select_usable_rows(table: Table, design: Design) -> Table:
    """Drop the unlabeled, failed and ungradable rows, and list them in the table's notes."""
    label_column = table[design.label]
    key_column = table.find_column(*KEY_COLUMNS)
    keys: Sequence[str] = [""] * len(table)
    if key_column is not table[design.subject] and key_column:
        require_unique_images(table, key_column)
        keys = key_column.cells
    row_names = [
        key or f"row {line_number}"
        for key, line_number in zip(keys, label_column.line_numbers, strict=True)
    ]
    excluded_by_reason = _find_unusable_rows(table, design)
    notes = [
        f"Left out, {reason}: {format_list([row_names[index] for index in indices])}."
        for reason, indices in excluded_by_reason.items()
        if indices
    ]
    usable_indices = sorted(set(range(len(table))).difference(*excluded_by_reason.values()))
    if not usable_indices:
        raise InvalidInputError(f"{table.name} has no usable row. {' '.join(notes)}")
    return replace(table.select_rows(usable_indices), notes=[*table.notes, *notes])


def list_source_rows(table: Table, design: Design, used_table: Table) -> list[SourceRow]:
    """Return every row of `table`. Those that are not in its subset `used_table` get a reason."""
    reasons = {
        index: reason
        for reason, indices in reversed(_find_unusable_rows(table, design).items())
        for index in indices
    }
    used_line_numbers = set(used_table[design.label].line_numbers)
    columns = [
        table.find_column(*names)
        for names in (KEY_COLUMNS, [ANALYSIS_ID_COLUMN], [design.subject], [design.label])
    ]
    rows = []
    for index, line_number in enumerate(table[design.label].line_numbers):
        file, analysis_id, subject, label = (item.cells[index] if item else "" for item in columns)
        reason = reasons.get(index, "being in no class of the study")
        exclusion = "" if line_number in used_line_numbers else reason
        rows.append(SourceRow(line_number, file, analysis_id, subject, label, exclusion))
    return rows


def _find_unusable_rows(table: Table, design: Design) -> dict[str, list[int]]:
    unlabeled_indices = find_unlabeled_rows(table[design.label], design)
    return find_unmeasured_rows(table) | {"having no label": unlabeled_indices}
