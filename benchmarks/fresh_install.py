"""Install the last commit from a wheel and from a git URL, and test each installation offline.

python -m benchmarks.fresh_install

Needs Linux with `unshare` and `ip`. The wheel's environment is tested read-only, with no home
directory.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from testkit.deployment import Deployment
from testkit.processes import wait_until
from testkit.sample_images import make_fundus_image, save_image

_REPOSITORY_ROOT = Path(__file__).parents[1]
_UNSHARE_COMMAND = ["unshare", "--map-root-user", "--net", "--mount"]
_LINK_NAMES = ("overlay", "report", "report_pdf", "fhir")


def install_package(directory: Path, requirement: str) -> None:
    """Install `requirement` into a new virtual environment at `directory`/env."""
    _run_command(sys.executable, "-m", "venv", directory / "env")
    options = ["--quiet", "-c", _REPOSITORY_ROOT / "constraints.txt"]
    _run_command(directory / "env/bin/pip", "install", *options, requirement, cwd=directory)


def check_installation(directory: Path, read_only: bool) -> None:
    """Test the CLI and the service in `directory`/env. Must run under `_UNSHARE_COMMAND`."""
    _run_command("ip", "link", "set", "lo", "up")
    if read_only:
        _run_command("mount", "--bind", "-o", "ro", directory / "env", directory / "env")
    image_path = save_image(directory / "eye.png", make_fundus_image())
    with Deployment(directory, executable=directory / "env/bin/retinome") as deployment:
        home_directory = directory / ("env/no-home" if read_only else "home")
        deployment.environment = {
            name: value for name, value in deployment.environment.items() if "RETINOME_" in name
        } | {"HOME": str(home_directory)}
        process = deployment.run_command("analyze", image_path, "--out", directory / "out")
        assert process.returncode == 0, process.stderr
        cli_biomarkers = json.loads((directory / "out/eye/result.json").read_text())["biomarkers"]
        assert cli_biomarkers["vessels.whole.density"] > 0

        deployment.start_server()
        wait_until(lambda: deployment.client.get("/readyz").is_success)
        analysis = deployment.analyze_image(image_path.read_bytes())
        assert analysis["result"]["biomarkers"] == cli_biomarkers, deployment.read_logs()
        pages = [deployment.client.get(url).raise_for_status().text for url in ("/", "/docs")]
        urls = re.findall(r'(?:src|href)="([^"#]+)"', "".join(pages))
        urls += [analysis["links"][name] for name in _LINK_NAMES]
        for url in urls:
            assert not url.startswith(("http", "//")), url
            deployment.client.get(url).raise_for_status()
    print(
        f"{directory.name}: analyzed an image, and served its result, {len(urls)} files and /docs"
    )


def _run_command(*arguments: object, cwd: Path = _REPOSITORY_ROOT) -> None:
    subprocess.run([str(argument) for argument in arguments], check=True, cwd=cwd)


def main(installed: Annotated[Path | None, typer.Option(hidden=True)] = None) -> None:
    if installed:
        check_installation(installed, read_only=installed.name == "wheel")
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        clone_directory = Path(temporary_directory, "clone")
        dist_directory = Path(temporary_directory, "dist")
        _run_command("git", "clone", "--quiet", _REPOSITORY_ROOT, clone_directory)
        build_arguments = ["-m", "hatchling", "build", "-t", "wheel", "-d", dist_directory]
        _run_command(sys.executable, *build_arguments, cwd=clone_directory)
        [wheel_path] = dist_directory.iterdir()
        print(f"Wheel size: {wheel_path.stat().st_size / 1e6:.0f} MB", flush=True)
        requirements = {"wheel": str(wheel_path), "git": f"git+{clone_directory.as_uri()}"}
        for name, requirement in requirements.items():
            directory = Path(temporary_directory, name)
            install_package(directory, requirement)
            check_command = [sys.executable, "-m", __spec__.name, "--installed", directory]
            _run_command(*_UNSHARE_COMMAND, *check_command)


if __name__ == "__main__":
    typer.run(main)
