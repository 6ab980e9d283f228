"""Muon for convolution kernels and AdamW for the other parameters."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from retinome.segmentation.device import supports_bf16

_NEWTON_SCHULZ_ITERATIONS = 4


class KernelMuon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalized per kernel (Jordan et al. 2024).

    PyTorch's Muon takes only matrices, and iterates in bf16 even where that is emulated and slow.
    """

    def __init__(self, kernels: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            use_bf16 = supports_bf16(group["params"][0].device)
            for kernel in group["params"]:
                state = self.state[kernel]
                if "velocity" not in state:
                    state["velocity"] = torch.zeros_like(kernel)
                state["velocity"].lerp_(kernel.grad, 1 - group["momentum"])
                direction = kernel.grad.lerp(state["velocity"], group["momentum"])
                update = _orthogonalize_matrix(direction.flatten(1), use_bf16).reshape(kernel.shape)
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _orthogonalize_matrix(matrix: Tensor, use_bf16: bool) -> Tensor:
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    if use_bf16:
        x = x.bfloat16()
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def make_optimizers(network: nn.Module, learning_rate: float) -> list[torch.optim.Optimizer]:
    """Return optimizers for the trainable parameters. `learning_rate` is Muon's peak."""
    kernels: list[nn.Parameter] = []
    other_parameters: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            is_kernel = parameter.ndim == 4 and not name.startswith("head")
            (kernels if is_kernel else other_parameters).append(parameter)
    return [
        KernelMuon(kernels, learning_rate, weight_decay=0.03),
        torch.optim.AdamW(other_parameters, learning_rate / 3, weight_decay=0.0),
    ]
