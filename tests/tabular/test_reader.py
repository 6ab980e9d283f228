"""The table reader: common ways of saving a table give the same cells, or a specific error."""

import io
import struct
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest

from retinome.errors import InvalidInputError, TooLargeError
from retinome.studies.cohort.loader import load_cohort
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.reader import read_table
from retinome.tabular.table import format_column_letter
from testkit.cohort_factory import (
    STUDY_COLUMNS,
    encode_csv,
    encode_workbook,
    make_dataset,
    make_rows,
    make_table,
)
from testkit.fuzz import generate_mutations

DATASET = make_dataset(subject_count=12)
ROWS = make_rows(DATASET)
FULL_WIDTH_FORMS = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def map_cells(transform):
    return [[transform(cell) for cell in row] for row in ROWS]


def make_full_width_rows():
    rows = map_cells(str)
    rows[1][3] = rows[1][3].translate(FULL_WIDTH_FORMS)
    return rows


def encode_xlsx():
    """Return ROWS on the second worksheet of a workbook, below a title."""
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me", "The table is on the next sheet"])
    worksheet = workbook.create_sheet()
    numeric_rows = (row[:3] + list(map(float, row[3:])) for row in ROWS[1:])
    for row in (["Cohort"], [], ROWS[0], *numeric_rows):
        worksheet.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def encode_remarks(remarks_by_row):
    """Return ROWS as CSV with a last column `remark`, whose cells are written without quoting."""
    remarks = {0: "remark", **remarks_by_row}
    lines = (",".join([*row, remarks.get(index, "ok")]) for index, row in enumerate(ROWS))
    return "\n".join(lines).encode() + b"\n"


def merge_label_cells(workbook):
    """Merge the subject and the label of each subject's two rows."""
    for row_number in range(2, len(ROWS), 2):
        for letter in "BC":
            workbook.active.merge_cells(f"{letter}{row_number}:{letter}{row_number + 1}")


def merge_header_cells(workbook):
    """Add a merged title, and a header row that groups the feature columns."""
    worksheet = workbook.active
    worksheet.insert_rows(1, 2)
    worksheet["A1"], worksheet["D2"] = "Our cohort", "Features"
    for letter, name in zip("ABC", ROWS[0], strict=False):
        worksheet[f"{letter}2"] = name
    for cell_range in ("A1:I1", "D2:I2", "A2:A3", "B2:B3", "C2:C3"):
        worksheet.merge_cells(cell_range)


def format_last_cell(workbook):
    workbook.active["XFD1048576"].number_format = "0.00"


def hide_first_sheet(workbook):
    workbook.worksheets[0].sheet_state = "hidden"
    workbook.active = 1


DECIMAL_COMMA_ROWS = map_cells(lambda cell: cell.replace(".", ","))
FILE_VARIANTS = {
    "semicolons": encode_csv(DECIMAL_COMMA_ROWS, delimiter=";"),
    "quoted decimal commas": encode_csv(DECIMAL_COMMA_ROWS),
    "tabs": encode_csv(ROWS, delimiter="\t"),
    "BOM": b"\xef\xbb\xbf" + encode_csv(ROWS),
    "CR line endings": encode_csv(ROWS, lineterminator="\r"),
    "title rows": b"sep=,\nOur cohort; exported 1,2,3,4,5,6,7,8,9,10\n\n" + encode_csv(ROWS),
    "empty rows": encode_csv([line for row in ROWS for line in (row, [], [""] * 9)]),
    "empty columns": encode_csv([["", *row, "", ""] for row in ROWS]),
    "repeated header": encode_csv([*ROWS[:9], ROWS[0], *ROWS[9:]]),
    "footer": encode_csv([*ROWS, ["Total: 24 images"]]),
    "padding": encode_csv(map_cells(lambda cell: f" {cell}\u00a0")),
    "minus sign": encode_csv(map_cells(lambda cell: cell.replace("-", "\u2212"))),
    "full-width digits": encode_csv(make_full_width_rows()),
    "letter case": encode_csv(
        [list(map(str.upper, row)) if index % 3 == 0 else row for index, row in enumerate(ROWS)]
    ),
    "row numbers": encode_csv([[index or "", *row] for index, row in enumerate(ROWS)]),
    "multi-line remarks": encode_remarks({3: '"dark,\nblurred, 2 retakes"', 5: '5" print'}),
    "xlsx": encode_xlsx(),
    "hidden sheet": encode_workbook({"old": ROWS[:21], "new": ROWS}, hide_first_sheet),
    "code book and template": encode_workbook(
        {"codes": [[name, "text"] for name in ROWS[0]], "template": ROWS[:1], "data": ROWS}
    ),
    "merged labels": encode_workbook({"data": ROWS}, merge_label_cells),
    "merged header": encode_workbook({"data": ROWS}, merge_header_cells),
    "formatted last cell": encode_workbook({"data": ROWS}, format_last_cell),
}
INVALID_FILES = {
    "cp1252": ("id,site\n1,Zürich".encode("cp1252"), "line 2 is not valid UTF-8. Save"),
    "mac roman with CR": ("id\r1\rÜ".encode("mac_roman"), "line 3 is not valid UTF-8"),
    "utf-16": (encode_csv(ROWS).decode().encode("utf-16"), "nor UTF-8 text. Save"),
    "NUL": (b"id,site\n1,a\0b", "contains a NUL byte"),
    "truncated xlsx": (FILE_VARIANTS["xlsx"][:900], "not an xlsx file"),
    "unclosed quote": (
        encode_csv(ROWS).replace(b"image3,", b'"image3,'),
        "line 5: a quotation mark is never closed",
    ),
    "unclosed quote in last column": (encode_remarks({20: '"blurred'}), "line 21: a quotation"),
    "unclosed quote in last row": (encode_remarks({24: '"blurred'}), "line 25: a quotation"),
    "two stray quotes": (encode_remarks({3: '"blurred', 9: '"dark'}), "line 4: a quotation"),
    "stray quotes in rows with unlike ids": (b'id,dx,note\nab,MS,"x\na2,HC,y"\n', "line 2: a quot"),
    "ditto marks": (encode_remarks({3: '"', 4: '"'}), "line 4: a quotation"),
    "unclosed quote in large file": (
        encode_remarks({3: '"blurred'}) + encode_csv(ROWS * 100),
        "line 4: a quotation",
    ),
    "two sheets": (
        encode_workbook({"Graz": ROWS[:13], "Linz": [ROWS[0], *ROWS[13:]]}),
        r"Several sheets.*'Graz'.*'Linz'",
    ),
    "extra cell": (
        encode_csv([*ROWS, [*ROWS[1], "5"]]),
        "row 26 has 10 cells and the header has 9",
    ),
    "missing cells": (
        encode_csv([*ROWS[:-1], ROWS[-1][:5]]),
        "row 25 has 5 cells and the header has 9",
    ),
    "duplicate column": (b"id,width,Width\n1,2,3", "columns B and C are both named"),
    "header only": (encode_csv(ROWS[:1]), "has no rows"),
    "empty": (b"", "has no rows"),
}


@pytest.mark.parametrize("data", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_read_table_gives_same_cohort_for_file_variant(data):
    cohort = load_cohort(read_table(data, "table", STUDY_COLUMNS.columns), STUDY_COLUMNS)
    assert cohort.classes.names == ["control", "case"]
    assert cohort.data.x == pytest.approx(DATASET.x, abs=1e-4)
    assert (cohort.data.y == DATASET.y).all()
    assert (cohort.data.subjects == DATASET.subjects).all()


@pytest.mark.parametrize(("data", "expected_message"), INVALID_FILES.values(), ids=INVALID_FILES)
def test_read_table_rejects_invalid_file(data, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        read_table(data, "table")


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD])
def test_read_table_rejects_workbook_compression_other_than_deflate(method):
    original, buffer = zipfile.ZipFile(io.BytesIO(FILE_VARIANTS["xlsx"])), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name in original.namelist():
            archive.writestr(name, original.read(name))
    with pytest.raises(InvalidInputError, match="not compressed with Deflate"):
        read_table(buffer.getvalue(), "table")


def test_read_table_stops_decompressing_at_declared_size():
    size_bytes, buffer = 50_000_000, io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", bytes(size_bytes))
    understated = buffer.getvalue().replace(struct.pack("<I", size_bytes), struct.pack("<I", 999))
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInputError, match="damaged"):
            read_table(understated, "table")
        _, peak_bytes = tracemalloc.get_traced_memory()
        assert peak_bytes < size_bytes / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("file_format", ["xlsx", "csv"])
def test_read_table_raises_only_input_errors_for_mutated_file(file_format):
    original = encode_xlsx() if file_format == "xlsx" else encode_csv(ROWS)
    for data in generate_mutations(original, file_format):
        with suppress(InvalidInputError, TooLargeError):
            assert read_table(data, "table").columns


def test_format_column_letter_covers_every_index():
    actual = [format_column_letter(index) for index in (0, 26, 18_277, 18_278)]
    assert actual == ["A", "AA", "ZZZ", "[18279]"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "800.5"], [1234, 800.5]),
        (["1,234", "8", "2,345,678"], [1234, 8, 2345678]),
        (["1.234", "2.345,5"], [1234, 2345.5]),
        (["1.234", "7"], [1.234, 7]),
        (["1 234,5", "1,5E-03"], [1234.5, 0.0015]),
        (["12.5%", "n/a", "-", "0"], [0.125, np.nan, np.nan, 0]),
    ],
)
def test_number_parser_uses_decimal_mark_of_column(cells, expected):
    table = make_table([["id", "value"], *(["x", cell] for cell in cells)])
    assert NumberParser(table).parse_column(table["value"]) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        (["1,234"], r"cell B2.*may be 1\.234 or 1234"),
        (["3.5", "3,809", "4.25"], r"cell B3.*may be 3\.809 or 3809"),
        (["3.809", "4,5", "5.738"], r"cell B2.*may be 3\.809 or 3809"),
        (["45%", "46", "47%"], "cell B3.*only one is a percentage"),
        (["45", "46", "47 %"], "cell B4.*only one is a percentage"),
    ],
)
def test_number_parser_rejects_ambiguous_number(cells, expected_message):
    table = make_table([["id", "value"], *(["x", cell] for cell in cells)])
    with pytest.raises(InvalidInputError, match=expected_message):
        NumberParser(table).parse_column(table["value"])


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [(46, "only one is a percentage"), ("=B2", "'=B2' is not a number")],
)
def test_number_parser_rejects_inconsistent_worksheet_cell(value, expected_message):
    def format_percentages(workbook):
        workbook.active["B2"].number_format = workbook.active["B4"].number_format = "0.0%"

    rows = [["id", "value"], ["a", 0.45], ["b", value], ["c", 0.47]]
    table = read_table(encode_workbook({"data": rows}, format_percentages), "table")
    assert table["value"].cells[::2] == ["45%", "47%"]
    with pytest.raises(InvalidInputError, match=f"cell B3.*{expected_message}"):
        NumberParser(table).parse_column(table["value"])


@pytest.mark.parametrize(
    ("number_format", "values", "expected"),
    [
        ("General", [1.234, 2.345], [1.234, 2.345]),
        ("0.0%_);(0.0%)", [0.01234, "50%"], [0.01234, 0.5]),
        ('0"%"', [45, "46"], [45, 46]),
    ],
)
def test_number_parser_keeps_worksheet_number_beside_decimal_comma(number_format, values, expected):
    def set_format(workbook):
        workbook.active["B2"].number_format = number_format

    rows = [["id", "value", "acuity"], ["a", values[0], "0,5"], ["b", values[1], "0,8"]]
    table = read_table(encode_workbook({"data": rows}, set_format), "table")
    assert NumberParser(table).parse_column(table["value"]) == pytest.approx(expected)
