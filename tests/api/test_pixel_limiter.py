"""The limit on the pixels that requests process at once."""

import anyio
import pytest

from retinome_api.pixel_limiter import PixelLimiter


def list_admissions(megapixel_counts):
    """Start a request for each count in turn; return the active counts at each admission."""
    limiter, active_counts, admissions = PixelLimiter(), [], []

    async def process_image(megapixel_count, release_event):
        async with limiter.reserve_pixels(megapixel_count * 10**6):
            active_counts.append(megapixel_count)
            admissions.append(list(active_counts))
            await release_event.wait()
            active_counts.remove(megapixel_count)

    async def run_requests():
        release_event = anyio.Event()
        with anyio.fail_after(30):
            async with anyio.create_task_group() as tasks:
                for megapixel_count in megapixel_counts:
                    tasks.start_soon(process_image, megapixel_count, release_event)
                    await anyio.wait_all_tasks_blocked()
                release_event.set()

    anyio.run(run_requests)
    return admissions


def test_pixel_limiter_runs_oversized_request_alone_and_in_order():
    assert list_admissions([12, 10, 128, 4]) == [[12], [12, 10], [128], [4]]


def test_pixel_limiter_admits_small_image_while_others_wait():
    assert list_admissions([24, 12, 1]) == [[24], [24, 1], [12]]


def test_pixel_limiter_releases_pixels_after_error():
    async def fail_twice():
        limiter = PixelLimiter()
        for _ in range(2):
            with anyio.fail_after(30), pytest.raises(ZeroDivisionError):
                async with limiter.reserve_pixels(64 * 10**6):
                    raise ZeroDivisionError

    anyio.run(fail_twice)
