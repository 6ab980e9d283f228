"""Validation of settings and of the addresses in them. No test opens a connection."""

import pytest

from retinome.addresses import DicomNode, parse_dicom_node
from retinome.errors import ConfigurationError
from retinome.settings import Settings
from retinome.storage.factory import open_storage


def test_open_storage_requires_s3_credentials_in_settings():
    with pytest.raises(ConfigurationError, match="RETINOME_S3_ACCESS_KEY"):
        open_storage(Settings(storage_url="s3://bucket", s3_endpoint="http://127.0.0.1"))


def test_settings_error_names_variable_without_its_value():
    with pytest.raises(ConfigurationError, match="RETINOME_DATABASE_URL") as raised:
        Settings(database_url="mysql://user:hunter2@host/db")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["https://PACS.example", "http://user:p@ss@pacs_1:8042/web?a=b|c", "http://[::1]:80/"]
)
def test_settings_keep_valid_url_unchanged(url):
    assert Settings(pacs_url=url).pacs_url == url


@pytest.mark.parametrize(
    "url",
    [
        "ftp://pacs.example",
        "http:pacs.example",
        "http:///web",
        "http://pacs.example/a b",
        "http://user:hunter2@pacs.example:99999",
        "dicom://PACS@pacs.example",
        "dicom://PACS@pacs.example:99999",
        "dicom://PACS@pacs.example:104/path",
        "dicom:PACS@pacs.example:104",
    ],
)
def test_settings_reject_invalid_url(url):
    with pytest.raises(ConfigurationError, match="RETINOME_PACS_URL") as raised:
        Settings(pacs_url=url)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("dicom://MY%20PACS@pacs.example:104/", DicomNode("MY PACS", "pacs.example", 104)),
        ("dicom://A:B/C@[::1]:11112", DicomNode("A:B/C", "::1", 11112)),
    ],
)
def test_parse_dicom_node_returns_title_host_and_port(url, expected):
    assert parse_dicom_node(url) == expected
