"""Response classes for each media type, and the headers of downloads."""

import re
from collections.abc import Iterator, Mapping
from itertools import batched
from typing import Literal
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse

from retinome.exports.table_layout import ResultTable

PARQUET_MEDIA_TYPE = "application/vnd.apache.parquet"
PARQUET_RESPONSE = {
    "content": {PARQUET_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
}
_REPORT_CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_RESERVED_FILE_NAME_CHARACTERS = '"*/:<>?\\|'
_CSV_LINES_PER_CHUNK = 50
"""Each chunk costs a thread switch and a socket write, which would dominate for single lines."""


class CsvResponse(Response):
    media_type = "text/csv"


class DicomResponse(Response):
    media_type = "application/dicom"


class DicomJsonResponse(JSONResponse):
    media_type = "application/dicom+json"


class FhirResponse(JSONResponse):
    media_type = "application/fhir+json"


class GeoJsonResponse(JSONResponse):
    media_type = "application/geo+json"


class JpegResponse(Response):
    media_type = "image/jpeg"


class PdfResponse(Response):
    media_type = "application/pdf"

    def init_headers(self, headers: Mapping[str, str] | None = None) -> None:
        # Without this header, Swagger UI decodes an inline PDF as text, and saves it corrupt.
        super().init_headers({"Content-Description": "File Transfer", **(headers or {})})


class PngResponse(Response):
    media_type = "image/png"


def make_report_response(html: str | bytes) -> HTMLResponse:
    """Return the report `html` with a policy that blocks scripts and external resources."""
    return HTMLResponse(html, headers={"Content-Security-Policy": _REPORT_CONTENT_SECURITY_POLICY})


def make_download_headers(
    disposition: Literal["attachment", "inline"], file_name: str
) -> dict[str, str]:
    """Return the Content-Disposition header of `file_name`, which may be any text (RFC 6266)."""
    safe_name = "".join(
        character
        if character.isprintable() and character not in _RESERVED_FILE_NAME_CHARACTERS
        else "_"
        for character in file_name
    )
    ascii_name = re.sub(r"[^\w .()+-]", "_", safe_name, flags=re.ASCII)
    value = f'{disposition}; filename="{ascii_name}"'
    if ascii_name != safe_name:
        value += f"; filename*=UTF-8''{quote(safe_name)}"
    return {"Content-Disposition": value}


def stream_csv(lines: Iterator[str], file_name: str) -> StreamingResponse:
    """Return the attachment `file_name`, which is sent while `lines` is being generated."""
    chunks = map("".join, batched(lines, _CSV_LINES_PER_CHUNK, strict=False))
    headers = make_download_headers("attachment", file_name)
    return StreamingResponse(chunks, headers=headers, media_type=CsvResponse.media_type)


def stream_parquet(table: ResultTable, file_name: str) -> StreamingResponse:
    """Return the attachment `file_name`, which is sent while the rows of `table` are being read."""
    # Imported lazily: pyarrow adds to the start-up time and the memory of every API process.
    from retinome.exports.parquet_table import generate_parquet_chunks

    headers = make_download_headers("attachment", file_name)
    chunks = generate_parquet_chunks(*table)
    return StreamingResponse(chunks, headers=headers, media_type=PARQUET_MEDIA_TYPE)
