"""Segmentation, biomarkers and explained predictions for retinal images."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retinome.batch.comparison import compare
    from retinome.classifiers.loader import load_classifier
    from retinome.comparison.schemas import Comparison
    from retinome.exports.timeline.builder import build_timeline
    from retinome.pipeline import analyze
    from retinome.result_with_masks import ResultWithMasks
    from retinome.schemas import Result

__all__ = [
    "Comparison",
    "Result",
    "ResultWithMasks",
    "__version__",
    "analyze",
    "build_timeline",
    "compare",
    "load_classifier",
]
__version__ = "0.2.0"

# By default, PyTorch's idle OpenMP threads spin so long that one busy core slows inference tenfold.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

_MODULES_BY_EXPORT = {
    "Comparison": "retinome.comparison.schemas",
    "Result": "retinome.schemas",
    "ResultWithMasks": "retinome.result_with_masks",
    "analyze": "retinome.pipeline",
    "compare": "retinome.batch.comparison",
    "build_timeline": "retinome.exports.timeline.builder",
    "load_classifier": "retinome.classifiers.loader",
}


def __getattr__(name: str) -> Any:
    # The exports are lazy, so that the API and `--help` do not import the pipeline.
    if name not in _MODULES_BY_EXPORT:
        raise AttributeError(f"module 'retinome' has no attribute {name!r}")
    return getattr(import_module(_MODULES_BY_EXPORT[name]), name)
