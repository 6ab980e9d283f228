"""The decisions about GPUs and process counts, on described machines."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from retinome.errors import ConfigurationError
from retinome.runtime import gpus
from retinome.runtime.gpus import CudaReport, Gpu
from retinome.runtime.resources import iter_cgroup_headrooms
from retinome.segmentation import cuda_probe
from retinome.segmentation.device import select_device
from retinome.settings import Settings
from retinome_worker.processes.health import compute_restart_delay
from retinome_worker.processes.plan import assign_devices, compute_process_count

GB = 10**9
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]
OLD_GPU = Gpu(0, "V100", 0, "It is too old.")
FULL_GPU = Gpu(1, "L4", GB)
LARGE_GPU = Gpu(2, "H100", 80 * GB)
SMALL_GPU = Gpu(3, "T400", 3 * GB)
ALL_GPUS = [OLD_GPU, FULL_GPU, LARGE_GPU, SMALL_GPU]


@pytest.mark.parametrize(
    ("setting", "installed", "expected"),
    [
        ("auto", ALL_GPUS, [LARGE_GPU, SMALL_GPU]),
        ("cuda", ALL_GPUS, [LARGE_GPU, SMALL_GPU]),
        ("cuda:3", ALL_GPUS, [SMALL_GPU]),
        ("cpu", ALL_GPUS, []),
        ("auto", [OLD_GPU, FULL_GPU], []),
        ("cuda", [OLD_GPU, FULL_GPU], [FULL_GPU]),
    ],
)
def test_select_gpus_returns_those_that_work(setting, installed, expected):
    assert gpus.select_gpus(setting, CudaReport(installed)) == expected


@pytest.mark.parametrize(
    ("setting", "report", "expected_message"),
    [
        ("cuda:0", CudaReport(ALL_GPUS), "V100.: It is too old"),
        ("cuda:4", CudaReport(ALL_GPUS), "no GPU with index 4"),
        ("cuda", CudaReport(problem="No driver."), "No driver"),
    ],
)
def test_select_gpus_names_cause_if_required_gpu_is_unusable(setting, report, expected_message):
    with pytest.raises(ConfigurationError, match=expected_message):
        gpus.select_gpus(setting, report)


@pytest.mark.parametrize(
    ("capability", "is_supported"),
    [((7, 0), False), ((7, 5), True), ((8, 9), True), ((11, 0), False), ((13, 0), True)],
)
def test_explain_kernel_error_compares_capability_with_build(capability, is_supported):
    message = gpus.explain_kernel_error(capability, ARCHITECTURES, "CUDA error: busy\nMore.")
    assert message.startswith("CUDA error: busy." if is_supported else "It has compute capability")


def test_explain_driver_error_names_required_driver():
    assert "driver 580 or newer" in gpus.explain_driver_error("13.2", "The driver is too old.")
    assert "no CUDA support" in gpus.explain_driver_error(None, "")


@pytest.mark.parametrize(
    ("error", "is_fatal", "is_out_of_memory"),
    [
        (torch.AcceleratorError("device-side assert triggered"), True, False),
        (RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"), True, False),
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), False, True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), False, True),
        (ValueError("CUDA error"), False, False),
    ],
)
def test_cuda_errors_are_classified(error, is_fatal, is_out_of_memory):
    assert gpus.is_fatal_cuda_error(error) == is_fatal
    assert gpus.is_out_of_memory_error(error) == is_out_of_memory


def test_select_device_rejects_missing_gpu_of_this_machine():
    with pytest.raises(ConfigurationError, match=r"cuda:99, but .* RETINOME_DEVICE=auto"):
        select_device("cuda:99")


def test_select_device_skips_gpu_whose_kernel_fails(monkeypatch):
    def create_tensor(size, device):
        if device == "cuda:0":
            raise torch.AcceleratorError("CUDA error: no kernel image is available")
        return torch.zeros(size)

    properties = SimpleNamespace(name="V100", major=7, minor=0)
    monkeypatch.setattr(torch, "ones", create_tensor)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ARCHITECTURES)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (8 * GB, 16 * GB))
    assert select_device("auto") == torch.device("cuda:1")
    assert len(cuda_probe.probe_cuda(stop_at_usable=True).gpus) == 2
    with pytest.raises(ConfigurationError, match=r"compute capability 7\.0"):
        select_device("cuda:0")


@pytest.mark.parametrize(
    ("core_count", "memory_gb", "usable_gpus", "expected_count"),
    [
        (16, 128, [], 16),
        (16, 8, [], 4),
        (16, 1, [], 1),
        (16, 128, [LARGE_GPU], 16),
        (16, 16, [LARGE_GPU], 6),
        (16, 128, [SMALL_GPU], 2),
        (16, 128, [FULL_GPU], 1),
    ],
)
def test_process_count_fits_cores_and_memory(core_count, memory_gb, usable_gpus, expected_count):
    assert compute_process_count(core_count, memory_gb * GB, usable_gpus) == expected_count


def test_assign_devices_alternates_until_gpu_is_full():
    assert assign_devices(6, [LARGE_GPU, SMALL_GPU]) == ["cuda:2", "cuda:3"] * 2 + ["cuda:2"] * 2
    assert assign_devices(2, []) == ["cpu", "cpu"]


def test_restart_delay_doubles_from_second_fault_up_to_limit():
    delays_s = [compute_restart_delay(count, Settings(lease_s=20)) for count in (0, 1, 2, 3, 5000)]
    assert delays_s == [0, 0, 2, 4, 64]


@pytest.mark.parametrize(
    ("membership", "hierarchy", "limit_name", "usage_name", "cache_key"),
    [
        ("0::/pod/container", "", "memory.max", "memory.current", "inactive_file"),
        (
            "5:cpu:/\n4:memory:/pod/container",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_cgroup_headroom_includes_ancestors_and_reclaimable_cache(
    tmp_path, membership, hierarchy, limit_name, usage_name, cache_key
):
    (tmp_path / "membership").write_text(membership)
    for group, limit in (("pod", "4000"), ("pod/container", "max")):
        directory = tmp_path / hierarchy / group
        directory.mkdir(parents=True)
        (directory / limit_name).write_text(f"{limit}\n")
        (directory / usage_name).write_text("1500\n")
        (directory / "memory.stat").write_text(f"anon 1000\n{cache_key} 500\n")
    assert list(iter_cgroup_headrooms(tmp_path / "membership", tmp_path)) == [3000]


def test_load_pipeline_leaves_every_blas_library_with_one_thread():
    code = (
        "from threadpoolctl import threadpool_info\n"
        "from retinome_worker.processes.health import load_pipeline\n"
        "load_pipeline()\n"
        "print({pool['num_threads'] for pool in threadpool_info() if pool['user_api'] == 'blas'})"
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output == "{1}\n"
