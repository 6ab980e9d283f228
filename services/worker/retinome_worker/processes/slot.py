"""The state of one image process, in memory that it shares with its parent and its successors."""

import ctypes
import os
from multiprocessing.sharedctypes import RawArray, RawValue
from typing import Any

import psutil
from pydantic import ValidationError

from retinome.backend.workers import ImageProcess, ProcessStatus

_MAX_STATE_BYTES = 8192
_MAX_JOB_ID_BYTES = 64
_MAX_ERROR_LENGTH = 1000
_INACTIVE_STATUSES = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


class ProcessSlot:
    """A position in a worker's pool, on `device`. Create it before forking or spawning.

    It has no lock, because a killed or frozen process would keep holding it.
    """

    def __init__(self, device: str) -> None:
        self.device = device
        self._state_json = RawArray(ctypes.c_char, _MAX_STATE_BYTES)
        self._fault_count = RawValue(ctypes.c_int, 0)
        self._job_id = RawArray(ctypes.c_char, _MAX_JOB_ID_BYTES)

    @property
    def fault_count(self) -> int:
        """The number of this slot's processes that have failed since a job last succeeded."""
        return int(self._fault_count.value)

    def set_status(self, status: ProcessStatus, **fields: Any) -> None:
        """Record that this process occupies the slot, with `status` and other `fields`."""
        state = self._read_state().model_copy(
            update={"pid": os.getpid(), "status": status, **fields}
        )
        self._state_json.value = state.model_dump_json().encode()

    def record_fault(self, error: str) -> None:
        """Record that this process has failed with `error`, which must hold no patient data."""
        self._fault_count.value += 1
        self.set_status("failed", error=error[:_MAX_ERROR_LENGTH])

    def record_success(self) -> None:
        """Reset `fault_count`."""
        self._fault_count.value = 0

    def set_job_id(self, job_id: str) -> None:
        """Record the job that this process is running; an empty `job_id` means none."""
        self._job_id.value = job_id.encode()

    def find_job_id(self, pid: int) -> str | None:
        """Return the id of the job that the process `pid` is running in this slot, if any."""
        state = self._read_state()
        is_occupant = (state.pid, state.status) == (pid, "ready")
        return (is_occupant and self._job_id.value.decode()) or None

    def describe_process(self) -> ImageProcess:
        """Return the recorded state. A process that has died or is frozen is not ready."""
        state = self._read_state()
        if state.pid is None or _is_active(state.pid):
            return state
        status = "failed" if state.status == "failed" else "starting"
        return state.model_copy(update={"pid": None, "status": status})

    def _read_state(self) -> ImageProcess:
        try:
            return ImageProcess.model_validate_json(self._state_json.value)
        except ValidationError:  # It is still empty, or is being written.
            return ImageProcess(pid=None, status="starting", device=self.device)


def _is_active(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() not in _INACTIVE_STATUSES
    except psutil.NoSuchProcess:
        return False
