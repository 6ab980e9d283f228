"""Swagger UI at /docs, and the examples in the OpenAPI document."""

import jsonschema_rs

from retinome_api.openapi_examples import iter_operations
from retinome_api.schemas.analyses import Analysis
from testkit.browser import open_browser_page
from testkit.deployment import API_KEY
from testkit.scripted_jobs import make_noise_image

# DICOMweb specifies its own body for a 409.
ERROR_MEDIA_TYPES = ("application/problem+json", "application/dicom+json")
BINARY_MEDIA_TYPES = (
    "image/png",
    "image/jpeg",
    "application/pdf",
    "application/zip",
    "application/vnd.apache.parquet",
    "application/dicom",
)
PROBE_OPERATION_IDS = ("check_health", "check_readiness")


def test_swagger_ui_submits_image_and_downloads_pdf_without_external_requests(service, tmp_path):
    image_path = tmp_path / "eye.png"
    image_path.write_bytes(make_noise_image())
    requested_urls = []
    with open_browser_page() as page:
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(f"{service.url}/docs")
        page.get_by_role("button", name="Authorize").click()
        page.locator(".modal-ux input").fill(API_KEY)
        page.locator(".modal-ux button.authorize").click()
        page.locator(".modal-ux .btn-done").click()
        operation = page.locator("#operations-Analyses-submit_analysis")
        operation.locator(".opblock-summary-control").click()
        operation.locator("[data-property-name=image] input[type=file]").set_input_files(image_path)
        operation.get_by_role("button", name="Execute").click()
        response = operation.locator(".live-responses-table .response")
        assert response.locator(".response-col_status").inner_text() == "200", response.inner_text()
        assert '"vessels.whole.density"' in response.inner_text()

        analysis_id = service.client.get("/v1/analyses?limit=1").json()["items"][0]["id"]
        operation = page.locator("#operations-Downloads-read_pdf_report")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_placeholder("id").fill(analysis_id)
        operation.get_by_role("button", name="Execute").click()
        with page.expect_download() as download:
            operation.get_by_role("link", name="Download file").click()
        pdf = download.value.path().read_bytes()
    assert pdf.startswith(b"%PDF")
    assert "\N{REPLACEMENT CHARACTER}".encode() not in pdf
    assert all(url.startswith((service.url, "data:", "blob:")) for url in requested_urls)
    # Swagger UI must not have filled the optional fields with generated values.
    analysis = service.client.get("/v1/analyses?limit=1").json()["items"][0]
    metadata_query = "SELECT facts FROM analyses WHERE id = :id"
    assert service.execute_sql(metadata_query, id=analysis["id"]) == [("{}",)]
    assert analysis["reference"] is None


def test_openapi_examples_match_schemas_and_errors_are_problems(service):
    document = service.client.get("/openapi.json").json()
    submission_responses = document["paths"]["/v1/analyses"]["post"]["responses"]
    for status in ("200", "202"):
        example = submission_responses[status]["content"]["application/json"]["example"]
        assert Analysis.model_validate(example).model_dump(mode="json") == example
    for operation in iter_operations(document):
        operation_id = operation["operationId"]
        for status, response in operation["responses"].items():
            for media_type, content in response.get("content", {}).items():
                assert status < "400" or media_type in ERROR_MEDIA_TYPES
                is_exempt = operation_id in PROBE_OPERATION_IDS or media_type in BINARY_MEDIA_TYPES
                assert "example" in content or is_exempt, operation_id
                if media_type == "application/json" and {"example", "schema"} <= content.keys():
                    schema = {**content["schema"], "components": document["components"]}
                    jsonschema_rs.validate(schema, content["example"])


def test_openapi_lists_recipes_and_has_no_generated_classifier_name(service):
    document = service.client.get("/openapi.json").json()
    form = document["paths"]["/v1/studies"]["post"]["requestBody"]["content"]["multipart/form-data"]
    recipes = service.client.get("/v1/studies/recipes").json()["items"]
    assert form["schema"]["properties"]["recipe"]["enum"] == [item["name"] for item in recipes]
    assert document["components"]["schemas"]["Activation"]["example"] == {"study": ""}


def test_openapi_lists_error_codes_and_describes_webhooks(service):
    document = service.client.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    codes = set(schemas["Problem"]["properties"]["code"]["enum"])
    assert {"unauthorized", "queue_full", service.client.put("/v1/key").json()["code"]} <= codes
    assert "WebhookEvent" in str(document["webhooks"]["job-finished"]["post"]["requestBody"])
    assert schemas["WebhookEvent"]["required"] == ["type", "timestamp", "data"]
