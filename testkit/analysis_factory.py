"""Synthetic analyses, with geometric masks and arbitrary values, for testing their consumers."""

import cv2
import numpy as np

from retinome.analysis import Analysis
from retinome.annotations.vessel_segments import create_context, get_vessel_segments
from retinome.biomarkers.catalog import list_biomarker_names
from retinome.constants import STRUCTURES_BY_MODALITY
from retinome.images.image import Image, Spacing
from retinome.schemas import Result
from retinome.types import Point, Segmentation
from testkit.image_files import RGB_PIXELS

NO_SCALE_REASON = "the image has no scale"
# The pixel count is not a multiple of eight, which exposes errors in bit packing.
HEIGHT_PX = 203
WIDTH_PX = 227
UM_PER_PX = 12.0
SHAP_VALUES = (0.9, -0.6, 0.4, 0.3, -0.1, 0.08, 0.02)


def make_prediction(biomarker_names, classifier="fundus-dr", label="dr"):
    """Return the JSON of a prediction of 73% `label`, explained by the first `biomarker_names`."""
    contributions = [
        {"biomarker": name, "value": 0.125, "shap": shap}
        for name, shap in zip(biomarker_names, SHAP_VALUES, strict=False)
    ]
    validation = {
        "cohort": "Drawn",
        "subjects": 120,
        "auroc": 0.85,
        "auroc_interval": (0.8, 0.9),
        "accuracy": 0.8,
        "sensitivity": 0.75,
        "specificity": 0.85,
    }
    return {
        "classifier": classifier,
        "probabilities": {"control": 0.2689, label: 0.7311},
        "explanation": {
            "class": label,
            "against": "control",
            "space": "log_odds",
            "base_value": 0.0,
            "output": 1.0,
            "contributions": contributions,
        },
        "validation": [validation],
    }


def make_model_outputs(biomarker_names):
    """Return the result fields of a prediction with a decision, and of an estimate of 131.24."""
    prediction = make_prediction(biomarker_names, "screening")
    decision = {"label": "control", "rule": "youden", "threshold": 0.8}
    validation = {"cohort": "Drawn", "subjects": 120, "r2": 0.4, "mae": 9.1}
    estimate = {
        "classifier": "bp",
        "outcome": "sbp",
        "value": 131.24,
        "interval": (108, 154.4),
        "explanation": prediction["explanation"] | {"base_value": 130.24, "output": 131.24},
        "validation": [validation | {"r2_interval": (0.3, 0.5), "mae_interval": (8, 10)}],
    }
    prediction["decision"] = decision | {"sensitivity": 0.75, "specificity": 0.85}
    return {"predictions": [prediction | {"prevalence": 0.05}], "estimates": [estimate]}


def make_analysis(modality="fundus", eye="L", scaled=True, **result_overrides):
    """Return an analysis of `modality`; `result_overrides` replace fields of its result.

    If `scaled` is False, the image has no pixel spacing and the metric biomarkers are null.
    """
    source_pixels = RGB_PIXELS if modality == "fundus" else RGB_PIXELS[..., 1]
    pixels = cv2.resize(source_pixels, (WIDTH_PX, HEIGHT_PX))
    masks = _make_masks(modality)
    names = list_biomarker_names(modality)
    values = {name: number / 7 for number, name in enumerate(names, 1)}
    null_names = [name for name in names if not scaled and name.endswith(("_um", "_mm2", "_mm"))]
    result = {
        "image": {
            "modality": modality,
            "width": WIDTH_PX,
            "height": HEIGHT_PX,
            "eye": eye,
            "um_per_px": UM_PER_PX if scaled else None,
            "sources": {
                "modality": "file",
                "eye": "file" if eye else None,
                "um_per_px": "file" if scaled else None,
            },
        },
        "quality": {"gradable": True, "reasons": []},
        "landmarks": {
            "disc": {"x": 45, "y": 95, "diameter_px": 32} if "disc" in masks else None,
            "fovea": {"x": 115, "y": 100},
        },
        "masks": dict.fromkeys(masks, "network"),
        "biomarkers": values | dict.fromkeys(null_names),
        "unavailable": dict.fromkeys(null_names, NO_SCALE_REASON),
        "predictions": [make_prediction(names)],
        "abstentions": [],
        "notes": [],
        "provenance": {
            "code": "1.0",
            "weights": {"net": "ab12"},
            "definitions": "1",
            "classifiers": {"fundus-dr": "cd34"},
        },
    }
    return Analysis(
        Image(pixels, modality, eye, Spacing(UM_PER_PX, UM_PER_PX) if scaled else None),
        Segmentation(np.ones((HEIGHT_PX, WIDTH_PX), bool), masks, Point(115, 100)),
        Result.model_validate(result | result_overrides),
    )


def _make_masks(modality):
    y, x = np.indices((HEIGHT_PX, WIDTH_PX))
    artery = abs(y - 60 - 12 * np.sin(x / 20)) < 2
    vein = abs(y - 140 - 12 * np.cos(x / 25)) < 3
    masks = {
        "vessels": artery | vein,
        "artery": artery,
        "vein": vein,
        "capillaries": artery,
        "large_vessels": vein,
        "disc": np.hypot(y - 95, x - 45) < 16,
        "cup": np.zeros((HEIGHT_PX, WIDTH_PX), bool),
        "faz": np.hypot(y - 100, x - 115) < 20,
        "red_lesions": np.hypot(y - 110, x - 150) < 3,
        "bright_lesions": np.hypot(y - 85, x - 140) < 4,
    }
    return {structure: masks[structure] for structure in STRUCTURES_BY_MODALITY[modality]}


def find_vessel_segments(image, segmentation):
    """Return the segments of every vessel mask of `segmentation`."""
    return get_vessel_segments(create_context(image, segmentation))
