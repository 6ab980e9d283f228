"""The job queue and its dispatch, outbox and cleanup."""
