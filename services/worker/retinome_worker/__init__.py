"""The worker: runs queued jobs, either embedded in `retinome serve` or on Celery."""
