"""The files in deploy/: the TLS proxy with the real Caddy, and the alerts with promtool."""

import json
import os
import re
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import trustme

from testkit.deployment import API_KEY
from testkit.processes import Process, find_free_port, is_port_open, wait_until
from testkit.scripted_jobs import make_noise_image
from testkit.servers import find_executable

DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"


@contextmanager
def start_proxy(directory, api_port):
    """Yield Caddy's process, and an authenticated client that verifies its certificate."""
    authority, port = trustme.CA(), find_free_port()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(directory / "chain.pem")
    certificate.private_key_pem.write_to_path(directory / "key.pem")
    environment = {
        "HOME": str(directory),
        "PROXY_ADDRESS": "127.0.0.1",
        "PROXY_PORT": str(port),
        "CERTIFICATE_DIRECTORY": str(directory),
        "API_ADDRESS": f"127.0.0.1:{api_port}",
    }
    context = ssl.create_default_context()
    authority.configure_trust(context)
    command = [find_executable("caddy"), "run", "--config", DEPLOY_DIRECTORY / "Caddyfile"]
    options = {"verify": context, "headers": {"Authorization": f"Bearer {API_KEY}"}, "timeout": 120}
    with (
        Process(command, directory / "caddy.log", env=environment) as proxy,
        httpx.Client(base_url=f"https://127.0.0.1:{port}", **options) as client,
    ):
        wait_until(lambda: is_port_open(port) or proxy.popen.poll() is not None)
        assert proxy.popen.poll() is None, proxy.read_output()
        yield proxy, client


def test_proxy_serves_analysis_and_ignores_forwarded_address_of_client(service, tmp_path):
    with start_proxy(tmp_path, service.port) as (_, client):
        headers = {"Prefer": "wait=100", "X-Forwarded-For": "192.0.2.1"}
        files = {"image": ("eye.png", make_noise_image())}
        analysis = client.post("/v1/analyses", files=files, headers=headers).json()
        assert analysis["status"] == "succeeded"
        assert client.get(analysis["links"]["overlay"]).status_code == 200
        events = client.get("/v1/audit", params={"subject": analysis["id"]}).json()["items"]
        assert {event["address"] for event in events} == {"127.0.0.1"}


def test_proxy_logs_no_query_when_api_is_down(tmp_path):
    with start_proxy(tmp_path, find_free_port()) as (proxy, client):
        assert client.get("/v1/analyses?patient_id=Mustermann").status_code == 502
        wait_until(lambda: "connection refused" in proxy.read_output(), 30)
        assert "Mustermann" not in proxy.read_output()


def test_alerts_use_only_metrics_that_service_has(service):
    names = set(re.findall(r"retinome_\w+", (DEPLOY_DIRECTORY / "alerts.yml").read_text()))
    assert names <= set(re.findall(r"# TYPE (\w+)", service.client.get("/metrics").text))


def test_alerts_fire_only_for_their_conditions(tmp_path):
    values_by_series = {
        'up{job="retinome"}': 1,
        'retinome_workers{lane="images"}': 0,
        'retinome_workers{lane="studies"}': 1,
        'retinome_worker_processes{hostname="a", device="cuda:0", status="failed"}': 2,
        'retinome_worker_weights{network="disc", version="1"}': 4,
        'retinome_oldest_ready_job_seconds{lane="images"}': 60,
        'retinome_overdue_deliveries{kind="pacs"}': 3,
        'retinome_oldest_pending_delivery_seconds{kind="pacs"}': 1000,
        'retinome_overdue_deliveries{kind="webhook"}': 1,
        'retinome_oldest_pending_delivery_seconds{kind="webhook"}': 5,
    }
    expected_labels = [
        '{alertname="RetinomeNoWorker", lane="images"}',
        '{alertname="RetinomeWorkerProcessFailed"}',
        '{alertname="RetinomeDeliveriesOverdue", kind="pacs"}',
    ]
    query = {
        "expr": 'count by (alertname, lane, kind) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": [{"labels": labels, "value": 1} for labels in expected_labels],
    }
    series = [{"series": name, "values": f"{n}+0x20"} for name, n in values_by_series.items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [query]}
    path = tmp_path / "test.json"
    rule_files = [str(DEPLOY_DIRECTORY / "alerts.yml")]
    path.write_text(json.dumps({"rule_files": rule_files, "tests": [test]}))
    command = [find_executable("promtool"), "test", "rules", path]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("backup_status", [0, 1])
def test_upgrade_script_migrates_only_after_backup(tmp_path, backup_status):
    docker_path = tmp_path / "docker"
    docker_path.write_text(f'#!/bin/sh\necho "$*"\n[ "$4" != backup ] || exit {backup_status}\n')
    docker_path.chmod(0o755)
    process = subprocess.run(
        [DEPLOY_DIRECTORY / "upgrade.sh", "api"],
        env={"PATH": f"{tmp_path}:{os.defpath}"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == backup_status
    expected = [] if backup_status else ["compose run --rm migrate", "compose up --detach api"]
    assert process.stdout.splitlines()[2:] == ["compose run --rm backup", *expected]
