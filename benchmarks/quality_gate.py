"""Degrade real images, and report the change in vessel density and the quality gate's pass rate.

python -m benchmarks.quality_gate DATA_DIRECTORY [IMAGES_PER_MODALITY]
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import retinome
from retinome.training.datasets import read_cases

_DATASETS_BY_MODALITY = {
    "fundus": ["hrf", "les_av", "chase_db1", "idrid"],
    "slo": ["ravir_unlabelled"],
    "octa": ["fazid", "octa25k_faz"],
}
_DEFAULT_IMAGE_COUNT = 8
_SHADOW_EDGE_WIDTH_FRACTION = 0.05
_SHADOW_GAIN = 0.02


def blur_image(pixels, sigma_per_mille):
    """Apply a Gaussian blur whose sigma is `sigma_per_mille` thousandths of the width."""
    return cv2.GaussianBlur(pixels, (0, 0), sigma_per_mille * pixels.shape[1] / 1000)


def scale_exposure(pixels, gain):
    """Multiply `pixels` by `gain`, saturating at 255."""
    return cv2.convertScaleAbs(pixels, alpha=gain)


def add_shadow(pixels, width_fraction):
    """Darken the left `width_fraction` of `pixels`, as an eyelid or a small pupil would."""
    x_fractions = np.linspace(0, 1, pixels.shape[1])[None, :, None]
    gains = np.clip((x_fractions - width_fraction) / _SHADOW_EDGE_WIDTH_FRACTION, _SHADOW_GAIN, 1)
    return (pixels * gains).astype(np.uint8)


_DEGRADATIONS = {
    **{
        f"blur {sigma}‰ of width": partial(blur_image, sigma_per_mille=sigma)
        for sigma in (1, 2, 3, 4, 6)
    },
    **{
        f"exposure x {gain}": partial(scale_exposure, gain=gain)
        for gain in (0.06, 0.12, 0.25, 1.5, 2.5, 4)
    },
    **{
        f"{fraction:.0%} in shadow": partial(add_shadow, width_fraction=fraction)
        for fraction in (0.15, 0.3, 0.5)
    },
}


def analyze_images(images, modality):
    """Return the vessel densities of `images` after JPEG compression, and the gradable fraction."""
    densities, gradable_flags = [], []
    for pixels in images:
        compressed_pixels = cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_COLOR)
        result = retinome.analyze(compressed_pixels, modality=modality, classifiers=[])
        densities.append(result.biomarkers["vessels.whole.density"] or 0)
        gradable_flags.append(result.quality.gradable)
    return np.array(densities), np.mean(gradable_flags)


def main(data_directory, image_count):
    print("| Modality | Degradation | Median change in density | Pass rate |\n|---|---|---|---|")
    for modality, dataset_names in _DATASETS_BY_MODALITY.items():
        images_per_dataset = image_count // len(dataset_names)
        images = [
            case.read_pixels()
            for name in dataset_names
            for case in read_cases([data_directory / modality / name], "train")[:images_per_dataset]
        ]
        original_densities, pass_rate = analyze_images(images, modality)
        print(f"| {modality} | none | 0% | {pass_rate:.0%} |")
        for label, degrade_image in _DEGRADATIONS.items():
            densities, pass_rate = analyze_images(map(degrade_image, images), modality)
            median_change = np.median(np.abs(densities / original_densities - 1))
            print(f"| {modality} | {label} | {median_change:.0%} | {pass_rate:.0%} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else _DEFAULT_IMAGE_COUNT)
