"""A parser that spools a multipart/form-data body of any size into one temporary file.

Starlette keeps up to 1 MB of each file in memory and a file descriptor for each larger one, which
a cohort of thousands of files would exhaust. The spool file is unlinked, so a crash leaks nothing.
"""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, NamedTuple
from urllib.parse import parse_qsl

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from retinome.errors import InvalidInputError, RequestError, StorageFullError
from retinome.inputs.uploads import Upload, make_spooled_upload, make_too_many_files_error

FORM_MEDIA_TYPE = "multipart/form-data"
NOT_A_FORM_MESSAGE = f"Send {FORM_MEDIA_TYPE}, as `curl -F NAME=@FILE` does."
_MALFORMED_FORM_MESSAGE = (
    "The form is malformed or truncated. Send it as `curl -F NAME=@FILE` does."
)
_MAX_FIELD_COUNT = 200
_MAX_PART_HEADER_BYTES = 8192
_MAX_INLINE_WRITE_BYTES = 1 << 20
"""Written on the event loop: a thread switch costs more than a small image's writes."""


class NotMultipartError(RequestError):
    code = "unsupported_media_type"
    status = 415
    title = "The request is not a form"


class FormPart(NamedTuple):
    """One part of a form. `is_file` is whether its Content-Disposition has a `filename`."""

    name: str
    is_file: bool
    content: Upload


@asynccontextmanager
async def spool_parts(
    request: Request, max_file_count: int, *, is_optional: bool = False
) -> AsyncIterator[list[FormPart]]:
    """Yield the non-empty parts of the form in `request`, readable until the block exits.

    Raises TooLargeError above `max_file_count` parts, plus an allowance for text fields.
    If the form `is_optional`, the body may also be empty or URL-encoded.
    """
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if is_optional and media_type.lower() != FORM_MEDIA_TYPE.encode():
        yield _parse_url_encoded_parts(await request.body(), media_type)
        return
    if media_type.lower() != FORM_MEDIA_TYPE.encode() or not options.get(b"boundary"):
        raise NotMultipartError(NOT_A_FORM_MESSAGE)
    with tempfile.TemporaryFile() as spool_file:
        spooler = _FormSpooler(spool_file, max_file_count)
        try:
            parser = spooler.create_parser(options[b"boundary"])
            async for chunk in request.stream():
                if spool_file.tell() < _MAX_INLINE_WRITE_BYTES:
                    parser.write(chunk)
                else:
                    await run_in_threadpool(parser.write, chunk)
        except FormParserError as error:
            raise InvalidInputError(_MALFORMED_FORM_MESSAGE) from error
        except OSError as error:
            raise StorageFullError(
                f"Cannot write the upload to the service's TMPDIR: {error.strerror}."
            ) from error
        if not spooler.is_complete:
            raise InvalidInputError(_MALFORMED_FORM_MESSAGE)
        yield spooler.parts


def _parse_url_encoded_parts(body: bytes, media_type: bytes) -> list[FormPart]:
    if body and media_type.lower() != b"application/x-www-form-urlencoded":
        raise NotMultipartError(NOT_A_FORM_MESSAGE)
    try:  # Latin-1 preserves the bytes, which are validated like those of any part.
        pairs = parse_qsl(
            body.decode("latin-1"),
            keep_blank_values=True,
            encoding="latin-1",
            max_num_fields=_MAX_FIELD_COUNT,
        )
    except ValueError as error:
        raise InvalidInputError(_MALFORMED_FORM_MESSAGE) from error
    return [_make_text_part(name, value.encode("latin-1")) for name, value in pairs]


def _make_text_part(name: str, data: bytes) -> FormPart:
    return FormPart(name, False, Upload("", len(data), lambda size, start: data[start:][:size]))


class _FormSpooler:
    """Parser callbacks that append each part to `spool_file` and record its byte range."""

    def __init__(self, spool_file: IO[bytes], max_file_count: int) -> None:
        self.parts: list[FormPart] = []
        self.is_complete = False
        self._spool_file = spool_file
        self._max_file_count = max_file_count
        self._part_headers = b""
        self._part_offset = 0

    def create_parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_begin": lambda: self._on_header_data(b"\n", 0, 1),
                "on_header_field": self._on_header_data,
                "on_header_value": self._on_header_data,
                "on_part_data": self._on_part_data,
                "on_part_end": self._on_part_end,
                "on_end": self._on_end,
            },
        )

    def _on_header_data(self, data: bytes, start: int, end: int) -> None:
        self._part_headers += data[start:end]
        if len(self._part_headers) > _MAX_PART_HEADER_BYTES:
            raise InvalidInputError(_MALFORMED_FORM_MESSAGE)

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._spool_file.write(data[start:end])

    def _on_part_end(self) -> None:
        # The parser drops the colon, so the header's name is joined to the disposition type.
        header_lines = self._part_headers.split(b"\n")
        disposition = next(
            (line for line in header_lines if line.lower().startswith(b"content-disposition")), None
        )
        _, options = parse_options_header(disposition)
        part_name, file_name = (
            options.get(key, b"").decode(errors="replace") for key in (b"name", b"filename")
        )
        size_bytes = self._spool_file.tell() - self._part_offset
        if size_bytes or file_name:  # Browsers also send the inputs that were left empty.
            content = make_spooled_upload(
                file_name, self._spool_file, self._part_offset, size_bytes
            )
            self.parts.append(FormPart(part_name, b"filename" in options, content))
        if len(self.parts) > self._max_file_count + _MAX_FIELD_COUNT:
            raise make_too_many_files_error(self._max_file_count)
        self._part_headers = b""
        self._part_offset = self._spool_file.tell()

    def _on_end(self) -> None:
        self._spool_file.flush()
        self.is_complete = True
