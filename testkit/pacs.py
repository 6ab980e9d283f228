"""External systems on loopback: Orthanc, DICOM senders and an HTTP server that records requests."""

import io
import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import httpx
import pydicom
import pytest
from pynetdicom import AE

from testkit.deployment import API_KEY
from testkit.dicom import make_dataset, to_bytes
from testkit.processes import Process, find_free_port, is_port_open
from testkit.servers import find_executable

WEBHOOK_SECRET = f"whsec_{b64encode(b'a 32-byte secret for tests only.').decode()}"
_DICOMWEB_PLUGIN_PATH = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def make_stow_request(*files, boundary="frontier"):
    """Return httpx's `content` and `headers` to send `files` (bytes or datasets) by STOW-RS."""
    part_header = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    parts = (file if isinstance(file, bytes) else to_bytes(file) for file in files)
    body = b"".join(part_header + part + b"\r\n" for part in parts) + f"--{boundary}--\r\n".encode()
    content_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
    return {"content": body, "headers": {"Content-Type": content_type}}


def make_stow_failure_body(*failure_reasons):
    """Return a STOW-RS response body with a failed instance for each of `failure_reasons`."""
    items = [make_dataset(FailureReason=reason) for reason in failure_reasons]
    return make_dataset(FailedSOPSequence=items).to_json().encode()


def post_stow(deployment, *files, path="/dicomweb/studies"):
    """Send `files` to `deployment` by STOW-RS, and return the response."""
    return deployment.client.post(path, **make_stow_request(*files))


def send_c_store(port, *datasets, calling_ae_title="CAMERA"):
    """Return the C-STORE status of each of `datasets`, or None if the association is rejected."""
    sender = AE(calling_ae_title)
    for dataset in datasets:
        sender.add_requested_context(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID)
    association = sender.associate("127.0.0.1", port, ae_title="RETINOME")
    if not association.is_established:
        return None
    statuses = [association.send_c_store(dataset).get("Status") for dataset in datasets]
    association.release()
    return statuses


def list_analyses(deployment, **filters):
    """Return the first page of the analyses that match the query parameters `filters`.

    Superseded analyses are included, unless `filters` has `all_revisions=False`.
    """
    parameters = {"all_revisions": True, **filters}
    return deployment.client.get("/v1/analyses", params=parameters).json()["items"]


def list_deliveries(deployment, job_id, **filters):
    """Return the first page of the deliveries about the job `job_id` that match `filters`."""
    response = deployment.client.get("/v1/deliveries", params={"subject": job_id, **filters})
    return response.json()["items"]


class Orthanc(Process):
    """An Orthanc PACS with its data in `directory`. It accepts only local clients."""

    def __init__(self, directory):
        executable = find_executable("Orthanc", "/usr/sbin")
        if not _DICOMWEB_PLUGIN_PATH.exists():
            pytest.skip("orthanc-dicomweb is not installed")
        self.port, self.dicom_port = find_free_port(), find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(base_url=self.url, timeout=300)
        config = {
            "HttpPort": self.port,
            "RemoteAccessAllowed": False,
            "DicomAet": "ORTHANC",
            "DicomPort": self.dicom_port,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckModalityHost": True,
            "DicomScuTimeout": 120,
            "StorageDirectory": str(directory / "orthanc"),
            "IndexDirectory": str(directory / "orthanc"),
            "Plugins": [str(_DICOMWEB_PLUGIN_PATH)],
        }
        config_path = directory / "orthanc.json"
        config_path.write_text(json.dumps(config))
        super().__init__([executable, config_path], directory / "orthanc.log", cwd=directory)

    def is_ready(self):
        return is_port_open(self.port) and is_port_open(self.dicom_port)

    def register_service(self, deployment):
        """Register `deployment` as both a DICOMweb server and a DICOM modality."""
        server = {
            "Url": f"{deployment.url}/dicomweb/",
            "HttpHeaders": {"Authorization": f"Bearer {API_KEY}"},
        }
        self.client.put("/dicom-web/servers/retinome", json=server).raise_for_status()
        node = {"AET": "RETINOME", "Host": "127.0.0.1", "Port": deployment.settings["dicom_port"]}
        self.client.put("/modalities/retinome", json=node).raise_for_status()

    def upload_instances(self, *datasets):
        """Store `datasets`, and return Orthanc's id of their study."""
        responses = [
            self.client.post("/instances", content=to_bytes(dataset)) for dataset in datasets
        ]
        return responses[-1].raise_for_status().json()["ParentStudy"]

    def send_study(self, study_id, transport):
        """Send Orthanc's study `study_id` to Retinome by `transport`: "stow" or "c-store".

        Returns Orthanc's response, which for STOW-RS is an error if any instance failed.
        """
        paths = {
            "stow": "/dicom-web/servers/retinome/stow",
            "c-store": "/modalities/retinome/store",
        }
        request = {"Resources": [study_id], "Synchronous": True, "Permissive": True}
        return self.client.post(paths[transport], json=request)

    def get_result_instances(self, study_id):
        """Return (file bytes, dataset) for each instance that Retinome added to `study_id`."""
        instances = self.client.get(f"/studies/{study_id}/instances").json()
        files = [self.client.get(f"/instances/{item['ID']}/file").content for item in instances]
        pairs = [(file, pydicom.dcmread(io.BytesIO(file))) for file in files]
        return [(file, dataset) for file, dataset in pairs if dataset.Manufacturer == "Retinome"]


class RecordedRequest(NamedTuple):
    """A POST request that `RecordingHttpServer` received."""

    path: str
    headers: dict[str, str]
    body: bytes


class RecordingHttpServer(ThreadingHTTPServer):
    """Appends each POST to `requests`, and replies with the next (status, body) in `responses`.

    When `responses` is empty, it replies with 204.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RecordingHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.responses = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def find_requests(self, text):
        """Return the recorded requests whose body contains `text`."""
        return [request for request in self.requests if text.encode() in request.body]


class _RecordingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status, content = self.server.responses.pop(0) if self.server.responses else (204, b"")
        self.server.requests.append(RecordedRequest(self.path, dict(self.headers), body))
        self.send_response(status)
        self.send_header("Location", "/redirected")  # For the responses with a 3xx status.
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
