"""Geometry, revisions, comparisons, timelines and tables over HTTP, at two sizes.

The larger input has about ten times the pixels, analyses or rows of the usual one.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np

from benchmarks.sections.harness import (
    Harness,
    Rows,
    fetch_url,
    format_ms,
    get_rss_mb,
    request_analysis,
)
from benchmarks.sections.inputs import FUNDUS, LARGE_FUNDUS, InputSpec, encode_jpeg
from benchmarks.sections.large_database import duplicate_analysis
from testkit.clinical_tables import encode_columns, make_clinical_columns, make_control_columns
from testkit.deployment import Deployment

_ANALYSIS_COUNTS = (20, 200)
_TABLE_ROW_COUNTS = (500, 5000)
_BIOMARKER_COUNT = 100
_FOLLOW_UP_SHIFT_FRACTION = 0.01
_WAIT_HEADERS = {"Prefer": "wait=120"}

type _Cells = dict[str, str]


def run_section(harness: Harness) -> Rows:
    """Yield the time of each request at both sizes, on an embedded service."""
    with ExitStack() as stack:
        deployment = harness.start_embedded(stack)
        worker_pid = deployment.api.find_largest_descendant().pid
        yield "Request", "Usual size", "Ten times"
        yield from _compare_sizes(partial(_time_lists, harness, deployment), _ANALYSIS_COUNTS)
        yield from _compare_sizes(
            partial(_time_images, harness, deployment, worker_pid), (FUNDUS, LARGE_FUNDUS)
        )
        yield from _compare_sizes(partial(_time_tables, harness, deployment), _TABLE_ROW_COUNTS)


def _compare_sizes[Size](measure: Callable[[Size], _Cells], sizes: tuple[Size, Size]) -> Rows:
    measure(sizes[0])  # Loads the modules and kernels that only these requests use.
    usual_cells, large_cells = map(measure, sizes)
    yield from zip(usual_cells, usual_cells.values(), large_cells.values(), strict=True)


def _time_lists(harness: Harness, deployment: Deployment, analysis_count: int) -> _Cells:
    """Time the requests for a new patient with `analysis_count` photographs."""
    [upload] = harness.inputs.make_uploads(FUNDUS, 1)
    patient_id = harness.make_directory().name
    analysis = deployment.analyze_image(upload, patient_id=patient_id, acquired_at="2026-01-01")
    duplicate_analysis(deployment.store, analysis["id"], analysis_count - 1)
    paths = ("timeline", "timeline.pdf", "analyses.csv", "analyses.parquet")
    return {"**Photographs of one patient**": f"**{analysis_count}**"} | {
        f"`{path}`": _time_download(harness, deployment, f"/v1/{path}?patient_id={patient_id}")
        for path in paths
    }


def _time_images(
    harness: Harness, deployment: Deployment, worker_pid: int, spec: InputSpec
) -> _Cells:
    """Time the requests for a photograph of `spec`, and for its comparison with a shifted copy."""
    [pixels] = harness.inputs.make_images(spec, 1)
    shifted_pixels = np.roll(pixels, round(_FOLLOW_UP_SHIFT_FRACTION * pixels.shape[1]), axis=1)
    baseline, follow_up = (
        request_analysis(deployment, {"image": encode_jpeg(image)})
        for image in (pixels, shifted_pixels)
    )
    cells = {"**Input**": f"**{spec}**"}
    url = baseline["links"]["self"]
    for path in ("geometry.json", "layers/artery.png", "overlay.jpg"):
        cells[f"`{path}`"] = _time_download(harness, deployment, f"{url}/{path}")
    pair = {"baseline": baseline["id"], "follow_up": follow_up["id"]}
    cells["Comparison"], comparison = _time_post(harness, deployment, "/v1/comparisons", json=pair)
    for path in ("aligned.png", "change_map.png"):
        image_url = f"/v1/comparisons/{comparison['id']}/{path}"
        cells[f"`{path}`"] = _time_download(harness, deployment, image_url)
    features = deployment.client.get(f"{url}/geometry.json").json()["features"]
    segment_id = next(
        properties["segment_id"]
        for properties in (feature["properties"] for feature in features)
        if (properties["kind"], properties["structure"]) == ("segment", "vein")
    )
    cells["Revision: a relabelled segment"], revision = _time_post(
        harness, deployment, f"{url}/revisions", data={"artery_segments": segment_id}
    )
    cells["Revision: re-analysis"], _ = _time_post(
        harness, deployment, f"{revision['links']['self']}/revisions"
    )
    for label, pid in (("Worker", worker_pid), ("API", deployment.api.popen.pid)):
        cells[f"{label} peak RSS"] = f"{get_rss_mb(pid, peak=True):,} MB"
    return cells


def _time_tables(harness: Harness, deployment: Deployment, row_count: int) -> _Cells:
    """Time the jobs on an uploaded table with `row_count` rows, two for each subject."""
    cells = {"**Table rows**": f"**{row_count:,}**"}
    for label, path, columns, fields in (
        (
            f"Associations of {_BIOMARKER_COUNT} biomarkers",
            "/v1/associations",
            make_clinical_columns(row_count // 2, _BIOMARKER_COUNT - 1),
            {"outcome": "sbp", "adjust": ["age", "sex"]},
        ),
        (
            "Reference ranges of 2 biomarkers",
            "/v1/reference-fits",
            make_control_columns(row_count // 2),
            {},
        ),
    ):
        for name in ("disease", "died", "years"):
            columns.pop(name, None)
        files = {"table": ("table.csv", encode_columns(columns))}
        data = {"subject": "patient", **fields}
        cells[label], _ = _time_post(harness, deployment, path, files=files, data=data)
    return cells


def _time_download(harness: Harness, deployment: Deployment, url: str) -> str:
    return format_ms(harness.time_call(partial(fetch_url, deployment, url)))


def _time_post(
    harness: Harness, deployment: Deployment, url: str, **options: object
) -> tuple[str, dict]:
    """POST to `url` and wait for its job, if any. Return the formatted time and the response."""
    responses = []
    time_s = harness.time_call(
        lambda: responses.append(deployment.client.post(url, headers=_WAIT_HEADERS, **options))
    )
    assert responses[0].is_success, responses[0].text
    body = responses[0].json()
    assert body.get("status", "succeeded") == "succeeded", body
    return format_ms(time_s), body
