"""Worksheets beside the one that is read."""

import pytest

from retinome.errors import InvalidInputError
from retinome.tabular.reader import read_table
from testkit.cohort_factory import encode_workbook

ROWS = [["patient", "diagnosis", "width", "density"], ["p1", "MS", 1, 2]]


def read_workbook(second_sheet):
    data = encode_workbook({"Graz": ROWS, "Linz": second_sheet})
    return read_table(data, "cohort.xlsx", ["diagnosis", "patient"])


def test_read_table_rejects_second_sheet_with_renamed_label_column():
    with pytest.raises(InvalidInputError, match=r"Linz.*Graz.*'dx' in place of 'diagnosis'"):
        read_workbook([["Our site"], ["Patient", "dx", "width", "density"], ["p2", "HC", 3, 4]])


@pytest.mark.parametrize(
    ("header", "note_count"),
    [(["patient", "visit"], 1), (["patient", "width", "density"], 1), (["name", "meaning"], 0)],
)
def test_read_table_notes_skipped_sheet_with_expected_column(header, note_count):
    notes = read_workbook([header, ["p2", 3]]).notes
    assert len(notes) == note_count
    assert all("no column 'diagnosis'" in note and "Linz" in note for note in notes)
