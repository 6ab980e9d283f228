"""The examples in the OpenAPI document: shortened responses of a real service.

`python -m scripts.record_openapi_examples` records them.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

EXAMPLES_PATH = Path(__file__).with_suffix(".json")
_PLACEHOLDER_KEY = "x-example"


def get_example(name: str, media_type: str = "application/json") -> dict[str, Any]:
    """Return an entry for a route's `responses` that refers to the recorded example `name`.

    It is a placeholder for `insert_examples`, because FastAPI drops nulls from inline examples.
    """
    return {"content": {media_type: {_PLACEHOLDER_KEY: name}}}


def insert_examples(document: dict[str, Any]) -> None:
    """Replace each placeholder in the OpenAPI `document` with its example, in place."""
    examples_by_name = json.loads(EXAMPLES_PATH.read_bytes())
    for operation in iter_operations(document):
        for response in operation["responses"].values():
            for content in response.get("content", {}).values():
                if (name := content.pop(_PLACEHOLDER_KEY, None)) in examples_by_name:
                    content["example"] = examples_by_name[name]


def iter_operations(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the operation object of each path and method in the OpenAPI `document`."""
    for path_item in document["paths"].values():
        yield from path_item.values()
