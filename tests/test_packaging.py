"""The contents of the wheel. `python -m benchmarks.fresh_install` tests a real installation."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

REPOSITORY_ROOT = Path(__file__).parents[1]
SOURCE_ROOTS = ("shared", "services/api", "services/cli", "services/worker")


def run_python(code, working_directory, **environment):
    """Run `code` in a subprocess, and return its standard output."""
    process = subprocess.run(
        [sys.executable, "-c", code],
        cwd=working_directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    """The directory of the extracted wheel."""
    directory = tmp_path_factory.mktemp("wheel")
    builder = WheelBuilder(str(REPOSITORY_ROOT))
    [wheel_path] = builder.build(directory=str(directory), versions=["standard"])
    zipfile.ZipFile(wheel_path).extractall(directory / "site")
    return directory / "site"


def test_wheel_contains_every_package_file(site_packages):
    source_paths = [
        path.relative_to(REPOSITORY_ROOT / root)
        for root in SOURCE_ROOTS
        for path in (REPOSITORY_ROOT / root).rglob("*.*")
        if "__pycache__" not in path.parts
    ]
    assert {".safetensors", ".json", ".html", ".js"} <= {path.suffix for path in source_paths}
    assert [path for path in source_paths if not (site_packages / path).exists()] == []


def test_wheel_contains_migrations(site_packages, tmp_path):
    code = (
        "from retinome.backend import store\n"
        "from retinome.settings import Settings\n"
        "print(store.__file__, store.open_store(Settings()).engine.connect()"
        ".exec_driver_sql('SELECT count(*) FROM analyses').scalar())"
    )
    module_path, row_count = run_python(code, tmp_path, PYTHONPATH=str(site_packages)).split()
    assert (Path(module_path).is_relative_to(site_packages), row_count) == (True, "0")


def test_jit_cached_works_without_writable_cache(tmp_path):
    # Permissions do not apply to root, so a regular file blocks the cache directory.
    blocked_path = tmp_path / "__pycache__"
    blocked_path.touch()
    (tmp_path / "kernels.py").write_text(
        "from retinome.runtime.jit import jit_cached\n"
        "@jit_cached()\ndef double_value(x):\n    return 2 * x\n"
    )
    environment = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(blocked_path))
    code = "import kernels; print(kernels.double_value(21))"
    assert run_python(code, tmp_path, **environment) == "42\n"


def test_gpu_benchmark_imports_only_numeric_stack_and_python_312_modules():
    blocked = (
        "celery fastapi httpx imagecodecs pydantic pydicom simplejpeg sklearn sqlalchemy typer"
    )
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked.split()}))\n"
        "import benchmarks.gpu, retinome.segmentation.device, retinome.segmentation.torch_network\n"
        "for name, module in sys.modules.items():\n"
        "    if name.startswith('retinome'): print(module.__file__)"
    )
    paths = run_python(code, REPOSITORY_ROOT).splitlines()
    assert paths
    # F821 finds an unquoted forward reference, which Python 3.12 evaluates at import.
    options = ["--isolated", "--no-cache", "--target-version=py312", "--select=F821"]
    command = [sys.executable, "-m", "ruff", "check", *options, *paths]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
