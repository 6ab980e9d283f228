"""The RBF support vector machine learner, one-vs-rest for more than two classes, or SVR."""

import numpy as np
from sklearn.svm import SVC, SVR

from retinome.classifiers.models.svm import SupportVectorMachine
from retinome.studies.dataset import Targets, is_continuous
from retinome.studies.learners import Hyperparameters
from retinome.studies.learners.tree_export import subtract_control_score
from retinome.types import FloatArray, IntArray


def fit(x: FloatArray, y: Targets, hyperparameters: Hyperparameters) -> SupportVectorMachine:
    """Return an SVM fitted to `x` and `y`.

    Hyperparameters: `c`, and `gamma`, which is divided by the feature count.
    """
    gamma = hyperparameters["gamma"] / x.shape[1]
    svm_class, problems = (SVR, y[None]) if is_continuous(y) else (SVC, make_one_vs_rest_signs(y))
    dual_coefficients = np.zeros((len(x), len(problems)))
    intercepts = np.zeros(len(problems))
    for problem_index, targets in enumerate(problems):
        svm = svm_class(C=hyperparameters["c"], gamma=gamma).fit(x, targets)
        dual_coefficients[svm.support_, problem_index] = svm.dual_coef_[0]
        intercepts[problem_index] = svm.intercept_[0]
    support_mask = dual_coefficients.any(1)
    support_mask[0] |= not support_mask.any()  # A constant outcome has no support vector.
    return SupportVectorMachine(
        kind="rbf",
        gamma=gamma,
        support=x[support_mask],
        weights=subtract_control_score(dual_coefficients[support_mask]),
        offset=subtract_control_score(intercepts),
        background=x,
    )


def make_one_vs_rest_signs(y: IntArray) -> FloatArray:
    """Return the +1/-1 targets for `y`, of shape (classes, rows), or (1, rows) for two classes."""
    positive_labels = np.arange(y.max() + 1) if y.max() > 1 else np.array([1])
    return np.where(y == positive_labels[:, None], 1.0, -1.0)
