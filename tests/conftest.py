"""Fixtures of input data, and the rule that CI skips no test for lack of a server."""

import io
import os
from pathlib import Path

import PIL.Image
import pytest
import skimage.data

pytest.register_assert_rewrite("testkit")
pytest_plugins = ["tests.fixtures"]

NO_PUBLIC_DATA_REASON = "RETINOME_TEST_DATA does not name the directory of the public data sets"


@pytest.fixture(scope="session")
def public_data_directory():
    """The public data sets, which are not part of the repository."""
    if not (directory := os.environ.get("RETINOME_TEST_DATA")):
        pytest.skip(NO_PUBLIC_DATA_REASON)
    return Path(directory).resolve(strict=True)


@pytest.fixture(scope="session")
def fundus_jpeg():
    """scikit-image's CC0 photograph of a left eye, 700 px wide."""
    buffer = io.BytesIO()
    PIL.Image.fromarray(skimage.data.retina()).resize((700, 700)).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def pytest_sessionfinish(session):
    """Fail in CI, which installs every server, if a test skipped for another reason than data."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skip_reports = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("CI") and any(
        NO_PUBLIC_DATA_REASON not in str(report.longrepr) for report in skip_reports
    ):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
