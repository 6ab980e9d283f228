"""The OpenAPI examples that need DICOM input and a PACS."""

import tempfile
from pathlib import Path

from testkit import dicom
from testkit.deployment import Deployment
from testkit.pacs import RecordingHttpServer, list_analyses, post_stow
from testkit.processes import wait_until
from testkit.sample_images import make_fundus_image

_FAILED_RESPONSE_COUNT = 10


def record_pacs_examples():
    """Start a service whose PACS is unavailable, and return its responses by example name."""
    with tempfile.TemporaryDirectory() as directory, RecordingHttpServer() as pacs:
        # Enough failures to keep the delivery queued, with its last error, while it is recorded.
        pacs.responses += [(503, b"")] * _FAILED_RESPONSE_COUNT
        with Deployment(Path(directory), pacs_url=f"{pacs.url}/dicom-web") as deployment:
            deployment.start_server()
            return _record_responses(deployment)


def _record_responses(deployment):
    get = deployment.client.get
    photograph = dicom.make_photograph(make_fundus_image(1411))
    stow_result = post_stow(deployment, photograph).json()
    links = deployment.wait_until_finished(list_analyses(deployment)[0]["id"])["links"]
    report = get(links["report_json"]).json()
    for key in ("biomarkers", "key_biomarkers", "layers"):
        del report[key][2:]
    fhir_bundle = get(links["fhir"]).json()
    del fhir_bundle["entry"][3:], fhir_bundle["entry"][0]["resource"]["result"][1:]

    def get_deliveries_awaiting_retry():
        page = get(links["deliveries"]).json()
        delivery = page["items"][0]
        return page if delivery["status"] == "queued" and delivery["setback"] else None

    return {
        "stow_stored": stow_result,
        "stow_mixed": post_stow(deployment, photograph, dicom.make_b_scan()).json(),
        "stow_failed": post_stow(deployment, dicom.to_bytes(photograph)[:5000]).json(),
        "report": f"{get(links['report']).text[:200]}...",
        "wording": report,
        "fhir": fhir_bundle,
        "deliveries": wait_until(get_deliveries_awaiting_retry),
        "delivery": deployment.client.post(f"{links['self']}/deliveries").json(),
    }
