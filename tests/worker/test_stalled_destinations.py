"""Deliveries to destinations that hang or drip bytes."""

import struct
import time

import numpy as np
import pytest
from pydicom.uid import generate_uid

from retinome.addresses import DicomNode
from retinome.backend.store import open_store
from retinome.errors import UnavailableError
from retinome.settings import Settings
from retinome_worker.tasks.http_client import post_request
from retinome_worker.tasks.pacs import _send_by_c_store
from testkit import dicom
from testkit.deployment import Deployment
from testkit.pacs import WEBHOOK_SECRET, RecordingHttpServer, post_stow
from testkit.processes import find_free_port, wait_until
from testkit.stalling_peers import StallingServer

PIXELS = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)
ENDLESS_HEADER = b"HTTP/1.1 200 OK\r\nName: "
ENDLESS_BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"


@pytest.mark.parametrize("prefix", [b"", ENDLESS_HEADER, ENDLESS_BODY])
def test_post_request_stops_at_deadline(prefix):
    with StallingServer(prefix) as server, pytest.raises(UnavailableError, match=r"in 0\.3 s"):
        post_request(server.url, b"{}", {}, 0.3, read_body=True)


def test_post_request_ignores_unneeded_body_and_names_connection_error():
    with StallingServer(ENDLESS_BODY) as server:
        assert post_request(server.url, b"{}", {}, 30).status_code == 200
    with pytest.raises(UnavailableError, match="refused"):
        post_request(f"http://127.0.0.1:{find_free_port()}", b"{}", {}, 30)


@pytest.mark.parametrize("prefix", [b"", struct.pack(">BBL", 2, 0, 100_000)])
def test_c_store_delivery_stops_at_deadline(prefix):
    files = {"report": dicom.to_bytes(dicom.make_infrared(PIXELS))}
    settings = Settings(pacs_timeout_s=0.3)
    start_time = time.monotonic()
    with StallingServer(prefix) as server, pytest.raises(UnavailableError, match=r"in 0\.3 s"):
        _send_by_c_store(files, DicomNode("PACS", "127.0.0.1", server.port), settings)
    assert time.monotonic() - start_time < 10


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_hanging_webhook_receiver_delays_no_other_destination(mode, tmp_path, request):
    with StallingServer() as hanging, RecordingHttpServer() as healthy:
        settings = {
            "webhook_urls": f"{hanging.url} {healthy.url}/hook",
            "webhook_secret": WEBHOOK_SECRET,
            "webhook_timeout_s": 600,
            "pacs_url": healthy.url,
            "lease_s": 4,
        }
        if mode == "cluster":
            settings["database_url"] = request.getfixturevalue("postgres").create_database()
            settings["broker_url"] = request.getfixturevalue("redis").url
        with Deployment(tmp_path, fake_pipeline=True, **settings) as service:
            if mode == "cluster":
                open_store(Settings(**service.settings), upgrade=True).engine.dispose()
                service.start_worker("--lane", "images", "--lane", "deliveries")
            service.start_server()
            for _ in range(3):
                post_stow(service, dicom.make_infrared(PIXELS, SOPInstanceUID=generate_uid()))
            wait_until(lambda: len(healthy.requests) == 6 and hanging.connection_count, 120)
            paths = sorted(request.path for request in healthy.requests)
            assert paths == ["/hook"] * 3 + ["/studies"] * 3
            assert hanging.connection_count == 1
            assert service.processes[0].stop() == 0
            unfinished_query = "SELECT status FROM jobs WHERE finished_at IS NULL"
            assert service.execute_sql(unfinished_query) == [("queued",)] * 3
