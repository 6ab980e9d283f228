"""The latency of each download of a DICOM photograph's analysis, from an embedded service."""

from contextlib import ExitStack
from functools import partial

from pydicom import uid

from benchmarks.sections.harness import Harness, Rows, fetch_url, format_ms, request_analysis
from benchmarks.sections.inputs import FUNDUS, LARGE_FUNDUS, InputSpec, Upload, encode_jpeg
from testkit import dicom

_INPUT_SPECS = (FUNDUS, LARGE_FUNDUS)
_FOV_MM = 13
_URL_SUFFIXES_BY_LABEL = {
    "Result": "",
    "Mask": "/masks/vessels.png",
    "Overlay": "/overlay.png",
    "HTML report": "/report.html",
    "PDF report": "/report.pdf",
    "FHIR bundle": "/fhir.json",
    "DICOM segmentation": "/dicom/segmentation.dcm",
    "DICOM measurements": "/dicom/measurements.dcm",
    "DICOM overlay": "/dicom/overlay.dcm",
    "DICOM report": "/dicom/report.dcm",
}


def run_section(harness: Harness) -> Rows:
    """Yield each download's median latency for each input size."""
    with ExitStack() as stack:
        deployment = harness.start_embedded(stack)
        analysis_urls = [
            request_analysis(deployment, _make_dicom_upload(harness, spec))["links"]["self"]
            for spec in _INPUT_SPECS
        ]
        yield "Download", *_INPUT_SPECS
        for label, suffix in _URL_SUFFIXES_BY_LABEL.items():
            latencies_s = [
                harness.time_repeated_call(partial(fetch_url, deployment, url + suffix))
                for url in analysis_urls
            ]
            yield label, *map(format_ms, latencies_s)


def _make_dicom_upload(harness: Harness, spec: InputSpec) -> Upload:
    [pixels] = harness.inputs.make_images(spec, 1)
    spacing_mm = round(_FOV_MM / pixels.shape[1], 6)
    dataset = dicom.make_photograph(
        pixels, PixelSpacing=[spacing_mm, spacing_mm], PhotometricInterpretation="YBR_FULL_422"
    )
    dataset = dicom.set_encapsulated_frame(dataset, uid.JPEGBaseline8Bit, encode_jpeg(pixels))
    return {"image": dicom.to_bytes(dataset)}
