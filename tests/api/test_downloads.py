"""The documents and images of an analysis, and the signed URLs to them."""

import csv
import io
import re

import numpy as np
import PIL.Image
import pypdfium2
import pytest
from fhir.resources.R4B.bundle import Bundle

from retinome.backend.api_keys import create_key, revoke_key
from retinome_api.signed_urls import UrlSigner
from testkit import dicom
from testkit.deployment import API_KEY
from testkit.scripted_jobs import ScriptedJob, make_noise_image

SOURCE_PIXELS = np.asarray(PIL.Image.open(io.BytesIO(make_noise_image())))
REFERENCE = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def links(pacs_deployment):
    """The `links` of a succeeded analysis with a DICOM source."""
    dicom_file = dicom.to_bytes(dicom.make_infrared(SOURCE_PIXELS))
    return pacs_deployment.analyze_image(dicom_file, reference=REFERENCE)["links"]


@pytest.fixture(scope="module")
def unauthenticated_client(pacs_deployment):
    return pacs_deployment.make_client(None)


def download_pixels(client, url):
    return np.asarray(PIL.Image.open(io.BytesIO(client.get(url).content)))


def test_signed_urls_open_without_api_key(links, unauthenticated_client):
    png_urls = [links["image"], f"{links['overlay']}&zones=true", *links["masks"].values()]
    expected_media_types = {
        **dict.fromkeys(png_urls, "image/png"),
        **dict.fromkeys(links["dicom"].values(), "application/dicom"),
        links["report"]: "text/html",
        links["report_pdf"]: "application/pdf",
        links["report_json"]: "application/json",
        links["csv"]: "text/csv",
        links["fhir"]: "application/fhir+json",
    }
    for url, media_type in expected_media_types.items():
        content_type = unauthenticated_client.get(url).headers["content-type"]
        assert content_type.split(";")[0] == media_type, url
    assert len(links["dicom"]) == 4
    assert links["density"] is None


def test_documents_identify_patient_and_escape_user_text(links, unauthenticated_client):
    client = unauthenticated_client
    html_response = client.get(links["report"])
    assert "Müller, Zoë" in html_response.text
    assert re.search(r"Analysed:</b> <bdi>20\d\d-.* UTC", html_response.text)
    assert "<script>" not in html_response.text
    assert "default-src 'none'" in html_response.headers["content-security-policy"]
    (pdf_page,) = pypdfium2.PdfDocument(client.get(links["report_pdf"]).content)
    assert "P-0042" in pdf_page.get_textpage().get_text_bounded()
    bundle = Bundle.model_validate_json(client.get(links["fhir"]).content)
    assert bundle.entry[0].resource.subject.identifier.value == "P-0042"
    (row,) = csv.DictReader(io.StringIO(client.get(links["csv"]).text))
    assert (row["reference"], row["vessels.whole.density"]) == (f"'{REFERENCE}", "0.1")


def test_read_image_converts_any_source_to_png(pacs_deployment, links, unauthenticated_client):
    client = unauthenticated_client
    assert np.array_equal(download_pixels(client, links["image"]), SOURCE_PIXELS)
    files = {
        "octa_full": ("a.tif", make_noise_image("TIFF", seed=1)),
        "oct_full": ("b.tif", make_noise_image("TIFF")),
    }
    url = pacs_deployment.analyze_image(files)["links"]["image"]
    assert not np.array_equal(download_pixels(client, url), SOURCE_PIXELS)
    assert np.array_equal(download_pixels(client, f"{url}&projection=oct_full"), SOURCE_PIXELS)
    assert client.get(f"{url}&projection=oct_opl_bm").status_code == 404


def test_unavailable_download_reports_cause(pacs_deployment):
    client = pacs_deployment.client
    png_links = pacs_deployment.analyze_image(make_noise_image())["links"]
    assert png_links["dicom"] == {}
    assert "DICOM source" in client.get(f"{png_links['self']}/dicom/overlay.dcm").json()["detail"]
    rejected_job = ScriptedJob(pacs_deployment, "reject")
    failed_path = pacs_deployment.wait_until_finished(rejected_job.id)["links"]["self"]
    for file_name in ("report.html", "report.pdf", "report.json", "fhir.json", "image.png"):
        assert client.get(f"{failed_path}/{file_name}").status_code == 409
    assert "no retina" in client.get(f"{failed_path}/biomarkers.csv").text


def test_signed_url_is_bound_to_path_key_and_expiry(pacs_deployment, links, unauthenticated_client):
    path, query = links["overlay"].split("?")
    valid_signer = UrlSigner(API_KEY, "owner", expiry_timestamp=2**32)
    expired_url = UrlSigner(API_KEY, "owner", expiry_timestamp=1).sign_path(path)
    invalid_urls = (
        expired_url,
        f"{links['self']}/report.html?{query}",
        f"{links['self']}?{query}",
        valid_signer.sign_path(links["self"]),
        f"{path}?{query.replace('expires=', 'expires=9')}",
        f"{path}?{query.replace('by=owner', 'by=other')}",
        f"{path}?{query}é",
        f"{path}?signature=",
    )
    for url in invalid_urls:
        assert unauthenticated_client.get(url).status_code == 401, url
    assert unauthenticated_client.get(valid_signer.sign_path(path)).status_code == 200
    # An API key takes precedence over the signature.
    assert pacs_deployment.client.get(expired_url).status_code == 200


def test_signed_url_is_audited_and_revoked_with_its_key(
    pacs_deployment, links, unauthenticated_client
):
    key_name = "Zoë at ward 3"
    with pacs_deployment.store.transaction() as session:
        viewer = pacs_deployment.make_client(create_key(session, key_name, "read"))
    url = viewer.get(links["self"]).json()["links"]["overlay"]
    assert unauthenticated_client.get(url).status_code == 200
    events = pacs_deployment.client.get("/v1/audit", params={"actor": key_name}).json()["items"]
    assert events[0]["action"] == "read_overlay"
    with pacs_deployment.store.transaction() as session:
        revoke_key(session, key_name)
    assert unauthenticated_client.get(url).status_code == 401
    assert url.split("signature=")[1] not in pacs_deployment.read_logs()
