"""Dispatch jobs through Celery on Redis. A message holds only a job's id."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from celery import Celery
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from retinome.backend.jobs import queue
from retinome.backend.store import Store
from retinome.backend.workers import check_workers
from retinome.constants import Lane
from retinome.db.models.jobs import Job
from retinome.errors import UnavailableError

logger = logging.getLogger(__name__)

TASK_NAME = "retinome.run_job"
_COMPLETION_CHANNEL = "retinome.endings"
_SOCKET_TIMEOUT_S = 2
_POLL_INTERVAL_S = 1
_BROKER_LANES = ("images", "studies")


def get_queue_name(lane: Lane, priority: int) -> str:
    """Return the Celery queue for `lane` and `priority`. Workers read queues in sorted order."""
    return f"retinome.{lane}.{priority}"


class CeleryDispatcher:
    """The `JobDispatcher` of cluster mode, connected to the Redis server at `broker_url`."""

    def __init__(self, store: Store, broker_url: str) -> None:
        self._store = store
        self._stopped = threading.Event()
        self._is_broker_down = False
        # Fail fast: the job is already committed, and the maintenance pass sends it later.
        timeouts = {
            "socket_timeout": _SOCKET_TIMEOUT_S,
            "socket_connect_timeout": _SOCKET_TIMEOUT_S,
        }
        self._redis = Redis.from_url(broker_url, retry=Retry(NoBackoff(), 1), **timeouts)
        self._celery = Celery(broker=broker_url, set_as_current=False)
        self._celery.conf.update(
            task_publish_retry=False, broker_transport_options={"max_retries": 0, **timeouts}
        )

    def start(self, on_end: Callable[[str], None]) -> None:
        """Start a thread that calls `on_end` with each job id from `publish_completion`."""
        threading.Thread(target=self._receive_completions, args=(on_end,), daemon=True).start()

    def stop(self) -> None:
        """Stop the thread that `start` created."""
        self._stopped.set()

    def send(self, job: Job) -> None:
        """Publish a message for the committed `job`. A failure is logged, not raised.

        After a failure, jobs are left to `send_missing`, so that no request waits for the broker.
        """
        if self._is_broker_down or job.lane not in _BROKER_LANES:
            return
        try:
            self._publish_job(job.id, job.lane, job.priority)
        except Exception:
            self._is_broker_down = True
            fields = {"event": "job_dispatch_failed", "job_id": job.id}
            logger.warning("job dispatch failed", extra=fields, exc_info=True)

    def send_missing(self) -> None:
        """Publish a message for each ready job that has none in the broker."""
        if self._is_broker_down:
            self._redis.ping()
            self._is_broker_down = False
        grace_s = self._store.settings.resend_grace_s
        with self._store.transaction() as session:
            ready_queues = queue.list_ready_queues(session)
        for lane, priority in ready_queues:
            if lane not in _BROKER_LANES:
                continue
            message_count = self._redis.llen(get_queue_name(lane, priority))
            with self._store.transaction() as session:
                job_ids = queue.claim_undispatched_job_ids(
                    session, lane, priority, message_count, grace_s
                )
            for job_id in job_ids:
                self._publish_job(job_id, lane, priority)

    def check(self) -> None:
        """Raise UnavailableError if Redis does not respond, or no worker is ready for images."""
        try:
            self._redis.ping()
        except RedisError as error:
            raise UnavailableError(
                "The broker is not responding. Jobs stay queued until it does."
            ) from error
        with self._store.transaction() as session:
            check_workers(session)

    def publish_completion(self, job_id: str) -> None:
        """Notify the API processes that an attempt at `job_id` has finished."""
        with suppress(RedisError):  # Long polls also query the database periodically.
            self._redis.publish(_COMPLETION_CHANNEL, job_id)

    def _publish_job(self, job_id: str, lane: Lane, priority: int) -> None:
        queue_name = get_queue_name(lane, priority)
        self._celery.send_task(TASK_NAME, (job_id,), queue=queue_name, ignore_result=True)

    def _receive_completions(self, on_end: Callable[[str], None]) -> None:
        while not self._stopped.is_set():
            try:
                with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    subscription.subscribe(_COMPLETION_CHANNEL)
                    while not self._stopped.is_set():
                        if message := subscription.get_message(timeout=_POLL_INTERVAL_S):
                            on_end(message["data"].decode())
            except RedisError:
                self._stopped.wait(_POLL_INTERVAL_S)
