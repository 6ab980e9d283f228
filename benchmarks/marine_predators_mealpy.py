"""Run mealpy's marine predators search. `marine_predators.py` runs this in mealpy's environment.

Reads a problem as JSON from standard input, and writes the solution to standard output. The
objective loops over the folds itself, which is faster than `cross_val_score`.
"""

import json
import sys
import time

import numpy as np
from mealpy import FloatVar
from mealpy.swarm_based.MPA import OriginalMPA
from sklearn.svm import SVC


def solve_problem(problem: dict) -> dict:
    """Return the best position for `problem`, with the CPU time and the evaluation count.

    A position in the unit hypercube has one coordinate per feature, followed by C and gamma.
    """
    x, y, test_masks = (np.array(problem[name]) for name in ("x", "y", "test_masks"))
    evaluation_count = 0

    def compute_cost(position: np.ndarray) -> float:
        nonlocal evaluation_count
        evaluation_count += 1
        feature_indices = np.flatnonzero(position[:-2] > 0.5)
        features = x[:, feature_indices if len(feature_indices) else [position[:-2].argmax()]]
        c, gamma = (
            2 ** np.interp(coordinate, (0, 1), log2_range)
            for coordinate, log2_range in zip(position[-2:], problem["log2_ranges"], strict=True)
        )
        svm = SVC(C=c, gamma=gamma / features.shape[1])
        error_count = 0
        for test_mask in test_masks:
            svm.fit(features[~test_mask], y[~test_mask])
            error_count += (svm.predict(features[test_mask]) != y[test_mask]).sum()
        return error_count / len(y) + problem["feature_penalty"] * features.shape[1] / x.shape[1]

    dimension_count = x.shape[1] + 2
    bounds = FloatVar(lb=[0] * dimension_count, ub=[1] * dimension_count)
    start_time = time.process_time()
    best_agent = OriginalMPA(problem["iteration_count"], problem["population_size"]).solve(
        {"obj_func": compute_cost, "bounds": bounds, "minmax": "min", "log_to": None},
        seed=problem["seed"],
    )
    return {
        "cpu_time_s": time.process_time() - start_time,
        "evaluation_count": evaluation_count,
        "position": best_agent.solution.tolist(),
    }


if __name__ == "__main__":
    json.dump(solve_problem(json.load(sys.stdin)), sys.stdout)
