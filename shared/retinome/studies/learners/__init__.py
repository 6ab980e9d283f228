"""Learning algorithms. Each module's `fit(x, y, hyperparameters)` returns a portable `Model`.

`x` has shape (rows, features), and is scaled and imputed. `y` holds class indices, with 0 for the
control class, or a standardized continuous outcome. Every learner uses one thread and a fixed seed.
A learner's library is imported only when a recipe uses it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

from retinome.classifiers.models import Model
from retinome.studies.dataset import Targets, is_continuous
from retinome.types import FloatArray

Hyperparameters = Mapping[str, float]
"""The keys are published in the `settings` of `study.json`."""
LearnerName = Literal[
    "xgboost",
    "random_forest",
    "extra_trees",
    "lightgbm",
    "catboost",
    "svm",
    "neural_net",
    "embed_net",
    "ridge",
]


@dataclass(frozen=True)
class Learner:
    """A learning algorithm and its hyperparameter search space."""

    display_name: str
    module_name: str
    grid: Mapping[str, Sequence[float]]
    """The values of a grid search, the default first. Optuna searches between their extremes."""
    fixed_hyperparameters: Hyperparameters = field(default_factory=dict)

    @property
    def defaults(self) -> dict[str, float]:
        return {name: values[0] for name, values in self.grid.items()}

    def fit(self, x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> Model:
        """Return a model fitted to `x` and `y`. `hyperparameters` override the defaults.

        The score of a continuous `y` is in standard deviations from its mean.
        """
        if is_continuous(y):
            y = (y - y.mean()) / (y.std() or 1)
        module = import_module(f"{__name__}.{self.module_name}")
        all_hyperparameters = {**self.fixed_hyperparameters, **self.defaults, **hyperparameters}
        model: Model = module.fit(x, y, all_hyperparameters)
        return model


_BOOSTING_GRID = {"depth": (2, 4), "learning_rate": (0.05, 0.15)}
_FOREST_GRID = {"leaf_rows": (3, 1, 8)}
_SVM_GRID = {"c": (1.0, 0.2, 10.0), "gamma": (0.5, 0.1, 2.0)}
_MLP_GRID = {"weight_decay": (0.03, 0.003)}

LEARNERS: dict[LearnerName, Learner] = {
    "xgboost": Learner("XGBoost", "xgboost", _BOOSTING_GRID),
    "random_forest": Learner("Random forest", "forest", _FOREST_GRID, {"random_splits": False}),
    "extra_trees": Learner("Extra trees", "forest", _FOREST_GRID, {"random_splits": True}),
    "lightgbm": Learner("LightGBM", "lightgbm", _BOOSTING_GRID),
    "catboost": Learner("CatBoost", "catboost", _BOOSTING_GRID),
    "svm": Learner("RBF SVM", "svm", _SVM_GRID),
    "neural_net": Learner("Neural net", "mlp", _MLP_GRID, {"embedding": 0}),
    "embed_net": Learner("Embed net", "mlp", _MLP_GRID, {"embedding": 4}),
    "ridge": Learner("Ridge regression", "ridge", {"penalty": (0.1, 0.01, 1.0)}),
}
