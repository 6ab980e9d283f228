"""The HTTP client and the error handling that the PACS and webhook tasks share."""

import asyncio
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import httpx

from retinome.backend.jobs import queue
from retinome.errors import RequestError, UnavailableError
from retinome_worker.attempt import Attempt

_MAX_RESPONSE_BYTES = 1_000_000


class UndeliverableError(RequestError):
    """A permanent delivery failure, which is not retried."""

    code = "undeliverable"
    status = 409
    title = "It cannot be delivered"


@contextmanager
def record_last_error(attempt: Attempt) -> Iterator[None]:
    """Save an UnavailableError's message with the job, so that the API shows it until the retry."""
    try:
        yield
    except UnavailableError as error:
        attempt.report_progress(0, str(error))
        with attempt.store.transaction() as session:
            queue.renew_lease(session, attempt.job, attempt.store.settings.lease_s)
        raise


def post_request(
    url: str, content: bytes, headers: dict[str, str], timeout_s: float, *, read_body: bool = False
) -> httpx.Response:
    """POST `content` to `url` and return the response, whose body is empty unless `read_body`.

    Follows no redirect and ignores proxy variables. Raises UnavailableError on a transport error,
    or if the whole exchange takes longer than `timeout_s`.
    """
    # httpx's own timeouts restart with each byte, and only an asynchronous request can be canceled.
    request = _send_request(url, content, headers, read_body)
    try:
        return asyncio.run(asyncio.wait_for(request, timeout_s))
    except TimeoutError as error:
        raise make_timeout_error(timeout_s) from error
    except httpx.ConnectError as error:
        raise UnavailableError(
            f"The destination cannot be reached: {_describe_cause(error)}."
        ) from error
    except httpx.HTTPError as error:
        raise UnavailableError(
            f"The destination did not respond: {type(error).__name__}."
        ) from error


def make_timeout_error(timeout_s: float) -> UnavailableError:
    """Return the error for a delivery that reached its deadline of `timeout_s`."""
    return UnavailableError(f"The destination did not complete its response in {timeout_s:g} s.")


async def _send_request(
    url: str, content: bytes, headers: dict[str, str], read_body: bool
) -> httpx.Response:
    async with (
        httpx.AsyncClient(verify=_get_ssl_context(), trust_env=False, timeout=None) as client,
        client.stream("POST", url, content=content, headers=headers) as response,
    ):
        body = bytearray()
        if read_body:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MAX_RESPONSE_BYTES:
                    raise UnavailableError(
                        f"The destination's response exceeds {_MAX_RESPONSE_BYTES:,} bytes."
                    )
        return httpx.Response(response.status_code, content=bytes(body))


def _describe_cause(error: BaseException) -> str:
    """Return the message of the operating system's or TLS error that led to `error`."""
    if isinstance(error, BaseExceptionGroup):
        return _describe_cause(error.exceptions[0])
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)  # asyncio replaces it with "Connect call failed".
    cause = error.__cause__ or error.__context__
    return (
        str(error) if cause is None or isinstance(error, ssl.SSLError) else _describe_cause(cause)
    )


@cache
def _get_ssl_context() -> ssl.SSLContext:
    """Return a context with the system's trust store, where a hospital installs its private CA."""
    return ssl.create_default_context()
