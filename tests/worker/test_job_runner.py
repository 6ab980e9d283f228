"""The retry backoff of the job runner."""

import pytest

from retinome.db.models.jobs import Job
from retinome.settings import Settings
from retinome_worker.job_runner import compute_retry_delay


def compute_delays(lane, lease_s, attempt_counts):
    settings = Settings(lease_s=lease_s)
    return [
        compute_retry_delay(Job(lane=lane, attempts=count), settings) for count in attempt_counts
    ]


@pytest.mark.parametrize("lease_s", [4, 20, 200])
def test_delivery_retry_delay_doubles_from_two_seconds_for_any_lease(lease_s):
    assert compute_delays("deliveries", lease_s, [1, 2, 3, 83]) == [2, 4, 8, 3600]


def test_analysis_retry_delay_scales_with_lease():
    assert compute_delays("images", 200, [1, 2, 9]) == [20, 40, 3600]
