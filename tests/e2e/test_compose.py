"""The compose files, as `docker-compose config` resolves them."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from retinome import __version__
from retinome.settings import Settings
from testkit.servers import find_executable

REPOSITORY_ROOT = Path(__file__).parents[2]
SECRETS = dict.fromkeys(("POSTGRES_PASSWORD", "REDIS_PASSWORD", "RETINOME_API_KEY"), "secret")
BASE_FILES = ("docker-compose.yml",)
DICOM_FILES = (*BASE_FILES, "docker-compose.dicom.yml")


def run_compose_config(environment, files=BASE_FILES):
    options = [f"--file={REPOSITORY_ROOT / file}" for file in files]
    options += ["--env-file=/dev/null", "--profile=*"]
    command = [find_executable("docker-compose"), *options, "config", "--format=json"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def load_services(environment, files=BASE_FILES):
    return json.loads(run_compose_config(SECRETS | environment, files).stdout)["services"]


def list_published_ports(services):
    """Return (service name, host address, container port) for each port but the proxy's."""
    return [
        (name, port["host_ip"], port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
        if name != "proxy"
    ]


@pytest.mark.parametrize("name", SECRETS)
def test_secret_has_no_default(name):
    assert name in run_compose_config(SECRETS | {name: ""}).stderr


def test_c_store_requires_dicom_compose_file_and_callers():
    environment = {"RETINOME_DICOM_PORT": "11112", "RETINOME_DICOM_CALLERS": "CAMERA@127.0.0.1"}
    base_services = load_services(environment)
    assert list_published_ports(base_services) == [("api", "127.0.0.1", 8000)]
    assert "RETINOME_DICOM_PORT" not in base_services["api"]["environment"]
    assert "RETINOME_DICOM_CALLERS" in run_compose_config(SECRETS, DICOM_FILES).stderr
    dicom_services = load_services(environment, DICOM_FILES)
    assert list_published_ports(dicom_services)[1:] == [("api", "127.0.0.1", 11112)]


def list_mounts(service):
    return {volume["target"]: volume["source"] for volume in service["volumes"]}


def test_every_setting_reaches_api_and_workers():
    names = {f"RETINOME_{name.upper()}" for name in Settings.model_fields}
    names -= {"RETINOME_DATA_DIR", "RETINOME_WEIGHTS_DIR"}
    environment = dict.fromkeys(names | {"FORWARDED_ALLOW_IPS", "TZ"}, "104")
    services = load_services(environment, DICOM_FILES)

    def find_dropped_names(service_name):
        actual = services[service_name]["environment"]
        return {name for name, value in environment.items() if actual.get(name) != value}

    assert find_dropped_names("api") == {"RETINOME_DEVICE"}
    assert find_dropped_names("worker-gpu") == {
        "FORWARDED_ALLOW_IPS",
        "RETINOME_API_KEY",
        "RETINOME_DICOM_CALLERS",
        "RETINOME_DICOM_PORT",
    }


def test_host_paths_are_mounted_where_settings_point():
    paths = {"RETINOME_WEIGHTS_DIR": "/srv/weights", "SSL_CERT_FILE": "/srv/ca.pem"}
    worker = load_services(paths | {"RETINOME_DATA_DIR": "/srv/data"})["worker-gpu"]
    mounts = list_mounts(worker)
    assert {name: mounts[worker["environment"][name]] for name in paths} == paths
    assert mounts["/data"] == "/srv/data"
    defaults = load_services({})["worker-gpu"]["environment"]
    assert not defaults["RETINOME_WEIGHTS_DIR"]
    assert defaults["SSL_CERT_FILE"] == "/etc/ssl/certs/ca-certificates.crt"


@pytest.mark.parametrize("environment", [{}, {"RETINOME_DEVICE": ""}])
def test_gpu_worker_requires_cuda_and_gets_all_gpus(environment):
    worker = load_services(environment)["worker-gpu"]
    assert worker["environment"]["RETINOME_DEVICE"] == "cuda"
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["count"] == -1


def test_images_are_tagged_and_logs_are_rotated():
    services = load_services({})
    assert services["api"]["image"] == services["migrate"]["image"] == f"retinome:{__version__}"
    assert services["worker-gpu"]["image"] == f"retinome-gpu:{__version__}"
    for service in services.values():
        assert ":" in service["image"]
        assert service["logging"]["options"].keys() == {"max-size", "max-file"}


def test_api_trusts_forwarded_address_only_from_proxy():
    services = load_services({})
    proxy_address = services["proxy"]["networks"]["proxy"]["ipv4_address"]
    assert services["api"]["environment"]["FORWARDED_ALLOW_IPS"] == proxy_address
    assert services["proxy"]["profiles"] == ["tls"]


def test_backup_has_own_volume_and_does_not_wait_for_migration():
    backup = load_services({})["backup"]
    assert list_mounts(backup)["/backups"] == "backups"
    assert list(backup["depends_on"]) == ["postgres"]


def test_gpu_image_extends_image_of_main_dockerfile():
    services = load_services({})
    gpu_build = services["worker-gpu"]["build"]
    gpu_dockerfile = (REPOSITORY_ROOT / gpu_build["dockerfile"]).read_text()
    (base_image,) = re.findall(r"^FROM (\S+)", gpu_dockerfile, re.MULTILINE)
    base_service = gpu_build["additional_contexts"][base_image].removeprefix("service:")
    assert services[base_service]["build"]["dockerfile"] == "Dockerfile"
