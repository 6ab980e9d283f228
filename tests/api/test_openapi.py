"""Schemathesis: requests generated from the OpenAPI document get documented responses, never 500.

For a longer search: `SCHEMATHESIS_EXAMPLES=100 pytest tests/api/test_openapi.py`.
"""

import os
import subprocess
from pathlib import Path

from retinome import __version__
from retinome.backend.backup import restore_backup
from retinome.db.migrations import upgrade_schema
from scripts.record_release import RELEASES_DIRECTORY, extract_release
from testkit.deployment import API_KEY, RETINOME_EXECUTABLE, Deployment
from testkit.scripted_jobs import make_noise_image

REQUESTED_EXAMPLE_COUNT = os.environ.get("SCHEMATHESIS_EXAMPLES")
DEFAULT_EXAMPLE_COUNT = 4
SCHEMATHESIS_CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
SCHEMATHESIS_ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "SCHEMATHESIS_HOOKS": "testkit.schemathesis_hooks",
}


def run_schemathesis(service_url, working_directory):
    """Run Schemathesis against `service_url`, and return the completed process."""
    options = {
        "header": f"Authorization: Bearer {API_KEY}",
        "checks": ",".join(SCHEMATHESIS_CHECKS),
        "phases": "examples,coverage,fuzzing" if REQUESTED_EXAMPLE_COUNT else "examples,fuzzing",
        "max-examples": REQUESTED_EXAMPLE_COUNT or DEFAULT_EXAMPLE_COUNT,
        "seed": 0,
        "suppress-health-check": "all",
        "request-timeout": 120,
        "max-redirects": 0,
    }
    command = [
        RETINOME_EXECUTABLE.with_name("schemathesis"),
        "run",
        f"{service_url}/openapi.json",
        *(f"--{name}={value}" for name, value in options.items()),
    ]
    return subprocess.run(
        command, cwd=working_directory, env=SCHEMATHESIS_ENVIRONMENT, capture_output=True, text=True
    )


def test_generated_requests_get_documented_responses(postgres, tmp_path):
    settings = {"database_url": postgres.create_database(), "max_wait_s": 1}
    with Deployment(tmp_path, fake_pipeline=True, **settings) as service:
        release = extract_release(RELEASES_DIRECTORY / f"{__version__}.zip", tmp_path / "release")
        upgrade_schema(service.store.engine)
        restore_backup(tmp_path / "release/data", service.store)
        service.start_server()
        cohort_path, study_path, *_ = release["answers"]
        resource_paths = (cohort_path, study_path, f"/v1/analyses/{release['ids']['dicom']}")
        (tmp_path / "resource_paths.txt").write_text("\n".join(resource_paths))

        process = run_schemathesis(service.url, tmp_path)

        assert process.returncode == 0, process.stdout + process.stderr
        assert service.execute_sql("SELECT 1 FROM audit_events WHERE action = 'read_overlay'")
        assert '"route": "/dicomweb/studies", "status": 409' in service.api.read_output()
        assert service.analyze_image(make_noise_image())["attempts"] == 1
