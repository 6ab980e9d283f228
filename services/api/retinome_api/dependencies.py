"""The state that all requests share, and the FastAPI dependency that provides it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from retinome.backend.analyses.results import count_pixels
from retinome.backend.jobs.dispatcher import JobDispatcher
from retinome.backend.store import Store
from retinome_api.long_poll import JobCompletionNotifier
from retinome_api.pixel_limiter import PixelLimiter

MAX_SUBMISSION_THREADS = 8
MAX_BULK_THREADS = 2
"""Fewer than the slots of `DECODE_SEMAPHORE`, so that cohorts cannot starve single images."""
MAX_RENDER_THREADS = 3
"""Also fewer than those slots, so that downloads cannot starve submissions."""


@dataclass(frozen=True)
class AppContext:
    """The resources of one API process.

    A request that waits at a limiter holds neither a thread nor its upload in memory.
    """

    store: Store
    dispatcher: JobDispatcher
    owner_key: str = field(repr=False)
    notifier: JobCompletionNotifier
    submission_limiter: CapacityLimiter = field(
        default_factory=lambda: CapacityLimiter(MAX_SUBMISSION_THREADS)
    )
    """Limits the threads that validate and store single images."""
    bulk_limiter: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(MAX_BULK_THREADS))
    """Limits the threads that process cohorts, label tables and study submissions."""
    image_render_limiter: CapacityLimiter = field(
        default_factory=lambda: CapacityLimiter(MAX_RENDER_THREADS)
    )
    """Limits the threads that render downloads from a decoded upload."""
    mask_render_limiter: CapacityLimiter = field(
        default_factory=lambda: CapacityLimiter(MAX_RENDER_THREADS)
    )
    """Limits the threads that render downloads from stored masks."""
    pixel_limiter: PixelLimiter = field(default_factory=PixelLimiter)

    @asynccontextmanager
    async def reserve_memory(self, *analysis_ids: str) -> AsyncIterator[None]:
        """Wait until the images of `analysis_ids` may be processed. Enter it before a limiter."""
        pixel_count = await to_thread.run_sync(count_pixels, self.store, analysis_ids)
        async with self.pixel_limiter.reserve_pixels(pixel_count):
            yield


async def get_app_context(request: Request) -> AppContext:
    """Return the context of the application that received `request`."""
    context: AppContext = request.app.state.context
    return context


AppContextDep = Annotated[AppContext, Depends(get_app_context)]
