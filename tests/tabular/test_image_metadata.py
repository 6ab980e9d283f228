"""Per-image metadata in the columns of a table."""

import pytest

from retinome.errors import InvalidInputError
from retinome.request_metadata import parse_overrides
from retinome.tabular.image_metadata import read_row_overrides
from retinome.tabular.reader import read_table


def read_overrides(text):
    return read_row_overrides(read_table(text.encode(), "sheet.csv", ["file"]))


def test_read_row_overrides_parses_each_column():
    actual = read_overrides(
        "file;Patient ID;eye;acquired_at;axial_length_mm\n"
        "a.png;007;OD;2026-03-31 00:00:00;23,5\nb.png;n/a;?;;-\n"
    )
    assert actual == [
        parse_overrides(patient_id="007", eye="R", acquired_at="2026-03-31", axial_length_mm=23.5),
        parse_overrides(),
    ]


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("acquired_at", "03/04/2026", "ISO 8601"),
        ("patient_id", "1.23457E+11", "rounded id"),
        ("axial_length_mm", "240", "between 14 and 40"),
        ("fov_degrees", "200", "the limit is 70°"),
    ],
)
def test_read_row_overrides_names_invalid_cell(name, cell, message):
    with pytest.raises(InvalidInputError, match=f"cell B2 .*{message}"):
        read_overrides(f"file,{name}\na.png,{cell}\n")
