"""Changes to the architecture of a U-Net that keep what it has learned."""

from collections.abc import Sequence

import torch
from torch import nn

from retinome.segmentation.weight_files import Architecture, build_network

# The head is pixel-shuffled: each output has a row for each pixel of a 2 x 2 block.
ROWS_PER_OUTPUT = 4
# Lesions are rare, and a bias that says so keeps the first steps stable.
LESION_PRIOR_LOGIT = -5.0


def remap_outputs(
    network: nn.Module, architecture: Architecture, sources: Sequence[Sequence[int]]
) -> tuple[nn.Module, Architecture]:
    """Return a copy of `network` whose output i is the mean of its outputs `sources[i]`.

    An output without sources is the constant `LESION_PRIOR_LOGIT`.
    """
    state = network.state_dict()
    for name, default in (("head.weight", 0.0), ("head.bias", LESION_PRIOR_LOGIT)):
        outputs = state[name].unflatten(0, (-1, ROWS_PER_OUTPUT))
        constant = torch.full_like(outputs[0], default)
        rows = [outputs[list(indices)].mean(0) if indices else constant for indices in sources]
        state[name] = torch.cat(rows)
    architecture = {**architecture, "outputs": len(sources)}
    remapped = build_network(architecture)
    remapped.load_state_dict(state)
    return remapped, architecture


def add_residual_blocks(
    network: nn.Module, architecture: Architecture, depths: Sequence[int]
) -> tuple[nn.Module, Architecture]:
    """Return a copy of `network` with at least `depths` blocks; the new ones are the identity."""
    old_depths = architecture.get("depths") or [1] * len(depths)
    architecture = {**architecture, "depths": list(map(max, old_depths, depths))}
    deepened = build_network(architecture)
    for name in deepened.load_state_dict(network.state_dict(), strict=False).missing_keys:
        if name.endswith("second.norm.weight"):
            nn.init.zeros_(deepened.get_parameter(name))
    return deepened, architecture
