"""Conversion of every error, FastAPI's own included, to RFC 9457 problem details."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from retinome.backend.transient_errors import TRANSIENT_ERROR_TYPES, to_transient_error
from retinome.base_schema import Schema
from retinome.errors import InvalidInputError, RetinomeError

log = logging.getLogger(__name__)

HANDLED_ERROR_TYPES = (
    RetinomeError,
    HTTPException,
    RequestValidationError,
    ClientDisconnect,
    *TRANSIENT_ERROR_TYPES,
)
_MEDIA_TYPE = "application/problem+json"
_FRAMEWORK_ERROR_STATUSES = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED,
)
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


class Problem(Schema):
    """An error, as RFC 9457 problem details."""

    type: str
    title: str
    status: int
    detail: str
    """The cause, and how to correct it."""
    code: str
    """A stable identifier for programs."""


async def handle_error(request: Request, error: Exception) -> JSONResponse:
    """Return the problem response for `error`, and log it if its status is 500 or above."""
    # FastAPI wraps any exception raised while it reads a body in a generic 400.
    if isinstance(error, HTTPException) and isinstance(error.__cause__, RetinomeError | OSError):
        error = error.__cause__
    if isinstance(error, RequestValidationError):
        error = make_validation_error(error.errors())
    if isinstance(error, ClientDisconnect):
        error = HTTPException(400, "The client disconnected before the upload was complete.")
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        problem = _build_problem(status.name.lower(), status, status.phrase, error.detail)
        return _to_response(problem, error.headers)
    public_error = to_transient_error(error) or error
    if not isinstance(public_error, RetinomeError):
        public_error = RetinomeError(
            "An unexpected error occurred. The service's log has it under this X-Request-Id."
        )
    if public_error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        level = logging.INFO if public_error is error else logging.ERROR
        log.log(level, public_error.code, exc_info=error)
    return make_problem_response(public_error)


def make_problem_response(error: RetinomeError) -> JSONResponse:
    """Return the response that reports `error` to the client."""
    return _to_response(_to_problem(error), _HEADERS_BY_STATUS.get(error.status))


def make_validation_error(field_errors: Sequence[Mapping[str, Any]]) -> InvalidInputError:
    """Return one error with a sentence for each of pydantic's `field_errors`."""
    sentences = (
        f"{error['loc'][-1] if error['loc'] else 'body'}: {error['msg']}." for error in field_errors
    )
    return InvalidInputError(" ".join(sentences))


def describe_error_responses(*errors: RetinomeError) -> dict[int | str, dict[str, Any]]:
    """Return entries for a route's `responses`, with each error as the example of its status."""
    schema = {"$ref": "#/components/schemas/Problem"}
    return {
        error.status: {
            "description": error.title,
            "content": {
                _MEDIA_TYPE: {"schema": schema, "example": _to_problem(error).model_dump()}
            },
        }
        for error in errors
    }


def describe_problem_schema() -> dict[str, Any]:
    """Return the JSON Schema of `Problem`, in which `code` lists every value."""
    error_types = [RetinomeError]
    for error_type in error_types:
        error_types.extend(error_type.__subclasses__())
    codes = {error_type.code for error_type in error_types}
    codes.update(status.name.lower() for status in _FRAMEWORK_ERROR_STATUSES)
    schema = Problem.model_json_schema()
    schema["properties"]["code"]["enum"] = sorted(codes)
    return schema


def _to_problem(error: RetinomeError) -> Problem:
    return _build_problem(error.code, error.status, error.title, str(error))


def _build_problem(code: str, status: int, title: str, detail: str) -> Problem:
    type_uri = f"urn:retinome:problem:{code}"
    return Problem(type=type_uri, title=title, status=status, detail=detail, code=code)


def _to_response(problem: Problem, headers: Mapping[str, str] | None) -> JSONResponse:
    return JSONResponse(problem.model_dump(), problem.status, headers, _MEDIA_TYPE)
