"""A network as a list of operations, which runs without PyTorch.

Graphs are traced from the `nn.Module` classes. Those of the bundled architectures are stored in
`graphs.json`, which `python -m scripts.trace_networks` generates.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BUNDLED_GRAPHS_PATH = Path(__file__).with_name("graphs.json")


class Node(NamedTuple):
    """One operation. Value 0 is the network's input, and value N the output of its Nth node."""

    operation: str
    input_indices: Sequence[int]
    arguments: Mapping[str, Any]


def find_bundled_graph(architecture: Mapping[str, Any]) -> list[Node] | None:
    """Return the stored graph of `architecture`, or None if no bundled network has it."""
    for entry in json.loads(BUNDLED_GRAPHS_PATH.read_bytes()):
        if entry["architecture"] == architecture:
            return [Node(*fields) for fields in entry["nodes"]]
    return None
