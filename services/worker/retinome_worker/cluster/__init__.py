"""Cluster mode: Celery workers, with Redis as the broker."""
