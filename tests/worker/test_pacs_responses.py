"""Which responses of a PACS mean success, a retry or a permanent failure."""

from contextlib import nullcontext

import httpx
import pytest

from retinome.errors import UnavailableError
from retinome_worker.tasks.http_client import UndeliverableError
from retinome_worker.tasks.pacs_responses import check_c_store_statuses, check_stow_response
from testkit.pacs import make_stow_failure_body


def expect_error(error_type):
    return pytest.raises(error_type) if error_type else nullcontext()


@pytest.mark.parametrize(
    ("status_code", "body", "error_type"),
    [
        (200, make_stow_failure_body(), None),
        (202, make_stow_failure_body(0x0111), None),
        (409, make_stow_failure_body(45070, 45070), None),
        (409, make_stow_failure_body(45070, 45071), UnavailableError),
        (409, make_stow_failure_body(0xC000, 0xA700), UnavailableError),
        (409, make_stow_failure_body(45070, 0xA900), UndeliverableError),
        (409, b"<html>", UndeliverableError),
        (400, b"{}", UndeliverableError),
        (415, b"", UndeliverableError),
        (202, b"", UnavailableError),
        (401, b"", UnavailableError),
        (429, b"", UnavailableError),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_check_stow_response_classifies_failure(status_code, body, error_type):
    with expect_error(error_type):
        check_stow_response(httpx.Response(status_code, content=body), 4)


@pytest.mark.parametrize(
    ("statuses", "error_type"),
    [
        ([0x0000, 0xB000, 0x0111], None),
        ([0x0000, 0xA700], UnavailableError),
        ([0xC211], UnavailableError),
        ([0x0000, 0xA900, 0xC000], UndeliverableError),
    ],
)
def test_check_c_store_statuses_classifies_failure(statuses, error_type):
    with expect_error(error_type):
        check_c_store_statuses(statuses)
