"""Progress reporting for a study."""

from collections.abc import Callable

ProgressCallback = Callable[[float, str], None]
"""Receives the fraction complete (0 to 1) and the stage name. It may raise to abort the study."""
StepCallback = Callable[[], None]
"""Called after each step of a stage."""


class ProgressTracker:
    """Counts completed steps and reports their fraction of `total_steps` to `on_progress`."""

    def __init__(self, total_steps: int, on_progress: ProgressCallback | None) -> None:
        self._total_steps = total_steps
        self._completed_steps = 0
        self._on_progress = on_progress

    def start_stage(self, stage_name: str, step_weight: int = 1) -> StepCallback:
        """Report the start of `stage_name`, and return a callback that adds `step_weight` steps."""
        self._add_steps(0, stage_name)
        return lambda: self._add_steps(step_weight, stage_name)

    def finish(self) -> None:
        """Report that the study is complete."""
        self._add_steps(self._total_steps, "Done")

    def _add_steps(self, step_count: int, stage_name: str) -> None:
        self._completed_steps += step_count
        if self._on_progress:
            self._on_progress(min(self._completed_steps / self._total_steps, 1), stage_name)
