"""Fixtures of the browser tests: Chromium, on a service with the real pipeline."""

from typing import NamedTuple
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from retinome.backend.api_keys import create_key
from testkit import browser as browser_kit
from testkit.deployment import API_KEY, Deployment

expect.set_options(timeout=browser_kit.TIMEOUT_MS)


class Key(NamedTuple):
    name: str
    secret: str


@pytest.fixture(scope="session")
def workstation(tmp_path_factory):
    """A shared service. Each test uses its own patient ids and file names."""
    with Deployment(tmp_path_factory.mktemp("workstation")) as deployment:
        deployment.start_server()
        yield deployment


@pytest.fixture(scope="module")
def browser():
    """Not of session scope: other modules cannot start an event loop while Playwright runs."""
    with browser_kit.open_browser() as instance:
        yield instance


@pytest.fixture
def open_page(browser, workstation):
    """Return a function that opens an address, such as "#/worklist", in a signed-in page.

    Teardown fails on a script error, a CSP violation or an external request.
    """
    errors_by_page = {}

    def open_address(address="", api_key=API_KEY, **context_options):
        page = browser_kit.create_page(browser, **context_options)
        errors_by_page[page] = browser_kit.collect_page_errors(page, workstation.url)
        browser_kit.sign_in(page, f"{workstation.url}/{address}", api_key)
        return page

    yield open_address
    for page in errors_by_page:
        page.context.close()
    assert [error for errors in errors_by_page.values() for error in errors] == []


@pytest.fixture
def make_key(workstation):
    """Return a function that creates a `Key` with a given scope."""

    def create_scoped_key(scope):
        name = f"key-{uuid4().hex[:8]}"
        with workstation.store.transaction() as session:
            return Key(name, create_key(session, name, scope))

    return create_scoped_key


@pytest.fixture(scope="session")
def photograph(workstation, fundus_jpeg):
    """The analysis of a left eye's photograph. Tests must not revise or delete it."""
    files = {"image": ("visit 1.jpg", fundus_jpeg)}
    return workstation.analyze_image(files, patient_id="P-0001", acquired_at="2026-03-31")
