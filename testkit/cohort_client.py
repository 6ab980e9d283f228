"""An HTTP client for cohorts, and a small synthetic IR-SLO cohort with a known group difference."""

import io
import zipfile

import cv2
import numpy as np

from retinome.exports.png import encode_png
from retinome.inputs.uploads import Upload
from testkit.cohort_factory import encode_csv
from testkit.processes import wait_until
from testkit.sample_images import make_slo_image


def make_zip(files, compression=zipfile.ZIP_DEFLATED):
    """Return the bytes of a zip archive of `files`, which maps member names to contents."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def make_upload(name, data):
    """Return the bytes `data` as an uploaded file called `name`."""
    return Upload(name, len(data), lambda count, offset: data[offset : offset + count])


def expect_status(response, status=200):
    """Assert that `response` has the HTTP `status`, and return its JSON body."""
    assert response.status_code == status, response.text
    return response.json()


class CohortClient:
    """Creates a cohort called `name` on `deployment`, and sends requests for it."""

    def __init__(self, deployment, name=None):
        self.client = deployment.client
        self.created = expect_status(self.client.post("/v1/cohorts", json={"name": name}), 201)
        self.id = self.created["id"]
        self.path = self.created["links"]["self"]

    def post_files(self, files, **fields):
        """Upload `files`, a dict or a list of (name, bytes), and return the HTTP response."""
        parts = [("files", file) for file in (files.items() if isinstance(files, dict) else files)]
        return self.client.post(f"{self.path}/analyses", files=parts, data=fields)

    def add_files(self, files, **fields):
        """Upload `files`, assert a 202, and return the summary of each input's analysis."""
        return expect_status(self.post_files(files, **fields), 202)["items"]

    def post_members(self, *analysis_ids):
        """Add the existing `analysis_ids` to the cohort, and return the HTTP response."""
        return self.client.post(f"{self.path}/members", json={"analysis_ids": analysis_ids})

    def put_labels(self, rows, **dialect):
        """Upload `rows` as labels.csv in the CSV `dialect`, and return the HTTP response."""
        upload = ("labels.csv", encode_csv(rows, **dialect))
        return self.client.put(f"{self.path}/labels", files={"labels": upload})

    def get_counts(self):
        """Return the number of analyses in each status."""
        return expect_status(self.client.get(self.path))["counts"]

    def wait_until_finished(self):
        """Wait until no analysis is queued or running, and return the final counts."""
        wait_until(lambda: not any(map(self.get_counts().get, ("queued", "running"))))
        return self.get_counts()


def make_slo_scan(subject_number, *, is_case):
    """Return a PNG of the sample IR-SLO scan, with wider vessels if `is_case`.

    `subject_number` seeds a small rotation, a scaling and Gaussian noise.
    """
    rng = np.random.default_rng(subject_number)
    scan = make_slo_image().astype(np.float32)
    if is_case:
        scan = cv2.erode(scan, np.ones((3, 3), np.uint8))
    rotation = cv2.getRotationMatrix2D((256, 256), rng.uniform(-4, 4), rng.uniform(1, 1.03))
    scan = cv2.warpAffine(scan, rotation, scan.shape, borderMode=cv2.BORDER_REFLECT)
    return encode_png(cv2.convertScaleAbs(scan + rng.normal(0, 1, scan.shape)))


def make_slo_cohort(subject_numbers):
    """Return PNG files by name and the rows of their label table. Odd numbers are cases."""
    files = {
        f"scans/{number}.png": make_slo_scan(number, is_case=number % 2)
        for number in subject_numbers
    }
    rows = [[number, f"P{number}", "MS" if number % 2 else "control"] for number in subject_numbers]
    return files, [["file", "patient", "diagnosis"], *rows]
