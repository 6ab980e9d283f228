"""A service with a memory limit rejects inputs above each default size limit, and keeps working.

Most of these inputs would exceed the memory limit if they were decoded or decompressed.
"""

import io
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from pydicom import uid

from testkit import dicom
from testkit.cohort_client import CohortClient, expect_status, make_zip
from testkit.deployment import Deployment
from testkit.image_files import encode_image
from testkit.scripted_jobs import make_noise_image
from testkit.servers import find_executable

MEMORY_LIMIT_BYTES = 1_000_000_000
IMAGE_SIZE_PX = 64
GRAY_PIXELS = np.full((IMAGE_SIZE_PX, IMAGE_SIZE_PX), 90, np.uint8)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A service with the default size limits, whose data segment is at most MEMORY_LIMIT_BYTES."""
    with Deployment(tmp_path_factory.mktemp("memory-limit"), fake_pipeline=True) as deployment:
        # OpenBLAS reserves memory for each core, which would make the limit machine-dependent.
        deployment.environment["OPENBLAS_NUM_THREADS"] = "1"
        command_prefix = [find_executable("prlimit"), f"--data={MEMORY_LIMIT_BYTES}"]
        deployment.start_server(command_prefix=command_prefix)
        yield deployment


def deflate_zeros(size_mb):
    """Return a raw Deflate stream of `size_mb` megabytes of zeros, without allocating them."""
    compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    block = compressor.compress(bytes(10**6)) + compressor.flush(zlib.Z_FULL_FLUSH)
    return block * size_mb + compressor.flush()


def make_oversized_png(size_px):
    """Return a black RGB PNG of `size_px` x `size_px`."""

    def make_chunk(chunk_type, data):
        checksum = zlib.crc32(chunk_type + data)
        return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", checksum)

    header_chunk = make_chunk(b"IHDR", struct.pack(">IIBBBBB", size_px, size_px, 8, 2, 0, 0, 0))
    data_chunk = make_chunk(b"IDAT", b"\x78\x9c" + deflate_zeros(3 * size_px**2 // 10**6))
    return b"\x89PNG\r\n\x1a\n" + header_chunk + data_chunk + make_chunk(b"IEND", b"")


def make_oversized_jpeg(size_px):
    """Return a small JPEG whose frame header declares `size_px` x `size_px`."""
    data = encode_image(GRAY_PIXELS, "JPEG")
    size_offset = data.index(b"\xff\xc0") + 5
    return data[:size_offset] + struct.pack(">HH", size_px, size_px) + data[size_offset + 4 :]


def make_oversized_raster(file_format, size_px):
    """Return a small TIFF or BMP whose 32-bit header fields declare `size_px` x `size_px`."""
    data = encode_image(GRAY_PIXELS, file_format)
    return data.replace(struct.pack("<I", IMAGE_SIZE_PX), struct.pack("<I", size_px), 2)


def make_dicom_file(**tags):
    return dicom.to_bytes(dicom.make_infrared(GRAY_PIXELS, **tags))


def make_oversized_deflated_dicom():
    """Return a DICOM file whose data set inflates to 1,200 MB."""
    dataset = dicom.make_infrared(GRAY_PIXELS)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    data = dicom.to_bytes(dataset)
    (file_meta_length,) = struct.unpack_from("<I", data, 140)
    return data[: 144 + file_meta_length] + deflate_zeros(1200)


def make_oversized_zip(member_names, declared_size_bytes):
    """Return a small zip that declares `declared_size_bytes` for each of `member_names`."""
    actual_size_bytes = 77_777
    archive = make_zip(dict.fromkeys(member_names, bytes(actual_size_bytes)))
    return archive.replace(
        struct.pack("<I", actual_size_bytes), struct.pack("<I", declared_size_bytes)
    )


def assert_rejected(service, response, status, detail_fragment):
    """Assert the `status` and `detail_fragment` of `response`, and that `service` still works."""
    assert detail_fragment in expect_status(response, status)["detail"]
    assert service.analyze_image(make_noise_image())["attempts"] == 1


# Each value is (factory of the upload, expected status, fragment of the expected detail).
OVERSIZED_IMAGES = {
    "png": (lambda: make_oversized_png(20_000), 413, "64 megapixels"),
    "jpeg": (lambda: make_oversized_jpeg(60_000), 413, "64 megapixels"),
    "tiff": (lambda: make_oversized_raster("TIFF", 60_000), 413, "64 megapixels"),
    "bmp": (lambda: make_oversized_raster("BMP", 60_000), 413, "64 megapixels"),
    "mask": (
        lambda: {"image": make_noise_image(), "mask_vein": make_oversized_png(20_000)},
        413,
        "mask_vein",
    ),
    "dicom": (lambda: make_dicom_file(Rows=60_000, Columns=60_000), 413, "64 megapixels"),
    "deflated dicom": (make_oversized_deflated_dicom, 413, "512 MB once inflated"),
    "frame count": (lambda: make_dicom_file(NumberOfFrames=1_000_000), 422, "several frames"),
}


@pytest.mark.parametrize("case_name", OVERSIZED_IMAGES)
def test_oversized_image_is_rejected_before_decoding(service, case_name):
    make_upload, status, detail_fragment = OVERSIZED_IMAGES[case_name]
    assert_rejected(service, service.post_analysis(make_upload()), status, detail_fragment)


def test_blank_webp_and_wrong_size_mask_are_rejected_from_header(service):
    buffer = io.BytesIO()
    PIL.Image.new("RGB", (64, 64)).save(buffer, "WEBP", lossless=True)
    # A uniform lossless image has no data for each pixel, so only its 14-bit sizes change.
    webp = buffer.getvalue()[:21] + struct.pack("<I", 7999 | 7999 << 14) + buffer.getvalue()[25:]
    image = make_noise_image()
    analysis_id = service.analyze_image(image)["id"]
    status_path = Path(f"/proc/{service.api.popen.pid}/status")

    def read_peak_rss_mb():
        return int(re.search(r"VmHWM:\s*(\d+)", status_path.read_text())[1]) / 1000

    initial_peak_mb = read_peak_rss_mb()
    assert "blank" in expect_status(service.post_analysis(webp), 413)["detail"]
    for mask in (webp, make_oversized_png(8000)):
        for response in (
            service.post_analysis({"image": image, "mask_vessels": mask}),
            service.post_revision(analysis_id, files={"mask_vessels": mask}),
        ):
            assert "8000 x 8000" in expect_status(response, 422)["detail"]
    assert read_peak_rss_mb() - initial_peak_mb < 50


def test_chunked_upload_is_not_buffered_in_memory(service):
    def generate_chunks():
        yield b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
        yield from [bytes(10**6)] * 1100

    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    response = service.client.post("/v1/analyses", content=generate_chunks(), headers=headers)
    assert_rejected(service, response, 413, "256 MB")


@pytest.mark.parametrize("path", ["/v1/cohorts", "/v1/studies", "/v1/classifiers"])
def test_oversized_json_is_rejected_before_parsing(service, path):
    body = b"[" + b"[]," * 30_000_000 + b"[]]"
    response = service.client.post(path, content=body, headers={"Content-Type": "application/json"})
    assert_rejected(service, response, 413, "1 MB")


def test_oversized_zip_is_rejected_before_extraction(service):
    cohort = CohortClient(service)
    many_files = make_zip({f"{index}.png": b"" for index in range(20_001)}, zipfile.ZIP_STORED)
    assert_rejected(service, cohort.post_files({"many.zip": many_files}), 413, "20,000 files")
    member_size_bytes = 2 * MEMORY_LIMIT_BYTES
    large_files = make_oversized_zip([f"{index}.png" for index in range(11)], member_size_bytes)
    assert_rejected(service, cohort.post_files({"large.zip": large_files}), 413, "20000 MB")
    [item] = cohort.add_files({"one.zip": make_oversized_zip(["a.png"], member_size_bytes)})
    assert item["error"]["code"] == "too_large"


def test_oversized_xlsx_is_rejected_before_extraction(service):
    member_names = ["[Content_Types].xml", "xl/worksheets/sheet1.xml"]
    files = {"table": ("a.xlsx", make_oversized_zip(member_names, MEMORY_LIMIT_BYTES))}
    study_columns = {"label": "diagnosis", "subject": "patient"}
    response = service.client.post("/v1/studies", files=files, data=study_columns)
    assert_rejected(service, response, 413, "128 MB")
