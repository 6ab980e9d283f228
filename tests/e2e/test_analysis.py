"""A real photograph through the real pipeline, in embedded and cluster mode."""

import io
import json
import os
import platform
import re
import shlex
import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import PIL.Image
import psutil
import pytest

from retinome.backend.analyses.results import load_analysis
from retinome.exports.overlay import draw_overlay
from testkit.deployment import Deployment
from testkit.fuzz import generate_mutations
from testkit.image_files import make_all_format_files
from testkit.processes import wait_until
from testkit.servers import find_executable

OPERATIONS_GUIDE_PATH = Path(__file__).parents[2] / "docs/operations.md"
MUTATIONS_PER_FORMAT = int(os.environ.get("RETINOME_TEST_MUTATIONS", "3"))


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """The service that `make run` starts, which generates its own API key."""
    with Deployment(tmp_path_factory.mktemp("embedded"), api_key="") as deployment:
        server = deployment.start_server("--demo")
        api_key = wait_until(lambda: re.search(r"Your key is (\S+)", server.read_output()))[1]
        deployment.client = deployment.make_client(api_key)
        yield deployment


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis):
    settings = {"database_url": postgres.create_database(), "broker_url": redis.url}
    with Deployment(tmp_path_factory.mktemp("cluster"), **settings) as deployment:
        assert deployment.run_command("migrate").returncode == 0
        deployment.start_server()
        deployment.worker = deployment.start_worker("--concurrency", "1")
        yield deployment


@pytest.fixture(scope="module", params=["embedded", "cluster"])
def deployment(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def analysis(deployment, fundus_jpeg):
    fields = {"modality": "fundus", "fov_mm": 12, "reference": "ACC-1"}
    analysis = deployment.analyze_image(fundus_jpeg, **fields)
    assert analysis["status"] == "succeeded", deployment.read_logs()
    return analysis


def download_png(deployment, path):
    response = deployment.client.get(path)
    assert response.headers["content-type"] == "image/png"
    return np.asarray(PIL.Image.open(io.BytesIO(response.content)))


def test_analysis_has_vessel_mask_and_biomarkers(deployment, analysis):
    mask = download_png(deployment, analysis["links"]["masks"]["vessels"])
    assert mask.shape == (700, 700)
    assert 0.03 < mask.mean() < 0.25
    biomarkers = analysis["result"]["biomarkers"]
    assert 0.03 < biomarkers["vessels.whole.density"] < 0.3
    rows = deployment.execute_sql(
        "SELECT name, value FROM biomarkers WHERE analysis_id = :id", id=analysis["id"]
    )
    assert dict(rows) == {name: value for name, value in biomarkers.items() if value is not None}


def test_shap_values_sum_to_output_in_json_and_sql(deployment, analysis):
    result = analysis["result"]
    explanations = {
        prediction["classifier"]: prediction["explanation"] for prediction in result["predictions"]
    }
    assert "fundus-dr" in explanations, result["abstentions"]
    explanation = explanations["fundus-dr"]
    shap_sum = sum(contribution["shap"] for contribution in explanation["contributions"])
    assert explanation["base_value"] + shap_sum == pytest.approx(explanation["output"], abs=1e-4)
    [(sql_total, sql_output)] = deployment.execute_sql(
        "SELECT base_value + sum(shap), output FROM explanations"
        " JOIN contributions USING (analysis_id, classifier)"
        " WHERE analysis_id = :id AND classifier = 'fundus-dr' GROUP BY base_value, output",
        id=analysis["id"],
    )
    assert sql_output == explanation["output"]
    assert sql_total == pytest.approx(sql_output, abs=1e-4)


def test_documented_sql_queries_return_rows(deployment, analysis):
    queries = re.findall(r"```sql\n(.*?)```", OPERATIONS_GUIDE_PATH.read_text(), re.DOTALL)
    assert queries
    for query in queries:
        assert deployment.execute_sql(query), query


def test_load_analysis_restores_result_and_masks(deployment, analysis):
    loaded_analysis = load_analysis(deployment.store, analysis["id"])
    assert loaded_analysis.result.model_dump(mode="json") == analysis["result"]
    assert loaded_analysis.image.spacing.x == analysis["result"]["image"]["um_per_px"]
    assert loaded_analysis.segmentation.masks.keys() == analysis["links"]["masks"].keys()
    assert 0.6 < loaded_analysis.segmentation.fov_mask.mean() < 0.85
    overlay = download_png(deployment, analysis["links"]["overlay"])
    assert np.array_equal(overlay, draw_overlay(loaded_analysis))


@pytest.mark.skipif(not psutil.LINUX, reason="reads the memory maps of a process")
def test_api_process_loads_no_ml_library(deployment, analysis):
    for path in (analysis["links"]["overlay"], "/v1/biomarkers", "/v1/analyses.csv"):
        assert deployment.client.get(path).status_code == 200
    memory_maps = psutil.Process(deployment.api.popen.pid).memory_maps()
    mapped_paths = " ".join(memory_map.path for memory_map in memory_maps)
    assert not re.search(r"/(torch|shap|numba|xgboost)/", mapped_paths)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tcache is specific to glibc")
def test_worker_process_runs_with_tcache_disabled(deployment, analysis):
    process = getattr(deployment, "worker", deployment.api).find_largest_descendant()
    assert "glibc.malloc.tcache_count=0" in process.environ()["GLIBC_TUNABLES"]


def test_mutated_files_are_rejected_or_finish_in_one_attempt(cluster):
    responses = [
        cluster.post_analysis(mutated_file)
        for format_name, file in make_all_format_files().items()
        for mutated_file in islice(generate_mutations(file, format_name), MUTATIONS_PER_FORMAT)
    ]
    assert {response.status_code for response in responses} <= {202, 413, 422}
    accepted_ids = [response.json()["id"] for response in responses if response.is_success]
    analyses = [cluster.wait_until_finished(analysis_id) for analysis_id in accepted_ids]
    assert {analysis["status"] for analysis in analyses} == {"succeeded", "failed"}
    assert {analysis["attempts"] for analysis in analyses} == {1}, cluster.read_logs()


def test_demo_prints_result_url_and_working_curl_command(embedded):
    def search_output(pattern):
        return re.search(pattern, embedded.api.read_output(), re.MULTILINE)

    find_executable("curl")
    curl_command = shlex.split(wait_until(lambda: search_output(r"^curl .*"))[0])
    result_url = search_output(r"^Result +(\S+)")[1]
    assert embedded.client.get(result_url).json()["status"] == "succeeded"
    analysis = json.loads(subprocess.run(curl_command, capture_output=True, check=True).stdout)
    assert analysis["result"]["image"]["width"] == 1411


def test_generated_key_file_is_readable_only_by_owner(embedded):
    data_directory = embedded.directory / "data"
    key_path = data_directory / "api-key"
    assert key_path.read_text().strip() in embedded.client.headers["authorization"]
    assert {path.stat().st_mode & 0o077 for path in (data_directory, key_path)} == {0}
