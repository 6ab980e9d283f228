"""The types that samplers share, and the weights by which they choose images."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from retinome.training.case import Case
from retinome.types import FloatArray, FloatImage


class Sample(NamedTuple):
    """Arrays of shape (height, width, channels). A weight of 0 marks an unlabelled pixel."""

    inputs: FloatImage
    targets: FloatImage
    weights: FloatImage
    degraded_inputs: FloatImage | None = None
    """`inputs` as a second acquisition of lower quality would give them."""


Sampler = Callable[[np.random.Generator], list[Sample]]
"""Draws the samples of one batch."""


class Batch(NamedTuple):
    """The fields of `Sample`, as float32 tensors of shape (samples, channels, height, width)."""

    inputs: Tensor
    targets: Tensor
    weights: Tensor
    degraded_inputs: Tensor | None = None
    output_indices: Tensor | None = None
    """Shape (samples, target channels): the network output that each target supervises.

    None if the outputs are the target channels, in order.
    """


BatchLoader = Callable[[range], Iterable[Batch]]
"""Yields the batch of each step in a range. A step's batch does not depend on the range's start."""


def compute_sampling_weights(cases: Sequence[Case], importances: Sequence[float]) -> FloatArray:
    """Return the probability of drawing each case, in proportion to `importances`.

    A data set's total grows with the square root of its size, so that small sets still count.
    """
    dataset_sizes = Counter(case.directory for case in cases)
    weights = np.array(importances) / np.sqrt([dataset_sizes[case.directory] for case in cases])
    return np.asarray(weights / weights.sum())
