"""Fit the detector of contrast enhancement on `train` photographs, and write its coefficients.

python -m scripts.fit_enhancement_detector DATA_DIRECTORY

It prints the detection rate of each edit, with each data set scored by a model that never saw it.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from retinome.images.checks import enhancement
from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.fov.detector import detect_fov
from retinome.training.datasets import read_cases
from testkit import image_edits

_DATASET_NAMES = [
    "aria",
    "chase_db1",
    "deepdrid",
    "drishti_gs",
    "fives_512",
    "fundus_avseg",
    "hrf",
    "idrid",
    "les_av",
    "papila",
    "refuge_disc_crops",
]
_IMAGES_PER_DATASET = 24


def make_variants(pixels, rng):
    """Yield (name, whether it is enhanced, pixels) for edits of `pixels`."""
    tone_curve = 255 * np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.4)
    yield "original", False, pixels
    yield "JPEG", False, image_edits.compress_jpeg(pixels, int(rng.integers(40, 90)))
    yield "exposure", False, cv2.convertScaleAbs(pixels * rng.uniform(0.7, 1.2, 3))
    yield "gamma", False, tone_curve.astype(np.uint8)[pixels]
    yield "CLAHE, Lab, limit 2", True, image_edits.compress_jpeg(image_edits.apply_clahe(pixels))
    yield (
        "CLAHE, Lab, limit 2 to 4",
        True,
        image_edits.apply_clahe(pixels, "lab", rng.uniform(2, 4)),
    )
    channels = rng.choice(["rgb", "green", "hsv", "yuv"])
    yield f"CLAHE, {channels}", True, image_edits.apply_clahe(pixels, channels, rng.uniform(2, 4))
    edit = rng.choice([image_edits.equalize_histogram, image_edits.subtract_background])
    yield edit.__name__, True, edit(pixels)


def main(data_directory):
    rng = np.random.default_rng(0)
    rows = []
    for dataset_name in _DATASET_NAMES:
        cases = read_cases([data_directory / "fundus" / dataset_name], "train")
        for index in rng.permutation(len(cases))[:_IMAGES_PER_DATASET]:
            pixels = cases[index].read_pixels()
            thumbnail = Thumbnail.from_fov(pixels, detect_fov(pixels))
            for name, label, variant in make_variants(thumbnail.pixels, rng):
                features = enhancement.compute_contrast_features(thumbnail._replace(pixels=variant))
                rows.append((features, label, name, dataset_name))
    features, labels, names, groups = map(np.array, zip(*rows, strict=True))
    scaler, regression = StandardScaler(), LogisticRegression(max_iter=1000)
    model = make_pipeline(scaler, regression)
    probabilities = cross_val_predict(
        model, features, labels, groups=groups, cv=LeaveOneGroupOut(), method="predict_proba"
    )
    is_detected = probabilities[:, 1] > enhancement.MIN_ENHANCEMENT_PROBABILITY
    for name in dict.fromkeys(names):
        print(f"{name}: {is_detected[names == name].sum()} of {np.sum(names == name)}")
    model.fit(features, labels)
    coefficients = regression.coef_[0] / scaler.scale_
    intercept = regression.intercept_[0] - coefficients @ scaler.mean_
    parameters = {"coefficients": coefficients.round(4).tolist(), "intercept": round(intercept, 4)}
    enhancement.MODEL_PATH.write_text(json.dumps(parameters) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
