"""Hyperparameter search: a learner's defaults, its grid, or Optuna."""

from collections.abc import Callable
from itertools import product
from math import prod

from retinome.studies.learners import Hyperparameters, Learner
from retinome.studies.recipes import TuningMethod

_OPTUNA_TRIALS_PER_HYPERPARAMETER = 6
_OPTUNA_STARTUP_TRIALS = 4

Objective = Callable[[Hyperparameters], float]
"""Returns the loss of a set of hyperparameters. An empty set means the learner's defaults."""


def count_trials(learner: Learner, method: TuningMethod) -> int:
    """Return the number of trials that `search_hyperparameters` runs for `learner` and `method`."""
    return {
        "defaults": 1,
        "grid": prod(map(len, learner.grid.values())),
        "optuna": _OPTUNA_TRIALS_PER_HYPERPARAMETER * len(learner.grid),
    }[method]


def search_hyperparameters(learner: Learner, method: TuningMethod, objective: Objective) -> None:
    """Call `objective` with each candidate that `method` proposes for `learner`."""
    match method:
        case "defaults":
            objective({})
        case "grid":
            for values in product(*learner.grid.values()):
                objective(dict(zip(learner.grid, values, strict=True)))
        case "optuna":
            _search_with_optuna(learner, objective)


def _search_with_optuna(learner: Learner, objective: Objective) -> None:
    import optuna  # Slow to import, and most recipes do not use it.

    def run_trial(trial: optuna.Trial) -> float:
        hyperparameters = {}
        for name, values in learner.grid.items():
            low, high = min(values), max(values)
            if isinstance(low, int):
                hyperparameters[name] = float(trial.suggest_int(name, low, int(high)))
            else:
                hyperparameters[name] = trial.suggest_float(name, low, high, log=True)
        return objective(hyperparameters)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_OPTUNA_STARTUP_TRIALS, seed=0)
    optuna_study = optuna.create_study(sampler=sampler)
    optuna_study.enqueue_trial(learner.defaults)
    optuna_study.optimize(run_trial, count_trials(learner, "optuna"))
