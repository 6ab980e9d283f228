"""TreeSHAP values of many rows at once."""

import numpy as np
import shap

from retinome.classifiers.models.trees import TreeEnsemble
from retinome.types import FloatArray


def compute_tree_shap(model: TreeEnsemble, x: FloatArray) -> FloatArray:
    """Return the SHAP values of `model` on `x`, of shape (rows, features, classes - 1).

    They equal `TreeEnsemble.compute_shap_values`, but the shap library is faster on many rows.
    """
    trees = [
        {
            "children_left": tree.left,
            "children_right": tree.right,
            "children_default": tree.left,
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value,
            "node_sample_weight": tree.cover.copy(),
        }
        for tree in model.to_trees()
    ]
    shap_values = shap.TreeExplainer({"trees": trees}).shap_values(x, check_additivity=False)
    return np.reshape(shap_values, (*x.shape, -1))
