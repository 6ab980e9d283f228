"""Reading Parquet files."""

import io
import math
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from retinome.backend.cohorts.labels import check_table_size
from retinome.errors import InvalidInputError, TooLargeError
from retinome.inputs.uploads import Upload
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.reader import read_table


def encode_parquet(table):
    pq.write_table(pa.table(table), buffer := io.BytesIO(), row_group_size=100_000)
    return buffer.getvalue()


def test_read_table_converts_parquet_types_to_cells():
    columns = {
        "code": ["007", None],
        "id": [2**60 + 1, None],
        "ratio": pa.array([0.1, math.nan], pa.float32()),
        "width": [1.234, 2.0],
        "sbp": ["120,5", " 130,0 "],
        "is_case": [True, False],
        "visit": [date(2026, 3, 31), None],
        "time": pa.array([datetime(2026, 3, 31, 9, 30), None], pa.timestamp("ns")),
        "__index_level_0__": [5, 9],
    }
    table = read_table(encode_parquet(columns), "t.parquet")
    assert {column.name: list(column.cells) for column in table.columns} == {
        "code": ["007", ""],
        "id": [str(2**60 + 1), ""],
        "ratio": ["0.1", ""],
        "width": ["1.2340", "2"],
        "sbp": ["120,5", "130,0"],
        "is_case": ["True", "False"],
        "visit": ["2026-03-31", ""],
        "time": ["2026-03-31 09:30:00", ""],
    }
    assert NumberParser(table).parse_column(table["width"]).tolist() == [1.234, 2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (encode_parquet({"a": [1]})[:-9], "is damaged"),
        (encode_parquet({"a": [b"\xff"]}), "of text, numbers and dates"),
        (encode_parquet({"a": [[1]]}), "'a' holds lists"),
        (encode_parquet({"a": [1], "A": [2]}), "both named"),
        (encode_parquet({"a": pa.array([], pa.int8())}), "has no rows"),
    ],
    ids=["truncated", "binary", "nested", "duplicate", "empty"],
)
def test_read_table_rejects_invalid_parquet(data, message):
    with pytest.raises(InvalidInputError, match=message):
        read_table(data, "t.parquet")


def test_check_table_size_counts_cells_of_compressed_parquet():
    data = encode_parquet({"file": pa.repeat("a", 1_000_000)})
    upload = Upload("t.parquet", len(data), lambda count, offset: data[offset : offset + count])
    assert len(data) < 100_000
    with pytest.raises(TooLargeError, match=r"2\.0 MB uncompressed"):
        check_table_size(upload, 1)
