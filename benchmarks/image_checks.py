"""Count the pixel checks' false alarms on real `train` images, and their detections after edits.

python -m benchmarks.image_checks DATA_DIRECTORY
"""

import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from retinome.constants import MODALITIES
from retinome.images.checks.alterations import find_alterations
from retinome.images.checks.color import classify_colors
from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.fov.detector import detect_fov
from retinome.images.fov.layout import ImageLayout
from retinome.images.fov.rim import estimate_pixel_aspect
from retinome.images.io.reader import read_path
from retinome.training.datasets import read_cases
from testkit import image_edits

_IMAGES_PER_DATASET = {"fundus": 40, "slo": 40, "octa": 160}
_EDITED_IMAGES_PER_DATASET = {"fundus": 2, "slo": 6, "octa": 5}
_DUPLICATE_DATASETS = ("hrf_1331", "idrid_disc", "idrid_lesions")
_WHITE, _GREEN = (255, 255, 255), (0, 255, 0)
_EDITS = {
    "green scan lines": partial(image_edits.draw_marks, shape="raster", color=_GREEN),
    "white cross-hair": partial(image_edits.draw_marks, shape="cross", color=_WHITE),
    "white rings": partial(image_edits.draw_marks, shape="rings", color=_WHITE),
    "white oblique line": partial(image_edits.draw_marks, shape="oblique", color=_WHITE),
    "jet": lambda pixels: image_edits.apply_color_map(get_green(pixels), cv2.COLORMAP_JET),
    "hot": lambda pixels: image_edits.apply_color_map(get_green(pixels), cv2.COLORMAP_HOT),
    "sepia": lambda pixels: image_edits.apply_tint(get_green(pixels), (1, 0.8, 0.55)),
    "stretched 3:2": lambda pixels: cv2.resize(pixels, None, fx=2 / 3, fy=1),
}


def get_green(pixels):
    return pixels if pixels.ndim == 2 else pixels[..., 1].copy()


def run_checks(pixels, fov_mask, modality):
    """Return the name of the first check that `pixels` trigger, or "none"."""
    thumbnail = Thumbnail.from_fov(pixels, fov_mask)
    color_kind = classify_colors(thumbnail)
    if reasons := find_alterations(thumbnail, color_kind, modality):
        return reasons[0].partition(":")[0]
    if modality != "octa" and estimate_pixel_aspect(ImageLayout(pixels)):
        return "stretched"
    return "monochrome" if color_kind == "monochrome" and pixels.ndim == 3 else "none"


def edit_image(pixels, name):
    """Return `pixels` after the edit `name` and JPEG compression, grayscale if they stay gray."""
    edited = _EDITS[name](pixels)
    compressed = image_edits.compress_jpeg(np.atleast_3d(edited), 90)
    return compressed if np.ptp(compressed, axis=2).any() else get_green(compressed)


def main(data_directory):
    cv2.setNumThreads(1)
    for modality in MODALITIES:
        outcomes, durations_s = defaultdict(list), []
        for manifest_path in sorted(data_directory.glob(f"{modality}/*/manifest.csv")):
            if manifest_path.parent.name in _DUPLICATE_DATASETS:
                continue
            cases = read_cases([manifest_path.parent], "train")
            indices = np.random.default_rng(1).permutation(len(cases))
            for rank, index in enumerate(indices[: _IMAGES_PER_DATASET[modality]]):
                pixels = read_path(cases[index].path).pixels
                fov_mask = detect_fov(pixels, modality)
                start_s = time.process_time()
                outcomes["unedited"].append(run_checks(pixels, fov_mask, modality))
                durations_s.append(time.process_time() - start_s)
                for name in _EDITS if rank < _EDITED_IMAGES_PER_DATASET[modality] else ():
                    edited = edit_image(pixels, name)
                    outcomes[name].append(
                        run_checks(edited, detect_fov(edited, modality), modality)
                    )
        print(f"{modality}: median {1000 * np.median(durations_s):.0f} ms of CPU")
        for name, kinds in outcomes.items():
            counts = ", ".join(f"{kind} {kinds.count(kind)}" for kind in sorted(set(kinds)))
            print(f"  {name} ({len(kinds)}): {counts}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
