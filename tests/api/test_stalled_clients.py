"""Clients that stall or disconnect, against a service with 256 file descriptors."""

import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from testkit import dicom
from testkit.deployment import API_KEY, Deployment
from testkit.pacs import send_c_store
from testkit.processes import find_free_port, wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image
from testkit.servers import find_executable
from testkit.stalling_peers import drip_bytes, open_connection, read_until_closed

CLIENT_TIMEOUT_S = 3
DESCRIPTOR_LIMIT = 256
FORM_TYPE = "multipart/form-data; boundary=b"
FORM_START = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a.png"\r\n\r\n'
INCOMPLETE_PDU = struct.pack(">BBL", 1, 0, 100_000)


def make_deployment(directory, **settings):
    dicom_settings = {"dicom_port": find_free_port(), "dicom_callers": "CAMERA@127.0.0.1"}
    return Deployment(directory, fake_pipeline=True, **dicom_settings, **settings)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stalled-clients")
    with make_deployment(directory, client_timeout_s=CLIENT_TIMEOUT_S) as deployment:
        deployment.start_server()
        yield deployment


def format_request(request_line, *header_lines, api_key=API_KEY):
    lines = [f"{request_line} HTTP/1.1", "Host: a", f"Authorization: Bearer {api_key}"]
    return "\r\n".join([*lines, *header_lines, "", ""]).encode()


def format_upload(path="/v1/analyses", content_type=FORM_TYPE, size_bytes=100_000, **options):
    headers = (f"Content-Type: {content_type}", f"Content-Length: {size_bytes}")
    return format_request(f"POST {path}", *headers, **options)


def count_connections(service):
    connections = psutil.Process(service.api.popen.pid).net_connections()
    return sum(connection.status != psutil.CONN_LISTEN for connection in connections)


def test_stalled_and_dripping_clients_are_disconnected(service):
    stow_upload = format_upload("/dicomweb/studies", "multipart/related; boundary=b")
    dicom_port = service.settings["dicom_port"]
    cases = [
        (service.port, b"", b""),
        (service.port, b"GET /healthz HTTP/1.1\r\nHost: ", b""),
        (service.port, format_request("GET /healthz") + b"GET /", b"HTTP/1.1 200"),
        (service.port, format_upload() + FORM_START, b"HTTP/1.1 408"),
        (service.port, format_upload("/v1/cohorts", "application/json"), b"HTTP/1.1 408"),
        (service.port, stow_upload + b"--b\r\n\r\n", b"HTTP/1.1 408"),
        (dicom_port, b"", b""),
        (dicom_port, INCOMPLETE_PDU, b""),
    ]
    start_time = time.monotonic()
    stalled = [(open_connection(port, data), expected) for port, data, expected in cases]
    rejected_upload = (service.port, format_upload(api_key="wrong"), b"HTTP/1.1 401")
    for port, data, expected in filter(lambda case: case[1], [*cases, rejected_upload]):
        connection = open_connection(port, data)
        threading.Thread(target=drip_bytes, args=(connection,), daemon=True).start()
        stalled.append((connection, expected))
    for connection, expected in stalled:
        assert read_until_closed(connection)[:12] == expected
    assert CLIENT_TIMEOUT_S <= time.monotonic() - start_time < 20
    pixels = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)
    assert send_c_store(dicom_port, dicom.make_infrared(pixels)) == [0]


def test_slow_upload_and_long_poll_outlast_client_timeout(service):
    job = ScriptedJob(service, "wait")
    body = FORM_START + make_noise_image() + b"\r\n--b--\r\n"
    chunk_size = len(body) // 8 + 1
    with (
        ThreadPoolExecutor() as executor,
        open_connection(service.port, format_upload(size_bytes=len(body))) as connection,
    ):
        long_poll = executor.submit(service.get_analysis, job.id, wait_s=100)
        for offset in range(0, len(body), chunk_size):
            time.sleep(CLIENT_TIMEOUT_S / 6)
            connection.sendall(body[offset : offset + chunk_size])
        status_line = connection.recv(12)
        job.release_job()
        assert (status_line, long_poll.result()["status"]) == (b"HTTP/1.1 202", "succeeded")


def test_client_that_reads_no_response_is_disconnected(service):
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", service.port))
        event_count = len(service.find_log_events("clients_disconnected"))
        connection.sendall(format_request("GET /docs/assets/swagger-ui-bundle.js") * 10)
        wait_until(lambda: len(service.find_log_events("clients_disconnected")) > event_count, 20)


def test_long_polls_end_when_their_clients_disconnect(service):
    job = ScriptedJob(service, "wait")
    request = format_request(f"GET /v1/analyses/{job.id}", "Prefer: wait=100")
    connections = [open_connection(service.port, request) for _ in range(50)]
    time.sleep(0.5)
    for connection in connections:
        connection.close()
    audit_query = "SELECT 1 FROM audit_events WHERE subject = :id AND action = 'read_analysis'"
    wait_until(lambda: len(service.execute_sql(audit_query, id=job.id)) == 50, 20)
    assert service.get_analysis(job.id)["finished_at"] is None
    job.release_job()


def test_stalled_uploads_block_neither_other_requests_nor_shutdown(tmp_path):
    with make_deployment(tmp_path, client_timeout_s=600) as service, ExitStack() as stack:
        prlimit = [find_executable("prlimit"), f"--nofile={DESCRIPTOR_LIMIT}"]
        server = service.start_server(command_prefix=prlimit)
        stack.enter_context(open_connection(service.settings["dicom_port"], INCOMPLETE_PDU))
        uploads = [
            stack.enter_context(open_connection(service.port, format_upload() + FORM_START))
            for _ in range(DESCRIPTOR_LIMIT)
        ]
        assert service.client.get("/healthz", timeout=30).status_code == 200
        wait_until(lambda: count_connections(service) <= DESCRIPTOR_LIMIT // 4 + 2, 30)
        assert service.post_analysis(make_noise_image()).status_code == 202
        for upload in uploads:
            upload.close()
        start_time = time.monotonic()
        assert server.stop() == 0
        assert time.monotonic() - start_time < 30
