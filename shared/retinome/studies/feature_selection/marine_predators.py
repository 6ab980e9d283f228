"""The marine predators algorithm (Faramarzi et al., Expert Syst Appl 152:113377, 2020).

`prey` (the population), `elite` (the best position) and FADs (fish aggregating devices, random
long jumps) are the paper's terms. Two changes find better feature subsets in the same number of
evaluations: each prey is evaluated once per iteration, after both of its moves, and on average one
of its coordinates is mirrored, which adds or removes a feature.
"""

import math
from collections.abc import Callable

import numpy as np

from retinome.types import FloatArray

_STEP_SCALE = 0.5  # P in the paper.
_FADS_PROBABILITY = 0.2
_LEVY_EXPONENT = 1.5
_LEVY_SCALE = 0.05
_MANTEGNA_SIGMA = (
    math.gamma(1 + _LEVY_EXPONENT)
    * math.sin(math.pi * _LEVY_EXPONENT / 2)
    / (math.gamma((1 + _LEVY_EXPONENT) / 2) * _LEVY_EXPONENT * 2 ** ((_LEVY_EXPONENT - 1) / 2))
) ** (1 / _LEVY_EXPONENT)


def minimize_cost(
    compute_cost: Callable[[FloatArray], float],
    dimension_count: int,
    population_size: int,
    iteration_count: int,
    seed: int,
) -> tuple[FloatArray, float]:
    """Return the best position found in [0, 1] ** `dimension_count`, and its cost.

    `compute_cost` is called `population_size * (1 + iteration_count)` times.
    """
    rng = np.random.default_rng(seed)
    prey = rng.random((population_size, dimension_count))
    costs = np.array([compute_cost(position) for position in prey])
    for iteration in range(iteration_count):
        progress = iteration / iteration_count
        step_decay = (1 - progress) ** (2 * progress)  # CF in the paper.
        candidates = _move_prey(prey, prey[costs.argmin()], progress, step_decay, rng).clip(0, 1)
        candidates = (candidates + _sample_fads_jumps(prey, step_decay, rng)).clip(0, 1)
        mirror_mask = rng.random(prey.shape) < 1 / dimension_count
        for index, position in enumerate(np.where(mirror_mask, 1 - candidates, candidates)):
            if (cost := compute_cost(position)) <= costs[index]:
                prey[index], costs[index] = position, cost
    return prey[costs.argmin()], costs.min()


def _move_prey(
    prey: FloatArray,
    elite: FloatArray,
    progress: float,
    step_decay: float,
    rng: np.random.Generator,
) -> FloatArray:
    """Return new positions for `prey` (population, dimensions), by the phase of `progress`.

    The first third explores and the last third exploits. In between, half of the prey do each.
    """
    brownian_steps = rng.standard_normal(prey.shape)
    levy_divisor = np.abs(rng.standard_normal(prey.shape)) ** (1 / _LEVY_EXPONENT)
    levy_steps = _LEVY_SCALE * rng.normal(0, _MANTEGNA_SIGMA, prey.shape) / levy_divisor

    def move_from_prey(steps: FloatArray) -> FloatArray:
        return prey + _STEP_SCALE * rng.random(prey.shape) * steps * (elite - steps * prey)

    def move_from_elite(steps: FloatArray) -> FloatArray:
        return elite + _STEP_SCALE * step_decay * steps * (steps * elite - prey)

    if progress < 1 / 3:
        return move_from_prey(brownian_steps)
    if progress < 2 / 3:
        half = len(prey) // 2
        return np.vstack(
            [move_from_prey(levy_steps)[:half], move_from_elite(brownian_steps)[half:]]
        )
    return move_from_elite(levy_steps)


def _sample_fads_jumps(prey: FloatArray, step_decay: float, rng: np.random.Generator) -> FloatArray:
    """Return a random displacement for each row of `prey`, to escape local minima."""
    jump_type_draw, scale_draw = rng.random((2, len(prey), 1))
    long_jumps = step_decay * rng.random(prey.shape) * (rng.random(prey.shape) < _FADS_PROBABILITY)
    pair_differences = rng.permutation(prey) - rng.permutation(prey)
    pair_jumps = (_FADS_PROBABILITY * (1 - scale_draw) + scale_draw) * pair_differences
    return np.where(jump_type_draw < _FADS_PROBABILITY, long_jumps, pair_jumps)
