"""Record this release's database and files as a fixture that every later release must open.

Usage: python -m scripts.record_release

Run it once for each release, and never change the fixture of a published release.
"""

import io
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import PIL.Image

from retinome import __version__
from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.audit import Actor
from retinome.backend.backup import create_backup
from retinome.exports.png import encode_png
from retinome.images.io.reader import read_image
from retinome.request_metadata import ImageMetadataOverrides
from testkit import dicom
from testkit.cohort_client import CohortClient, expect_status, make_slo_cohort, make_slo_scan
from testkit.deployment import Deployment
from testkit.image_files import encode_image
from testkit.processes import wait_until
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image

RELEASES_DIRECTORY = Path(__file__).parents[1] / "tests/backend/releases"
CLASSIFIER_NAME = "recorded"
_STUDY_TIMEOUT_S = 1800


def extract_release(archive_path, directory):
    """Extract a release fixture into `directory`, and return its expected values.

    `directory / "data"` is then both a data directory and a backup.
    """
    with zipfile.ZipFile(archive_path) as archive:
        archive.extractall(directory)
    return json.loads((directory / "expected.json").read_text())


def convert_to_jpeg(png):
    """Return the bytes `png` as a low-quality JPEG, which keeps the fixture small."""
    return encode_image(read_image(png).pixels, "JPEG", quality=60)


def add_study(deployment):
    """Add a cohort, a study and its activated classifier, and return their three URL paths."""
    files, labels = make_slo_cohort(range(14))
    cohort = CohortClient(deployment, "Recorded")
    cohort.add_files({name: convert_to_jpeg(png) for name, png in files.items()}, modality="slo")
    expect_status(cohort.put_labels(labels))
    cohort.wait_until_finished()
    request = {
        "cohort": cohort.id,
        "label": "diagnosis",
        "subject": "patient",
        "name": CLASSIFIER_NAME,
    }
    study = expect_status(deployment.client.post("/v1/studies", json=request), 202)
    study_path = study["links"]["self"]
    wait_until(lambda: deployment.client.get(study_path).json()["finished_at"], _STUDY_TIMEOUT_S)
    expect_status(deployment.client.post("/v1/classifiers", json={"study": study["id"]}), 201)
    return [cohort.path, study_path, f"/v1/classifiers/{CLASSIFIER_NAME}"]


def add_analyses(deployment):
    """Add one analysis of each kind of input, and return their ids by name."""
    slo_jpeg = convert_to_jpeg(make_slo_scan(99, is_case=True))
    fundus_jpeg = encode_image(make_fundus_image(512), "JPEG")
    slo_dicom = dicom.to_bytes(dicom.make_infrared(make_slo_image(256)))
    octa_jpeg = encode_image(make_octa_image(), "JPEG", quality=60)
    faz_png = encode_png(np.hypot(*np.indices((304, 304)) - 152) < 30)
    octa_parts = {"octa_ilm_opl": octa_jpeg, "oct_full": octa_jpeg, "mask_faz": faz_png}
    analyses = {
        "explained": deployment.analyze_image(slo_jpeg, modality="slo"),
        "photograph": deployment.analyze_image(fundus_jpeg, fov_mm=12, reference="Müller, 2"),
        "dicom": deployment.analyze_image(slo_dicom),
        "projections": deployment.analyze_image(octa_parts, fov_mm=3),
        "refused": deployment.analyze_image(encode_png(np.zeros((64, 64), np.uint8))),
    }
    assert analyses["explained"]["result"]["predictions"], analyses["explained"]["result"]
    return {name: analysis["id"] for name, analysis in analyses.items()}


def get_mask_areas(client, analysis):
    """Download the masks of `analysis`, and return their areas in pixels by structure."""
    return {
        structure: int(np.count_nonzero(PIL.Image.open(io.BytesIO(client.get(url).content))))
        for structure, url in analysis["links"]["masks"].items()
    }


def populate_deployment(deployment):
    """Fill `deployment` with data, stop its server, and return the content of expected.json."""
    server = deployment.start_server()
    study_paths = add_study(deployment)
    analysis_ids = add_analyses(deployment)
    analysis_paths = [f"/v1/analyses/{analysis_id}" for analysis_id in analysis_ids.values()]
    responses = {
        path: expect_status(deployment.client.get(path)) for path in study_paths + analysis_paths
    }
    areas = {path: get_mask_areas(deployment.client, responses[path]) for path in analysis_paths}
    api_key = deployment.run_command("keys", "create", "viewer", "--scope", "read").stdout.strip()
    server.stop()
    parts = {"image": encode_image(make_fundus_image(128), "JPEG")}
    submission = Submission(parts, ImageMetadataOverrides())
    analysis_ids["queued"] = submit_analysis(deployment.store, submission, Actor("owner")).id
    for response in responses.values():
        response.pop("links", None)  # Signed URLs expire after an hour.
    return {"ids": analysis_ids, "key": api_key, "answers": responses, "mask_areas": areas}


def main():
    """Write the fixture of this version to `RELEASES_DIRECTORY`."""
    with tempfile.TemporaryDirectory() as directory, Deployment(Path(directory)) as deployment:
        expected = populate_deployment(deployment)
        backup_directory = Path(directory, "backup")
        create_backup(deployment.store, backup_directory)
        RELEASES_DIRECTORY.mkdir(exist_ok=True)
        archive_path = RELEASES_DIRECTORY / f"{__version__}.zip"
        with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_LZMA) as archive:
            archive.writestr("expected.json", json.dumps(expected, indent=1))
            for path in sorted(backup_directory.rglob("*")):
                archive.write(path, "data" / path.relative_to(backup_directory))


if __name__ == "__main__":
    main()
