"""Query parameters that a route does not declare, and the spellings of `eye` and `modality`."""

import re

import pytest

from retinome.errors import InvalidInputError
from retinome.request_metadata import parse_overrides
from testkit.cohort_client import expect_status
from testkit.scripted_jobs import make_noise_image


def test_every_operation_rejects_unknown_query_parameter(service):
    for template, operations in service.client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            response = service.client.request(method, re.sub(r"\{\w+\}", "x", template) + "?nope=1")
            assert "no query parameter 'nope'" in expect_status(response, 422)["detail"]
    assert service.client.get("/?nope=1").status_code == 200, "the web UI is not an operation"


def test_list_analyses_rejects_repeated_filter(service):
    response = service.client.get("/v1/analyses?status=failed&status=queued")
    assert "status is given 2 times" in expect_status(response, 422)["detail"]


@pytest.mark.parametrize(
    "path", ["studies?cohort", "deliveries?subject", "audit?actor", "analyses.csv?study_uid"]
)
def test_list_rejects_empty_filter(service, path):
    detail = expect_status(service.client.get(f"/v1/{path}="), 422)["detail"]
    assert f"{path.partition('?')[2]} is empty" in detail


def test_list_accepts_empty_cursor(service):
    expect_status(service.client.get("/v1/analyses?cursor="))


def test_form_and_filters_accept_other_spellings(service):
    response = service.client.post(
        "/v1/analyses",
        files={"image": ("eye.png", make_noise_image())},
        data={"eye": "OD", "modality": "Fundus", "reference": "spellings"},
        headers={"Prefer": "wait=60"},
    )
    analysis = expect_status(response)
    assert (analysis["eye"], analysis["modality"]) == ("R", "fundus")
    page = expect_status(service.client.get("/v1/analyses?modality=FUNDUS&reference=spellings"))
    assert [item["id"] for item in page["items"]] == [analysis["id"]]
    for path in ("/v1/biomarkers", "/v1/classifiers"):
        expect_status(service.client.get(path, params={"modality": "OCT-A"}))


@pytest.mark.parametrize(
    ("field_name", "spellings", "expected"),
    [
        ("eye", ["OD", "r", "o.d.", " Right ", "right eye"], "R"),
        ("eye", ["os", "l", "LEFT"], "L"),
        ("modality", ["Fundus", "CFP"], "fundus"),
        ("modality", ["IR-SLO", "SLO"], "slo"),
    ],
)
def test_parse_overrides_normalizes_spelling(field_name, spellings, expected):
    for spelling in spellings:
        assert getattr(parse_overrides(**{field_name: spelling}), field_name) == expected


@pytest.mark.parametrize("values", [{"eye": "OU"}, {"eye": "cfp"}, {"modality": "OCT"}])
def test_parse_overrides_rejects_other_value(values):
    [(field_name, value)] = values.items()
    with pytest.raises(InvalidInputError, match=f"{field_name} is '{value}'"):
        parse_overrides(**values)
