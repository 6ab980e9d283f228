"""Classification of a PACS's responses as success, transient failure or permanent failure."""

from collections.abc import Sequence
from http import HTTPStatus

import httpx
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from retinome.errors import UnavailableError
from retinome_worker.tasks.http_client import UndeliverableError

_FAILURE_SEQUENCE_TAGS = ("00081198", "0008119A")
"""Failed SOP Sequence and Other Failures Sequence."""
_FAILURE_REASON_TAG = "00081197"
_PROCESSING_FAILURE = 0x0110
_ALREADY_STORED_STATUSES = (0x0111, 45070)
"""Duplicate SOP Instance, and Azure's equivalent."""
_PERMANENT_STATUSES = frozenset(
    {
        0x0117,  # Invalid SOP instance.
        0x0122,  # SOP class not supported.
        *range(0xA900, 0xAA00),  # The dataset does not match the SOP class.
        *range(0xC000, 0xD000),  # Cannot understand.
    }
    - {0xC211}  # pynetdicom's status for any exception in a PACS, such as a database outage.
)
# 401, 403 and 404 are retried: the operator can correct the credentials or the URL meanwhile.
_PERMANENT_HTTP_STATUSES = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.METHOD_NOT_ALLOWED,
    HTTPStatus.NOT_ACCEPTABLE,
    HTTPStatus.CONFLICT,
    HTTPStatus.GONE,
    HTTPStatus.CONTENT_TOO_LARGE,
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    HTTPStatus.UNPROCESSABLE_CONTENT,
)


def check_c_store_statuses(statuses: Sequence[int]) -> None:
    """Raise UnavailableError or UndeliverableError unless each of `statuses` means stored."""
    failure_reasons = [
        status
        for status in statuses
        if code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING)
    ]
    _check_failure_reasons(failure_reasons, len(statuses))


def check_stow_response(response: httpx.Response, instance_count: int) -> None:
    """Raise UnavailableError or UndeliverableError unless the PACS has all of the instances.

    The status is not enough: a 202 may mean only warnings, a 409 that the PACS already has the
    instances, and a 200 may be a login page.
    """
    message = f"The PACS returned HTTP {response.status_code}."
    if not response.is_success and response.status_code not in _PERMANENT_HTTP_STATUSES:
        raise UnavailableError(message)
    has_body = bool(response.read())
    failure_reasons = _parse_failure_reasons(response)
    if failure_reasons:
        _check_failure_reasons(failure_reasons, instance_count)
    elif not response.is_success:
        raise UndeliverableError(message)
    elif failure_reasons is None and (has_body or response.status_code == HTTPStatus.ACCEPTED):
        raise UnavailableError("The PACS's response is not DICOM JSON. Check RETINOME_PACS_URL.")


def _parse_failure_reasons(response: httpx.Response) -> list[int] | None:
    """Return the Failure Reason of each failed instance, or None if the body is not DICOM JSON."""
    try:
        body = response.json()
        return [
            int((item.get(_FAILURE_REASON_TAG, {}).get("Value") or [_PROCESSING_FAILURE])[0])
            for tag in _FAILURE_SEQUENCE_TAGS
            for item in body.get(tag, {}).get("Value") or []
        ]
    except ValueError, AttributeError, TypeError, LookupError:
        return None


def _check_failure_reasons(reasons: Sequence[int], instance_count: int) -> None:
    """Raise unless each of `reasons` is a duplicate. One transient reason causes a retry."""
    failures = [reason for reason in reasons if reason not in _ALREADY_STORED_STATUSES]
    if not failures:
        return
    error_type = UndeliverableError if set(failures) <= _PERMANENT_STATUSES else UnavailableError
    codes = ", ".join(f"{reason:04X}" for reason in sorted(set(failures)))
    raise error_type(
        f"The PACS did not store {len(failures)} of {instance_count} instances: status {codes}."
    )
