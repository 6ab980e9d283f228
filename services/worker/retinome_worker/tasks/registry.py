"""Maps each job kind to its task. A new kind needs one function and one entry here."""

from collections.abc import Callable
from pkgutil import resolve_name

from sqlalchemy.orm import Session

from retinome_worker.attempt import Attempt

SaveCallback = Callable[[Session], None]
"""Writes a task's output in the transaction that marks the job as succeeded."""

Task = Callable[[Attempt], SaveCallback | None]
"""Does a job's work, and must be safe to run more than once.

A `RetinomeError` with `is_input_error` fails the job at once; any other exception is retried.
"""

# Imported lazily, so that a worker process loads only its lane's modules, and its parent none.
_TASK_PATHS = {
    "analysis": "retinome_worker.tasks.analysis:run_analysis_task",
    "study": "retinome_worker.tasks.study:run_study_task",
    "association": "retinome_worker.tasks.association:run_association_task",
    "reference_fit": "retinome_worker.tasks.reference_fit:run_reference_fit_task",
    "pacs": "retinome_worker.tasks.pacs:run_pacs_task",
    "webhook": "retinome_worker.tasks.webhook:run_webhook_task",
}


def load_task(kind: str) -> Task:
    """Import and return the task function for jobs of `kind`."""
    task: Task = resolve_name(_TASK_PATHS[kind])
    return task
