"""Analysis jobs whose behavior a test controls through the fake pipeline."""

import io
import itertools

import numpy as np
import PIL.Image

from testkit.processes import wait_until

_IMAGE_HEIGHT_PX = 128
# The fake pipeline finds a job's script by the width of its image, so each job has a unique width.
_SCRIPTED_WIDTHS_PX = itertools.count(129)


def make_noise_image(file_format="PNG", width=128, seed=0):
    """Return the file of a grayscale noise image, 128 px high. The default width has no script."""
    buffer = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(60, 200, (_IMAGE_HEIGHT_PX, width), np.uint8)
    PIL.Image.fromarray(pixels).save(buffer, file_format)
    return buffer.getvalue()


class ScriptedJob:
    """Submits an analysis with form `fields` to a `deployment` that runs the fake pipeline.

    Attempt n performs `actions[n]`, and the last action repeats. fake_pipeline/pipeline.py lists
    the actions.
    """

    def __init__(self, deployment, *actions, **fields):
        width = next(_SCRIPTED_WIDTHS_PX)
        self._script_path = deployment.directory / f"{width}.script"
        self._script_path.write_text(" ".join(actions))
        self.image = make_noise_image(width=width)
        self.id = deployment.submit_analysis(self.image, **fields)

    def get_attempt_pids(self):
        """Return the process id of each attempt so far."""
        path = self._script_path.with_suffix(".pids")
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def wait_until_started(self):
        """Wait for the first attempt to start, and return self."""
        wait_until(self.get_attempt_pids)
        return self

    def release_job(self):
        """Unblock the job's "wait" actions."""
        self._script_path.with_suffix(".released").touch()
