"""`retinome doctor` on working and broken installations."""

import pytest
from typer.testing import CliRunner

from retinome import pipeline
from retinome.backend.store import open_store
from retinome.settings import Settings
from retinome_cli.main import app
from testkit.processes import find_free_port


@pytest.fixture
def run_doctor(tmp_path):
    """A function from settings to the exit status, and each check's output lines as one text."""

    def run(**settings):
        settings = {"data_dir": tmp_path / "data", **settings}
        variables = {f"RETINOME_{name.upper()}": str(value) for name, value in settings.items()}
        pipeline.get_model_runner.cache_clear()
        result = CliRunner().invoke(app, ["doctor"], env=variables, catch_exceptions=False)
        findings = {}
        for level, name, message in (line.split(maxsplit=2) for line in result.stdout.splitlines()):
            findings[name] = findings.get(name, "") + f"{level}: {message}\n"
        return result.exit_code, findings

    yield run
    pipeline.get_model_runner.cache_clear()


def test_doctor_passes_new_installation_and_creates_nothing(run_doctor, tmp_path):
    exit_code, findings = run_doctor(device="cpu")
    assert exit_code == 0, findings
    assert list(findings) == ["device", "weights", "database", "broker", "storage", "sample"]
    assert findings["sample"].startswith("ok: A photograph was analysed on cpu in ")
    assert not any(tmp_path.iterdir())


def test_doctor_reports_every_broken_dependency_without_passwords(run_doctor, tmp_path):
    (tmp_path / "disc.safetensors").write_text("not weights")
    exit_code, findings = run_doctor(
        device="cuda:99",
        weights_dir=tmp_path,
        database_url=f"postgresql://user:hunter2@127.0.0.1:{find_free_port()}/retinome",
        broker_url=f"redis://:hunter2@127.0.0.1:{find_free_port()}/0",
        storage_url=tmp_path / "disc.safetensors/files",
    )
    assert exit_code == 1
    assert all(text.startswith("error") for text in findings.values()), findings
    for name in ("device", "weights", "database", "broker", "storage"):
        assert f"RETINOME_{name.upper()}" in findings[name]
    assert "hunter2" not in str(findings)


def test_doctor_asks_for_migration_and_then_for_worker(run_doctor, postgres, redis, tmp_path):
    # The empty weights directory makes the sample, which is not examined here, fail at once.
    cluster = {"database_url": postgres.create_database(), "broker_url": redis.url}
    assert "retinome migrate" in run_doctor(weights_dir=tmp_path, **cluster)[1]["database"]
    open_store(Settings(data_dir=tmp_path / "data", **cluster), upgrade=True).engine.dispose()
    _, findings = run_doctor(weights_dir=tmp_path, **cluster)
    assert "warning: No worker" in findings["database"]
    assert findings["broker"].startswith("ok")
    assert findings["storage"].startswith("ok")
    assert not any((tmp_path / "data/files").iterdir())
