"""With this directory on PYTHONPATH, pipeline.py replaces the modules that import PyTorch."""

import sys
from importlib.util import spec_from_file_location
from pathlib import Path

_REPLACED_MODULES = (
    "retinome.pipeline",
    "retinome.runtime.threads",
    "retinome.segmentation.cuda_probe",
)


class FakePipelineFinder:
    """A meta path finder that resolves `_REPLACED_MODULES` to pipeline.py."""

    @staticmethod
    def find_spec(name, *_):
        if name in _REPLACED_MODULES:
            return spec_from_file_location(name, Path(__file__).with_name("pipeline.py"))
        return None


sys.meta_path.insert(0, FakePipelineFinder)
