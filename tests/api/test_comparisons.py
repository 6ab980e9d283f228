"""/v1/comparisons. The fake pipeline returns the masks that each submission supplies."""

import io

import PIL.Image
import pytest

from retinome.exports.png import encode_png
from testkit.visit_factory import draw_scene, make_visit


def submit_visit(service, seed=0, modality="fundus", patient_id="", **camera):
    visit = make_visit(draw_scene(seed), **camera)
    files = {
        "image": ("eye.png", encode_png(visit.image.pixels)),
        "mask_vessels": ("vessels.png", encode_png(visit.segmentation.masks["vessels"])),
    }
    return service.analyze_image(files, modality=modality, patient_id=patient_id)["id"]


def post_comparison(service, baseline_id, follow_up_id):
    request = {"baseline": baseline_id, "follow_up": follow_up_id}
    return service.client.post("/v1/comparisons", json=request)


@pytest.fixture(scope="module")
def baseline_id(service):
    return submit_visit(service)


def test_comparison_is_stored_rendered_and_deleted_with_analysis(service, baseline_id):
    follow_up_id = submit_visit(service, size_px=450, degrees=10)

    response = post_comparison(service, baseline_id, follow_up_id)

    comparison = response.json()
    assert (response.status_code, comparison["registration"]["succeeded"]) == (201, True)
    assert comparison["biomarkers"]["vessels.whole.density"]["is_significant"] is False
    assert service.client.get(response.headers["Location"]).json() == comparison
    for name in ("baseline_image", "aligned_image", "change_map"):
        content = service.make_client(None).get(comparison["links"][name]).content
        assert PIL.Image.open(io.BytesIO(content)).size == (400, 400)
    (item,) = service.client.get("/v1/comparisons", params={"analysis": follow_up_id}).json()[
        "items"
    ]
    assert item.items() <= comparison.items()
    events = service.client.get("/v1/audit", params={"subject": follow_up_id}).json()["items"]
    assert "create_comparison" in [event["action"] for event in events]

    service.client.delete(f"/v1/analyses/{follow_up_id}")

    assert service.client.get(response.headers["Location"]).status_code == 404


def test_comparison_of_two_eyes_has_reason_and_no_images(service, baseline_id):
    comparison = post_comparison(service, baseline_id, submit_visit(service, seed=1)).json()

    path = comparison["links"]["self"]
    assert "different eyes" in comparison["registration"]["reason"]
    assert (comparison["biomarkers"], comparison["links"]["change_map"]) == ({}, None)
    assert service.client.get(f"{path}/aligned.png").status_code == 409
    assert [service.client.delete(path).status_code for _ in range(2)] == [204, 404]
    assert service.get_analysis(baseline_id)["status"] == "succeeded"


def test_comparison_is_deleted_with_patient(service, baseline_id):
    follow_up_id = submit_visit(service, patient_id=baseline_id)
    path = post_comparison(service, baseline_id, follow_up_id).headers["Location"]

    response = service.client.delete("/v1/patients", params={"patient_id": baseline_id})

    assert response.json()["deleted"]["analyses"] == 1
    assert service.client.get(path).status_code == 404
    assert service.client.get("/v1/comparisons", params={"analysis": follow_up_id}).json() == {
        "items": [],
        "next_cursor": None,
    }


def test_create_comparison_rejects_invalid_analyses(service, baseline_id):
    unknown = post_comparison(service, baseline_id, "unknown")
    other_modality = post_comparison(service, baseline_id, submit_visit(service, modality="slo"))

    assert (unknown.status_code, unknown.json()["detail"][:10]) == (404, "follow_up:")
    assert other_modality.status_code == 422
    assert "one modality" in other_modality.json()["detail"]
    assert post_comparison(service, baseline_id, "\0").status_code == 422
