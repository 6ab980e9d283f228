"""Golden files: recorded outputs that a refactoring must leave unchanged.

After an intended change, record them again with `RECORD_GOLDEN=1 pytest tests/golden`.
"""

import json
import os
from pathlib import Path

import pytest

EXPECTED_DIRECTORY = Path(__file__).with_name("expected")


@pytest.fixture(scope="session")
def load_expected():
    """A function that returns the golden file `name`, after recording `actual` if asked to."""

    def load(name, actual):
        path = EXPECTED_DIRECTORY / f"{name}.json"
        if os.environ.get("RECORD_GOLDEN"):
            path.write_text(json.dumps(actual, indent=1, ensure_ascii=False) + "\n", "utf-8")
        return json.loads(path.read_text("utf-8"))

    return load
