"""Fixtures for servers, stores and deployments. conftest.py loads this module as a plugin."""

import pytest
from pydicom.uid import generate_uid

from retinome.backend.store import open_store
from retinome.settings import Settings
from testkit.deployment import LONG_LINK_LIFETIME_S, Deployment
from testkit.pacs import WEBHOOK_SECRET, RecordingHttpServer
from testkit.processes import find_free_port
from testkit.servers import S3, Postgres, Redis


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A shared embedded service with the fake pipeline. Tests filter analyses by `reference`."""
    settings = {
        "max_upload_mb": 2,
        "max_queued": 8,
        "cors_origins": "https://viewer.example",
        "link_lifetime_s": LONG_LINK_LIFETIME_S,
    }
    directory = tmp_path_factory.mktemp("service")
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        deployment.start_server()
        yield deployment


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """An empty store on each supported database, with no service running."""
    is_postgres = request.param == "postgresql"
    database_url = request.getfixturevalue("postgres").create_database() if is_postgres else None
    empty_store = open_store(Settings(data_dir=tmp_path / "data", database_url=database_url))
    yield empty_store
    empty_store.engine.dispose()


@pytest.fixture(scope="session")
def webhook_receiver():
    with RecordingHttpServer() as server:
        yield server


@pytest.fixture(scope="session")
def pacs_deployment(tmp_path_factory, webhook_receiver):
    """A shared service with the fake pipeline, C-STORE and webhooks."""
    settings = {
        "dicom_port": find_free_port(),
        "dicom_callers": "CAMERA@127.0.0.1, ELSEWHERE@192.0.2.0/24",
        "webhook_urls": f"{webhook_receiver.url}/hook?token=private",
        "webhook_secret": WEBHOOK_SECRET,
        "scan_wait_s": 1,
        "max_upload_mb": 2,
        "max_cohort_upload_mb": 8,
    }
    directory = tmp_path_factory.mktemp("pacs-deployment")
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        deployment.start_server()
        yield deployment


@pytest.fixture
def study_uid():
    """A new Study Instance UID, which isolates a test's analyses in `pacs_deployment`."""
    return generate_uid()
