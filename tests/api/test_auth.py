"""API keys, scopes, the audit trail, TLS, and the absence of patient data in logs and metrics."""

import json
import re
import ssl

import httpx
import pytest
import trustme
from fastapi.routing import iter_route_contexts
from prometheus_client.parser import text_string_to_metric_families

from retinome.backend.api_keys import create_key
from retinome_api.app import create_app
from retinome_api.dependencies import AppContext
from testkit.deployment import API_KEY, Deployment
from testkit.processes import wait_until
from testkit.scripted_jobs import ScriptedJob, make_noise_image

PUBLIC_PATHS = {
    "/",
    "/page/{path:path}",
    "/docs",
    "/docs/assets",
    "/docs/oauth2-redirect",
    "/openapi.json",
    "/healthz",
    "/readyz",
}
PATIENT_NAME = "Mustermann"


@pytest.fixture(scope="module")
def protected_endpoints(service):
    """The (method, path) of every route outside PUBLIC_PATHS, whether or not OpenAPI lists it."""
    app = create_app(AppContext(service.store, dispatcher=None, owner_key=API_KEY, notifier=None))
    endpoints = [
        (method, re.sub(r"\{.*?\}", "x", route.path))
        for route in iter_route_contexts(app.routes)
        if route.path not in PUBLIC_PATHS
        for method in route.methods or ["GET"]
    ]
    assert ("DELETE", "/v1/analyses/x") in endpoints
    return endpoints


def make_scoped_client(service, key_name, scope):
    """Create the API key `key_name` with `scope`, and return a client that sends it."""
    with service.store.transaction() as session:
        return service.make_client(create_key(session, key_name, scope))


@pytest.mark.parametrize("api_key", [None, "wrong", API_KEY[:-1]])
def test_protected_routes_reject_invalid_key(service, protected_endpoints, api_key):
    client = service.make_client(api_key)
    for method, path in protected_endpoints:
        response = client.request(method, path)
        assert response.status_code == 401, (method, path)
        assert response.headers["www-authenticate"] == "Bearer"


def test_authentication_precedes_body_size_check(service):
    oversized_files = {"image": bytes(3_000_000)}
    assert service.make_client(None).post("/v1/analyses", files=oversized_files).status_code == 401


def test_scopes_restrict_writes_and_audit_trail(service, protected_endpoints):
    reader = make_scoped_client(service, "reader", "read")
    for method, path in protected_endpoints:
        if method != "GET":
            assert reader.request(method, path).status_code == 403, (method, path)
    assert reader.get("/v1/analyses").status_code == 200
    assert make_scoped_client(service, "writer", "write").get("/v1/audit").status_code == 403


def test_submit_scope_allows_only_uploads_and_their_results(service, protected_endpoints):
    camera = make_scoped_client(service, "camera", "submit")
    allowed_endpoints = {
        (method, path)
        for method, path in protected_endpoints
        if camera.request(method, path).status_code != 403
    }
    assert allowed_endpoints == {
        ("POST", "/v1/analyses"),
        ("POST", "/dicomweb/studies"),
        ("POST", "/dicomweb/studies/x"),
        ("GET", "/v1/analyses/x"),
        ("GET", "/v1/key"),
    }
    request = {"files": {"image": make_noise_image()}, "headers": {"Idempotency-Key": "shared"}}
    other_path = service.client.post("/v1/analyses", **request).headers["location"]
    own_path = camera.post("/v1/analyses", **request).headers["location"]
    assert camera.get(other_path).status_code == 403
    assert camera.delete(own_path).status_code == 403
    analysis = camera.get(own_path, headers={"Prefer": "wait=100"}).json()
    assert service.make_client(None).get(analysis["links"]["overlay"]).status_code == 200


def test_named_key_is_stored_hashed_and_valid_until_revoked(service):
    secret = service.run_command("keys", "create", "viewer", "--scope", "write").stdout.strip()
    viewer = service.make_client(secret)
    assert viewer.post("/v1/analyses", files={"image": make_noise_image()}).status_code == 202
    assert secret not in str(service.execute_sql("SELECT * FROM api_keys"))
    assert service.run_command("keys", "revoke", "viewer").returncode == 0
    assert viewer.get("/v1/analyses").status_code == 401
    assert re.search(r"viewer +write .* revoked", service.run_command("keys", "list").stdout)


def test_audit_trail_records_actor_of_each_action(service):
    sender = make_scoped_client(service, "pacs", "write")
    clinician = make_scoped_client(service, "clinician", "read")
    response = sender.post(
        "/v1/analyses", files={"image": make_noise_image()}, headers={"Prefer": "wait=100"}
    )
    path = response.headers["location"]
    clinician.get(path)
    clinician.get(f"{path}/overlay.png")
    service.client.delete(path)
    filters = {"subject": response.json()["id"]}
    events = service.client.get("/v1/audit", params=filters).json()["items"]
    assert [(event["actor"], event["action"]) for event in reversed(events)] == [
        ("pacs", "submit_analysis"),
        ("clinician", "read_analysis"),
        ("clinician", "read_overlay"),
        ("owner", "delete_analysis"),
    ]
    assert events[-1]["request_id"] == response.headers["x-request-id"]


def test_logs_and_metrics_contain_ids_but_no_patient_data(service):
    file_name = f"{PATIENT_NAME}.png"
    response = service.post_analysis(
        {"image": (file_name, make_noise_image())}, reference=PATIENT_NAME
    )
    service.post_analysis({"image": (file_name, PATIENT_NAME.encode())}, eye=PATIENT_NAME)
    service.client.get(f"/v1/analyses?reference={PATIENT_NAME}")
    service.client.get(f"/v1/analyses/{PATIENT_NAME}")
    service.client.get(f"/{PATIENT_NAME}")
    failed_analysis = service.wait_until_finished(ScriptedJob(service, "raise", "reject").id)
    metrics_text = service.client.get("/metrics").text
    log_text = service.read_logs()
    assert PATIENT_NAME not in log_text + metrics_text
    assert API_KEY not in log_text

    records = [json.loads(line) for line in log_text.splitlines() if line.startswith("{")]
    success_fields = {
        "job_id": response.json()["id"],
        "request_id": response.headers["x-request-id"],
        "message": "job succeeded",
    }
    failure_fields = {"job_id": failed_analysis["id"], "error": "ValueError"}
    for expected_fields in (success_fields, failure_fields):
        assert any(record.items() >= expected_fields.items() for record in records)

    families = {family.name: family for family in text_string_to_metric_families(metrics_text)}
    job_counts = {
        sample.labels["status"]: sample.value for sample in families["retinome_jobs"].samples
    }
    assert job_counts["succeeded"] >= 1
    assert families["retinome_http_requests"].samples


def test_server_accepts_tls_connections(tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    ssl_context = ssl.create_default_context()
    authority.configure_trust(ssl_context)
    with Deployment(tmp_path, fake_pipeline=True) as deployment:
        server = deployment.start_server("--tls-cert", "cert.pem", "--tls-key", "key.pem")
        url = wait_until(lambda: re.search(r"https://[\d.:]+", server.read_output()))[0]
        headers = {"Authorization": f"Bearer {API_KEY}"}
        response = httpx.get(f"{url}/v1/analyses", headers=headers, verify=ssl_context)
        assert response.status_code == 200
