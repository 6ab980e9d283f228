"""A limit on the total size of the stored images that requests process at once."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from anyio import Lock, Semaphore, to_thread

from retinome.runtime.allocator import release_free_memory

# A comparison, an overlay, a report and a geometry each need up to about 20 bytes per pixel.
MAX_CONCURRENT_PIXELS = 24_000_000
_PIXELS_PER_TOKEN = 2_000_000
_TOKEN_COUNT = MAX_CONCURRENT_PIXELS // _PIXELS_PER_TOKEN


class PixelLimiter:
    """A weighted semaphore that admits requests in their order of arrival."""

    def __init__(self) -> None:
        self._tokens = Semaphore(_TOKEN_COUNT)
        self._admission_lock = Lock()

    @asynccontextmanager
    async def reserve_pixels(self, pixel_count: int) -> AsyncIterator[None]:
        """Wait until `pixel_count` more pixels fit; above MAX_CONCURRENT_PIXELS, until idle.

        An image under 2 megapixels never waits: the thread limits bound the memory of those.
        """
        async with AsyncExitStack() as stack:
            if token_count := min(pixel_count // _PIXELS_PER_TOKEN, _TOKEN_COUNT):
                # Two requests that each held some of their tokens could deadlock.
                async with self._admission_lock:
                    for _ in range(token_count):
                        await stack.enter_async_context(self._tokens)
                # The next request may run on another thread, which cannot reuse this one's heap.
                stack.push_async_callback(to_thread.run_sync, release_free_memory)
            yield
