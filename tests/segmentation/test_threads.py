"""The thread count must not affect an analysis's result."""

import pytest
import torch

from retinome import analyze
from retinome.runtime.threads import configure_threads
from testkit.sample_images import make_octa_image


def compute_nonzero_biomarkers():
    return {name: value for name, value in analyze(make_octa_image()).biomarkers.items() if value}


def test_biomarkers_are_independent_of_thread_count():
    configure_threads(use_all_cores=False)
    assert torch.get_num_threads() == 1
    single_thread_biomarkers = compute_nonzero_biomarkers()
    configure_threads(use_all_cores=True)
    assert compute_nonzero_biomarkers() == pytest.approx(single_thread_biomarkers, rel=1e-4)
