"""Fitted models as arrays that NumPy alone evaluates, whichever library trained them.

A model of k classes gives k - 1 scores, one for each class against the control, and a regression
model gives one. Each has `predict_scores(x)`, `compute_shap_values(row)`, and a `base_value` such
that a row's score equals `base_value` plus the sum of its SHAP values.
"""

from typing import Annotated

from pydantic import Field

from retinome.classifiers.models.additive import AdditiveModel
from retinome.classifiers.models.linear import LinearModel
from retinome.classifiers.models.mlp import MultilayerPerceptron
from retinome.classifiers.models.svm import SupportVectorMachine
from retinome.classifiers.models.trees import TreeEnsemble

Model = Annotated[
    TreeEnsemble | SupportVectorMachine | MultilayerPerceptron | AdditiveModel | LinearModel,
    Field(discriminator="kind"),
]
