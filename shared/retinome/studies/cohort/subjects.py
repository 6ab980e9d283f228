"""Identify each row's subject, however its id is spelled."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from retinome.tabular.table import Column, is_placeholder, normalize_key
from retinome.text import format_list

# A spreadsheet saves a long number like this, and so gives many subjects one id.
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:[.,](\d+))?e\+(\d{1,3})")


class Subjects(NamedTuple):
    """The subjects of a table's rows."""

    indices: list[int]
    """Each row's index in `names`."""
    names: list[str]
    notes: list[str]


def make_subject_key(subject_id: str) -> str:
    """Return a key that ignores letter case, leading zeros and separators: `P-01` equals `p1`."""
    parts = re.findall(r"\d+|[^\d\s_./-]+", normalize_key(subject_id))
    return " ".join(part.lstrip("0") or "0" for part in parts)


def identify_subjects(column: Column, labels: Sequence[int]) -> Subjects:
    """Return the subjects in `column`; `labels` holds each row's class index.

    Raises InvalidInputError for a missing or rounded id, and for two spellings of an id that share
    no class, since those may be two subjects.
    """
    labels_by_spelling: dict[str, set[int]] = defaultdict(set)
    row_spellings = column.get_categories()
    for row_index, (spelling, label) in enumerate(zip(row_spellings, labels, strict=True)):
        if spelling not in labels_by_spelling:
            _check_subject_id(column, row_index, spelling)
        labels_by_spelling[spelling].add(label)
    keys_by_spelling = {spelling: make_subject_key(spelling) for spelling in labels_by_spelling}
    names_by_key: dict[str, str] = {}
    merged_pairs = []
    for spelling, spelling_labels in labels_by_spelling.items():
        name = names_by_key.setdefault(keys_by_spelling[spelling], spelling)
        if spelling_labels.isdisjoint(labels_by_spelling[name]):
            raise column.make_cell_error(
                row_spellings.index(spelling),
                f"'{spelling}' may be the subject '{name}', but has another class. Use one "
                "spelling for one subject, or clearly different ids for two.",
            )
        if spelling != name:
            merged_pairs.append(f"{name} = {spelling}")
    indices_by_key = {key: index for index, key in enumerate(names_by_key)}
    return Subjects(
        indices=[indices_by_key[keys_by_spelling[spelling]] for spelling in row_spellings],
        names=list(names_by_key.values()),
        notes=[f"Taken as one subject: {format_list(merged_pairs)}."] if merged_pairs else [],
    )


def _check_subject_id(column: Column, row_index: int, spelling: str) -> None:
    if is_placeholder(spelling):
        problem = f"'{spelling}' is not an id" if spelling else "it is empty"
        raise column.make_cell_error(row_index, f"{problem}. Enter the subject's id.")
    number = _SCIENTIFIC_NOTATION.fullmatch(normalize_key(spelling))
    if number and len(number[1] or "") < int(number[2]):
        raise column.make_cell_error(
            row_index, f"'{spelling}' is a rounded id. Save the column as text."
        )
