"""The multilayer perceptron learner: one hidden layer, and optionally a per-feature embedding."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from retinome.classifiers.models.mlp import LinearLayer, MultilayerPerceptron
from retinome.studies.dataset import Targets, count_scores
from retinome.studies.learners import Hyperparameters
from retinome.types import FloatArray

_HIDDEN_SIZE = 32
_TRAINING_STEPS = 120
_BATCH_SIZE = 128
_LEARNING_RATE = 0.01


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> MultilayerPerceptron:
    """Return a network fitted to `x` and `y`.

    Hyperparameters: `embedding` (dimensions per feature; 0 for no embedding), `weight_decay`.
    """
    # A private generator: `torch.nn` layers would draw from the process-wide one.
    generator = torch.Generator().manual_seed(0)

    def make_parameter(std: float, *shape: int) -> Tensor:
        return (std * torch.randn(shape, generator=generator)).requires_grad_()

    feature_count, score_count = x.shape[1], count_scores(y)
    embedding_size = int(hyperparameters["embedding"])
    input_size = feature_count * max(embedding_size, 1)
    embedding_parameters = []
    if embedding_size:
        embedding_weight = make_parameter(1, feature_count, embedding_size)
        embedding_bias = make_parameter(0.5, feature_count, embedding_size)
        embedding_parameters = [embedding_weight, embedding_bias]
    hidden_weight = make_parameter(input_size**-0.5, input_size, _HIDDEN_SIZE)
    hidden_bias = make_parameter(0, _HIDDEN_SIZE)
    output_weight = make_parameter(_HIDDEN_SIZE**-0.5, _HIDDEN_SIZE, score_count)
    output_bias = make_parameter(0, score_count)
    parameter_groups: list[dict[str, Any]] = [
        {"params": [hidden_weight, output_weight], "weight_decay": hyperparameters["weight_decay"]},
        {"params": [*embedding_parameters, hidden_bias, output_bias]},
    ]
    optimizer = torch.optim.Adam(parameter_groups, _LEARNING_RATE)

    inputs, targets = torch.tensor(x, dtype=torch.float32), torch.tensor(y)
    for _ in range(_TRAINING_STEPS):
        batch_indices = torch.randperm(len(y), generator=generator)[:_BATCH_SIZE]
        batch = inputs[batch_indices]
        if embedding_size:
            batch = (batch[..., None] * embedding_weight + embedding_bias).relu().flatten(1)
        scores = (batch @ hidden_weight + hidden_bias).relu() @ output_weight + output_bias
        optimizer.zero_grad()
        _compute_loss(scores, targets[batch_indices]).backward()
        optimizer.step()

    return MultilayerPerceptron(
        kind="network",
        embedding=_export_layer(*embedding_parameters) if embedding_size else None,
        layers=[
            _export_layer(hidden_weight, hidden_bias),
            _export_layer(output_weight, output_bias),
        ],
        background=x,
    )


def _compute_loss(scores: Tensor, targets: Tensor) -> Tensor:
    if targets.is_floating_point():
        return functional.mse_loss(scores[:, 0], targets.float())
    # The control class's logit is fixed at 0.
    return functional.cross_entropy(functional.pad(scores, (1, 0)), targets)


def _export_layer(weight: Tensor, bias: Tensor) -> LinearLayer:
    return LinearLayer(weight=np.asarray(weight.detach()), bias=np.asarray(bias.detach()))
