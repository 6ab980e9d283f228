"""A cluster whose PostgreSQL, Redis or S3 server stops responding, and Redis over TLS."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from kombu import Connection
from kombu.exceptions import OperationalError as BrokerError
from sqlalchemy.exc import OperationalError

from retinome.backend.jobs.cleanup import remove_due_prefixes
from retinome.backend.store import Store, open_store
from retinome.db.engine import suspend_timeout
from retinome.db.models.base import get_utc_now
from retinome.db.models.jobs import PendingRemoval
from retinome.errors import UnavailableError
from retinome.settings import Settings
from retinome.storage.factory import open_storage
from testkit.deployment import Deployment
from testkit.processes import find_free_port, is_port_open, wait_until
from testkit.scripted_jobs import make_noise_image
from testkit.servers import Redis
from testkit.stalling_peers import StallingServer, freeze_server

DATABASE_TIMEOUT_S = 2


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis):
    settings = {
        "database_url": postgres.create_database(),
        "broker_url": redis.url,
        "database_timeout_s": DATABASE_TIMEOUT_S,
        "lease_s": 4,
    }
    directory = tmp_path_factory.mktemp("frozen-servers")
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        open_store(Settings(**deployment.settings), upgrade=True).engine.dispose()
        deployment.worker = deployment.start_worker("--concurrency", "1", "--lane", "images")
        deployment.start_server()
        assert deployment.analyze_image(make_noise_image())["status"] == "succeeded"
        yield deployment


def test_frozen_redis_delays_only_first_upload(cluster, redis):
    with freeze_server(redis):
        job_ids = [cluster.submit_analysis(make_noise_image())]
        start_time = time.monotonic()
        job_ids += [cluster.submit_analysis(make_noise_image()) for _ in range(5)]
        assert time.monotonic() - start_time < 5
    assert {cluster.wait_until_finished(job_id)["status"] for job_id in job_ids} == {"succeeded"}


def test_frozen_postgresql_causes_503_until_it_resumes(cluster, postgres):
    with freeze_server(postgres), ThreadPoolExecutor(60) as executor:
        start_time = time.monotonic()
        upload = executor.submit(cluster.post_analysis, make_noise_image())
        responses = executor.map(cluster.client.get, ["/readyz", *["/v1/analyses"] * 100])
        assert cluster.client.get("/healthz").status_code == 200
        assert {response.status_code for response in (*responses, upload.result())} == {503}
        assert time.monotonic() - start_time < 10 * DATABASE_TIMEOUT_S
    wait_until(lambda: cluster.client.get("/readyz").status_code == 200, 30)
    assert cluster.analyze_image(make_noise_image())["status"] == "succeeded"


def test_frozen_servers_do_not_block_shutdown(cluster, postgres, redis):
    """This stops `cluster`, so it is the last test that uses it."""
    with freeze_server(postgres), freeze_server(redis):
        processes = (cluster.api.popen, cluster.worker.popen)
        for process in processes:
            process.terminate()
        assert [process.wait(45) for process in processes] == [0, 0]


def test_database_timeout_applies_unless_suspended(postgres, tmp_path):
    url = postgres.create_database()
    engine = Store(Settings(data_dir=tmp_path, database_url=url, database_timeout_s=0.2)).engine
    with engine.connect() as connection, suspend_timeout(connection):
        connection.exec_driver_sql("SELECT pg_sleep(0.3)")
    with pytest.raises(OperationalError, match="TIMEOUT_S"), engine.connect() as connection:
        connection.exec_driver_sql("SELECT pg_sleep(5)")
    engine.dispose()


def test_remove_due_prefixes_keeps_files_of_unfinished_commit(postgres, tmp_path):
    store = open_store(Settings(data_dir=tmp_path, database_url=postgres.create_database()))
    store.storage.write("job", {"image": b"data"})
    with store.transaction() as session:
        session.add(PendingRemoval(folder="job", due_at=get_utc_now()))
    with store.transaction() as session:
        session.delete(session.get(PendingRemoval, "job"))
        session.flush()
        remove_due_prefixes(store)
    assert store.storage.list_names("job") == ["image"]
    store.engine.dispose()


def test_unresponsive_s3_costs_one_timeout():
    settings = {"storage_url": "s3://uploads", "s3_access_key": "a", "s3_secret_key": "b"}
    with StallingServer() as server:
        storage = open_storage(Settings(**settings, s3_endpoint=server.url, s3_timeout_s=1))
        for _ in range(5):
            with pytest.raises(UnavailableError, match="no response"):
                storage.write("job", {"image": b"data"})
        assert server.connection_count == 1


def test_rediss_url_verifies_certificate_and_host_name_by_default(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    pem_path = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem_path)
    port = find_free_port()
    server = Redis(tmp_path)
    server.command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    server.command += ["--tls-cert-file", str(pem_path), "--tls-key-file", str(pem_path)]

    def connect_to_broker(url):
        with Connection(Settings(broker_url=url).broker_url) as connection:
            connection.ensure_connection(max_retries=0)

    with server:
        wait_until(lambda: is_port_open(port))
        with pytest.raises(BrokerError, match="CERTIFICATE_VERIFY_FAILED"):
            connect_to_broker(f"rediss://127.0.0.1:{port}/0")
        connect_to_broker(f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs=none")
        connect_to_broker(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={tmp_path / 'ca.pem'}")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        connect_to_broker(f"rediss://127.0.0.1:{port}/0")
        with pytest.raises(BrokerError, match="mismatch"):
            connect_to_broker(f"rediss://localhost:{port}/0")
