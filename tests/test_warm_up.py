"""`pipeline.warm_up` compiles every Numba kernel that an analysis needs."""

import subprocess
import sys
from pathlib import Path

# It runs in a subprocess, where no other test has compiled a kernel.
SCRIPT = """
import gc
import numba
from retinome import pipeline
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image

def list_compiled_signatures():
    kernels = (item for item in gc.get_objects() if type(item) is numba.core.registry.CPUDispatcher)
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

pipeline.warm_up()
expected = list_compiled_signatures()
for pixels in (make_fundus_image(1024), make_slo_image(), make_octa_image()):
    pipeline.analyze(pixels, fov_mm=6)
actual = list_compiled_signatures()
assert expected and actual == expected, actual - expected
"""


def test_warm_up_compiles_all_kernels():
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
