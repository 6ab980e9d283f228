"""POST /v1/analyses: accepted and rejected uploads, long polling and idempotency."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest

from testkit.scripted_jobs import ScriptedJob, make_noise_image

WAIT_HEADERS = {"Prefer": "wait=100"}
PNG = make_noise_image()
JPEG = make_noise_image("JPEG")
TIFF = make_noise_image("TIFF")


def make_mask_png(height=128, width=128):
    buffer = io.BytesIO()
    PIL.Image.fromarray(np.tri(height, width, -60, dtype=np.bool_)).save(buffer, "PNG")
    return buffer.getvalue()


def decode_png(data):
    return np.asarray(PIL.Image.open(io.BytesIO(data)))


def assert_problem(response, status, code, detail_fragment=""):
    """Assert that `response` is an RFC 9457 problem with `status`, `code` and `detail_fragment`."""
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code)
    assert detail_fragment in problem["detail"]


def test_submission_is_stored_before_202_response(service):
    reference = "Müller <b>; 7%"
    response = service.post_analysis(PNG, modality="slo", eye="R", reference=reference)
    analysis = response.json()
    assert (response.status_code, analysis["status"]) == (202, "queued")
    assert response.headers["location"] == f"/v1/analyses/{analysis['id']}"
    assert "retry-after" in response.headers
    assert service.store.storage.read(analysis["id"], "image") == PNG
    finished = service.wait_until_finished(analysis["id"])
    assert (finished["modality"], finished["eye"], finished["reference"]) == ("slo", "R", reference)


@pytest.mark.parametrize("prefer", ["wait=100", 'respond-async, WAIT="100"'])
def test_prefer_wait_returns_result(service, prefer):
    response = service.post_analysis(PNG, {"Prefer": prefer})
    assert (response.status_code, response.headers["preference-applied"]) == (200, "wait=100")
    assert response.json()["result"]["predictions"][0]["explanation"]["class"] == "dr"
    assert "retry-after" not in response.headers


def test_prefer_wait_is_capped_at_max_wait(service):
    response = service.post_analysis(PNG, {"Prefer": "wait=9999"})
    assert response.headers["preference-applied"] == "wait=120"


def test_prefer_wait_times_out_with_202_during_concurrent_long_polls(service):
    blocking_job = ScriptedJob(service, "wait").wait_until_started()
    poll_count = 60  # More than the server has threads.
    with ThreadPoolExecutor(poll_count) as pool:
        polls = [pool.submit(service.get_analysis, blocking_job.id, 100) for _ in range(poll_count)]
        response = service.post_analysis(PNG, {"Prefer": "wait=1"})
        assert (response.status_code, response.json()["status"]) == (202, "queued")
        blocking_job.release_job()
    assert {poll.result()["status"] for poll in polls} == {"succeeded"}


def test_submission_passes_projections_and_masks_to_pipeline(service):
    mask_png = make_mask_png()
    files = {"octa_full": PNG, "oct_opl_bm": make_noise_image(seed=1), "mask_faz": mask_png}
    analysis = service.analyze_image(files)
    assert analysis["result"]["image"]["projections"] == ["octa_full", "oct_opl_bm"]
    downloaded_png = service.client.get(analysis["links"]["masks"]["faz"]).content
    assert np.array_equal(decode_png(downloaded_png), decode_png(mask_png))


def test_submission_ignores_empty_browser_parts(service):
    files = {"image": ("eye.png", PNG), "mask_disc": ("", b""), "eye": ("blob", b"L")}
    response = service.post_analysis(files, WAIT_HEADERS, modality="", um_per_px="", reference="")
    assert (response.json()["status"], response.json()["eye"]) == ("succeeded", "L")


def test_file_name_does_not_affect_storage_path(service):
    analysis = service.analyze_image({"image": ("../../escape.png", PNG)})
    assert service.store.storage.list_names(analysis["id"]) == ["image"]
    assert not list(service.directory.rglob("escape.png"))


# Each value is (files, fields, expected status, expected code, fragment of the expected detail).
INVALID_SUBMISSIONS = {
    "empty file": (b"", {}, 422, "unreadable_image", "empty"),
    "text file": (b"plain text", {}, 422, "unreadable_image", "not an image"),
    "truncated png": (PNG[:9000], {}, 422, "unreadable_image", "PNG"),
    "truncated jpeg": (JPEG[:3000], {}, 422, "unreadable_image", "JPEG"),
    "truncated tiff": (TIFF[:9000], {}, 422, "unreadable_image", "TIFF"),
    "corrupt png": (PNG[:900] + bytes(50) + PNG[950:], {}, 422, "unreadable_image", "PNG"),
    "oversized": (PNG + bytes(2_000_000), {}, 413, "too_large", "2 MB"),
    "no image": ({"mask_disc": PNG}, {}, 422, "invalid_input", "image"),
    "image and projection": ({"image": PNG, "octa_full": PNG}, {}, 422, "invalid_input", "either"),
    "unknown field": (PNG, {"um_per_pixel": 5}, 422, "invalid_input", "um_per_pixel"),
    "repeated field": (PNG, {"eye": ["L", "R"]}, 422, "invalid_input", "twice"),
    "image as text": ({"mask_cup": PNG}, {"image": "a.png"}, 422, "invalid_input", "image=@"),
    "unknown modality": (PNG, {"modality": "mri"}, 422, "invalid_input", "modality"),
    "scale in mm": (PNG, {"um_per_px": 0.011}, 422, "invalid_input", "millimet"),
    "nan scale": (PNG, {"fov_mm": "nan"}, 422, "invalid_input", "fov_mm"),
    "null character": (PNG, {"reference": "a\0b"}, 422, "invalid_input", "reference"),
    "wrong mask size": (
        {"image": PNG, "mask_vein": make_mask_png(height=90)},
        {},
        422,
        "invalid_input",
        "mask_vein",
    ),
}


@pytest.mark.parametrize("case_name", INVALID_SUBMISSIONS)
def test_invalid_submission_reports_cause_and_stores_nothing(service, case_name):
    def get_stored_state():
        job_ids = service.execute_sql("SELECT id FROM jobs ORDER BY id")
        return service.list_storage_prefixes(), job_ids

    files, fields, *expected_problem = INVALID_SUBMISSIONS[case_name]
    initial_state = get_stored_state()
    assert_problem(service.post_analysis(files, **fields), *expected_problem)
    assert get_stored_state() == initial_state
    assert service.execute_sql("SELECT * FROM removals") == []


def test_chunked_upload_is_rejected_at_size_limit(service):
    def generate_chunks():
        yield b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
        yield from [bytes(100_000)] * 30

    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    response = service.client.post("/v1/analyses", content=generate_chunks(), headers=headers)
    assert_problem(response, 413, "too_large")


def test_framework_errors_are_problem_details(service):
    client = service.client
    assert_problem(client.get("/v1/nothing"), 404, "not_found")
    assert_problem(client.get("/v1/analyses/nothing"), 404, "not_found", "No analysis")
    assert_problem(client.get("/v1/analyses/a%00"), 422, "invalid_input")
    assert_problem(client.get("/v1/analyses?status=done"), 422, "invalid_input", "status")
    assert_problem(client.put("/v1/analyses"), 405, "method_not_allowed")
    assert_problem(client.post("/v1/analyses", content=PNG), 415, "unsupported_media_type")
    form_headers = {"Content-Type": "multipart/form-data; boundary=x"}
    response = client.post("/v1/analyses", content=PNG, headers=form_headers)
    assert_problem(response, 422, "invalid_input", "malformed")


def test_submission_returns_429_while_queue_is_full(service):
    blocking_job = ScriptedJob(service, "wait").wait_until_started()
    queued_ids = [service.submit_analysis(PNG) for _ in range(service.settings["max_queued"])]
    response = service.post_analysis(PNG)
    assert_problem(response, 429, "queue_full")
    assert "retry-after" in response.headers
    blocking_job.release_job()
    service.wait_until_finished(queued_ids[-1])
    assert service.analyze_image(PNG)["status"] == "succeeded"


def test_idempotency_key_deduplicates_concurrent_submissions(service):
    headers = {"Idempotency-Key": "once", **WAIT_HEADERS}
    initial_prefixes = service.list_storage_prefixes()

    def submit_image(index):
        files = {"image": (f"{index}.png", PNG)}
        return service.post_analysis(files, headers, eye="L").json()["id"]

    with ThreadPoolExecutor(6) as pool:
        analysis_ids = set(pool.map(submit_image, range(6)))
    assert len(analysis_ids) == 1
    assert service.list_storage_prefixes() - initial_prefixes == analysis_ids
    assert_problem(service.post_analysis(PNG, headers, eye="R"), 422, "idempotency_key_reused")
    assert_problem(service.post_analysis(JPEG, headers, eye="L"), 422, "idempotency_key_reused")


def test_cors_exposes_headers_to_listed_origin_only(service):
    listed_origin = "https://viewer.example"
    headers = service.post_analysis(PNG, {"Origin": listed_origin, **WAIT_HEADERS}).headers
    assert headers["access-control-allow-origin"] == listed_origin
    assert "Location, Retry-After" in headers["access-control-expose-headers"]
    unlisted_response = service.client.get("/healthz", headers={"Origin": "https://other.example"})
    assert "access-control-allow-origin" not in unlisted_response.headers


def test_text_field_must_be_utf8_or_empty(service):
    def post_parts(**parts):
        return service.post_analysis({"image": ("a.png", PNG), **parts}, WAIT_HEADERS)

    latin1_part = (None, "Müller".encode("latin-1"))
    assert_problem(post_parts(reference=latin1_part), 422, "invalid_input", "UTF-8")
    assert post_parts(eye=("eye", b"")).status_code == 200
