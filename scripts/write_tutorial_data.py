"""Write the simulated cohort of docs/tutorial.md: variations of one photograph, and a sheet.

python -m scripts.write_tutorial_data DIRECTORY
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from testkit.cohort_factory import encode_csv
from testkit.sample_images import make_fundus_image, save_image

_SUBJECT_COUNT = 22
_TWO_EYE_SUBJECT_COUNT = 2
_SIZE_PX = 700


def make_photograph(rng, sbp, eye):
    """Return a rotated and scaled photograph of `eye`, with narrower vessels at a higher `sbp`."""
    pixels = make_fundus_image(_SIZE_PX)
    dilated_vessels = cv2.erode(pixels, np.ones((3, 3), np.uint8))
    weight = np.clip(0.5 - (sbp - 135) / 70 + rng.normal(0, 0.1), 0, 1)
    pixels = cv2.addWeighted(dilated_vessels, weight, pixels, 1 - weight, 0)
    center = (_SIZE_PX / 2, _SIZE_PX / 2)
    matrix = cv2.getRotationMatrix2D(center, rng.uniform(-8, 8), rng.uniform(0.96, 1))
    pixels = cv2.warpAffine(pixels, matrix, (_SIZE_PX, _SIZE_PX))
    return pixels if eye == "L" else pixels[:, ::-1]


def write_tutorial_data(directory: Path) -> None:
    """Write `images/`, `clinical.csv` and `new.png` to `directory`."""
    rng = np.random.default_rng(0)
    rows = [["file", "patient_id", "age_years", "sex", "sbp", "hypertension"]]
    for index in range(_SUBJECT_COUNT):
        patient_id, age_years = f"P{index + 1:02}", rng.integers(40, 80)
        sbp = round(100 + 0.6 * age_years + rng.normal(0, 14))
        clinical_cells = [age_years, "FM"[index % 2], sbp, "yes" if sbp >= 140 else "no"]
        for eye in "LR" if index < _TWO_EYE_SUBJECT_COUNT else "L":
            file_name = f"{patient_id}_{eye}.png"
            save_image(directory / "images" / file_name, make_photograph(rng, sbp, eye))
            rows.append([file_name, patient_id, *clinical_cells])
    (directory / "clinical.csv").write_bytes(encode_csv(rows))
    save_image(directory / "new.png", make_photograph(rng, 150, "L"))


if __name__ == "__main__":
    write_tutorial_data(Path(sys.argv[1]))
