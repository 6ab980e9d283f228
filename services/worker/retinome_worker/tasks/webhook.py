"""The task that posts one webhook event, signed as Standard Webhooks specifies."""

import json
from http import HTTPStatus

from standardwebhooks import Webhook

from retinome.backend.jobs import outbox
from retinome.db.models.base import get_utc_now
from retinome.errors import UnavailableError
from retinome_worker.attempt import Attempt
from retinome_worker.tasks.http_client import UndeliverableError, post_request, record_last_error


def run_webhook_task(attempt: Attempt) -> None:
    """POST the event in the job's payload to the configured URL whose hash the payload names."""
    job, settings = attempt.job, attempt.store.settings
    urls_by_hash = {outbox.hash_url(url): url for url in settings.webhook_urls}
    url = urls_by_hash.get(job.payload["listed_as"])
    if url is None or settings.webhook_secret is None:
        raise UndeliverableError("The destination is not in this worker's RETINOME_WEBHOOK_URLS.")
    body = json.dumps(job.payload["event"])
    sent_at = get_utc_now()
    signer = Webhook(settings.webhook_secret.get_secret_value())
    headers = {
        "content-type": "application/json",
        "webhook-id": job.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": signer.sign(job.id, sent_at, body),
    }
    with record_last_error(attempt):
        response = post_request(url, body.encode(), headers, settings.webhook_timeout_s)
        if response.status_code == HTTPStatus.GONE:
            raise UndeliverableError("The destination returned HTTP 410 Gone, which is permanent.")
        if not response.is_success:
            raise UnavailableError(f"The destination returned HTTP {response.status_code}.")
