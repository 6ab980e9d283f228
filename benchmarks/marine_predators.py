"""Compare Retinome's marine predators search with mealpy's, at equal evaluation counts.

python -m venv .venv-mealpy && .venv-mealpy/bin/pip install mealpy scikit-learn
OMP_NUM_THREADS=1 python benchmarks/marine_predators.py [SEED_COUNT]

Each seed generates a dataset of the fundus paper's size. scikit-learn scores both search results.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from retinome.studies.dataset import Dataset
from retinome.studies.feature_selection import svm_search
from retinome.studies.splits import make_stratified_folds

_SEARCH_ROW_COUNT = 166
_TEST_ROW_COUNT = 2000
_FEATURE_COUNT = 19
_DEFAULT_SEED_COUNT = 20
_MEALPY_COMMAND = [
    Path(__file__).parents[1] / ".venv-mealpy/bin/python",
    Path(__file__).with_name("marine_predators_mealpy.py"),
]


def make_datasets(seed: int) -> tuple[Dataset, Dataset]:
    """Return the search set and the test set for `seed`."""
    x, y = make_classification(
        _SEARCH_ROW_COUNT + _TEST_ROW_COUNT,
        _FEATURE_COUNT,
        n_informative=5,
        n_redundant=4,
        flip_y=0.1,
        random_state=seed,
    )
    dataset = Dataset(scale(x), y, np.arange(len(y)))
    search_mask = dataset.subjects < _SEARCH_ROW_COUNT
    return dataset.select_rows(search_mask), dataset.select_rows(~search_mask)


def make_test_masks(dataset: Dataset, seed: int) -> list[np.ndarray]:
    """Return the test mask of each fold that the search uses for `dataset` and `seed`."""
    return make_stratified_folds(dataset.y, dataset.subjects, svm_search.FOLD_COUNT, seed)


def compute_accuracies(result: svm_search.SearchResult, seed: int) -> tuple[float, float]:
    """Return the accuracy of `result` on the search's own folds, and on the test set."""
    search_set, test_set = make_datasets(seed)
    x, y = search_set.x[:, result.feature_indices], search_set.y
    svm = SVC(C=result.hyperparameters["c"], gamma=result.hyperparameters["gamma"] / x.shape[1])
    splits = [
        (np.flatnonzero(~test_mask), np.flatnonzero(test_mask))
        for test_mask in make_test_masks(search_set, seed)
    ]
    cv_accuracy = np.mean(cross_val_predict(svm, x, y, cv=splits) == y)
    return cv_accuracy, svm.fit(x, y).score(test_set.x[:, result.feature_indices], test_set.y)


def run_retinome_search(seed: int) -> tuple[float, ...]:
    """Return the evaluation count, CPU seconds and two accuracies of Retinome's search."""
    search_set, _ = make_datasets(seed)
    start_time = time.process_time()
    result = svm_search.search_features(search_set, seed)
    cpu_time_s = time.process_time() - start_time
    evaluation_count = svm_search.POPULATION_SIZE * (1 + svm_search.ITERATION_COUNT)
    return evaluation_count, cpu_time_s, *compute_accuracies(result, seed)


def run_mealpy_search(seed: int) -> tuple[float, ...]:
    """Return the evaluation count, CPU seconds and two accuracies of mealpy's search."""
    search_set, _ = make_datasets(seed)
    problem = {
        "x": search_set.x.tolist(),
        "y": search_set.y.tolist(),
        "test_masks": [test_mask.tolist() for test_mask in make_test_masks(search_set, seed)],
        "log2_ranges": list(svm_search.LOG2_RANGES.values()),
        "feature_penalty": svm_search.FEATURE_PENALTY,
        "population_size": svm_search.POPULATION_SIZE,
        "iteration_count": svm_search.ITERATION_COUNT,
        "seed": seed,
    }
    output = json.loads(
        subprocess.check_output(_MEALPY_COMMAND, input=json.dumps(problem).encode())
    )
    result = svm_search.decode_position(np.array(output["position"]))
    return output["evaluation_count"], output["cpu_time_s"], *compute_accuracies(result, seed)


def main(seed_count: int) -> None:
    run_retinome_search(0)  # Triggers JIT compilation.
    print("| Search | Evaluations | CPU seconds | Cross-validation accuracy | Test accuracy |")
    print("|---|---|---|---|---|")
    for name, run_search in (("Retinome", run_retinome_search), ("mealpy", run_mealpy_search)):
        means = np.mean([run_search(seed) for seed in range(seed_count)], axis=0)
        evaluation_count, cpu_time_s, cv_accuracy, test_accuracy = means
        print(
            f"| {name} | {evaluation_count:.0f} | {cpu_time_s:.2f} "
            f"| {cv_accuracy:.3f} | {test_accuracy:.3f} |"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else _DEFAULT_SEED_COUNT)
