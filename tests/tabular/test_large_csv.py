"""The Arrow reader gives the table of the tolerant reader, or declines the file."""

import numpy as np
import pytest

from retinome.tabular.large_csv import read_regular_csv
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.reader import read_table
from retinome.tabular.table import NumberCells


@pytest.mark.parametrize(
    "text",
    [
        'id,x,y,note\n007,1.5,NA,"a, b"\n8,,1e-3, c \n',
        '\ufeff"",id,x,\r\n1,a,2,\r\n2,b,nan,\r\n',
        "id;x;y\na;1,5;1.234\nb;2,25;2.500",
        "id\tx\na\t-\nb\t 2\n",
    ],
)
def test_read_regular_csv_matches_tolerant_reader(text):
    actual = read_regular_csv(text.encode(), "table.csv", {"id"})
    expected = read_table(text.encode(), "table.csv", ["id"])
    assert actual.column_names == expected.column_names
    for column in actual.columns:
        other = expected[column.name]
        assert list(column.cells) == other.cells
        assert list(column.line_numbers) == other.line_numbers
        if NumberParser(expected).is_numeric(other):
            values = NumberParser(actual).parse_column(column)
            np.testing.assert_array_equal(values, NumberParser(expected).parse_column(other))


@pytest.mark.parametrize(
    "data",
    [
        b"Title,\nid,x\na,1\n",
        b"id,x\na,1\n\nb,2\n",
        b"id,x\na,1\n,\nb,2\n",
        b"id,x\na,1\nid,x\nb,2\n",
        b"id,x\na,1,2\nb,2\n",
        b'id,x\n"a,1\nb",2\n',
        b'id,x\na,1\nb,"2\n',
        b'id,x\n "a",1\n',
        b"id,x,X\na,1,2\n",
        b"id,x\n\xe9,1\n",
        b"\nid,x\na,1\n",
    ],
)
def test_read_regular_csv_declines_irregular_file(data):
    assert read_regular_csv(data, "table.csv", {"id"}) is None


def test_read_table_parses_large_file_lazily():
    table = read_table(b"id,x\n" + b"a,0.12345678901234\n" * 120_000, "table.csv", ["id"])
    assert isinstance(table["x"].cells, NumberCells)
    assert table["x"].cells[-1] == "0.12345678901234"


def test_select_rows_keeps_parsed_cells_and_their_text():
    table = read_regular_csv(b"id,x\n007,1.50\n8,NA\n9,2\n", "table.csv", {"id"})
    subset = table.select_rows([2, 1, 0]).select_rows([2, 0])
    assert isinstance(subset["x"].cells, NumberCells)
    assert NumberParser(subset).parse_column(subset["x"]).tolist() == [1.5, 2]
    assert (list(subset["id"].cells), subset["id"].line_numbers) == (["007", "9"], [2, 4])
