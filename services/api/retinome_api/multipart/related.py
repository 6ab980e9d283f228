"""A streaming parser of multipart/related bodies, which holds one part in memory at a time."""

from collections.abc import AsyncIterator

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartState

from retinome.errors import RequestError, TooLargeError

MAX_PART_COUNT = 10_000
INCOMPLETE_BODY_MESSAGE = "The body is empty, or ends before its closing boundary."


class MalformedBodyError(RequestError):
    code = "bad_request"
    status = 400
    title = "The body is malformed"


async def iter_related_parts(
    request: Request, boundary: bytes, max_part_bytes: int
) -> AsyncIterator[bytes]:
    """Yield the content of each part of `request` as it arrives, truncated to `max_part_bytes`."""
    current_part = bytearray()
    completed_parts: list[bytes] = []
    part_count = 0

    def on_part_data(data: bytes, start: int, end: int) -> None:
        remaining_bytes = max_part_bytes - len(current_part)
        current_part.extend(data[start : min(end, start + remaining_bytes)])

    def on_part_end() -> None:
        completed_parts.append(bytes(current_part))
        current_part.clear()

    try:
        parser = MultipartParser(
            boundary, {"on_part_data": on_part_data, "on_part_end": on_part_end}
        )
        async for chunk in request.stream():
            parser.write(chunk)
            part_count += len(completed_parts)
            if part_count > MAX_PART_COUNT:
                raise TooLargeError(
                    f"The body has more than the limit of {MAX_PART_COUNT:,} parts. "
                    "Split it into several requests."
                )
            while completed_parts:
                yield completed_parts.pop(0)
    except FormParserError as error:
        raise MalformedBodyError(
            "The body does not match the boundary in its Content-Type."
        ) from error
    if parser.state != MultipartState.END or not part_count:
        raise MalformedBodyError(INCOMPLETE_BODY_MESSAGE)
