"""Write the graphs of the bundled networks' architectures: `python -m scripts.trace_networks`."""

import json

from retinome.segmentation.networks.graph import BUNDLED_GRAPHS_PATH
from retinome.segmentation.networks.tracing import trace_network
from retinome.segmentation.weight_files import BUNDLED_WEIGHTS_DIRECTORY, load_network


def render_graphs():
    """Return the content of `graphs.json`, with one node on each line."""
    entries = []
    for path in sorted(BUNDLED_WEIGHTS_DIRECTORY.glob("*.safetensors")):
        network, architecture = load_network(path)
        nodes = ",\n".join(f"  {json.dumps(node)}" for node in trace_network(network))
        entries.append(f'{{"architecture": {json.dumps(architecture)}, "nodes": [\n{nodes}\n]}}')
    return "[" + ", ".join(dict.fromkeys(entries)) + "]\n"


if __name__ == "__main__":
    BUNDLED_GRAPHS_PATH.write_text(render_graphs())
