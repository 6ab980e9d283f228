"""DeepDRiD's pairs of photographs of one eye: one disc-centered and one macula-centered."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from retinome.analysis import Analysis
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.comparison.registration.alignment import AlignedView
from retinome.comparison.registration.registrar import register_analyses
from retinome.images.io.reader import read_path
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.training.datasets import read_cases

BiomarkerValues = Mapping[str, float | None]
BiomarkerPair = tuple[BiomarkerValues, BiomarkerValues]


def analyze_image_pairs(dataset_directory: Path, max_pair_count: int) -> list[list[Analysis]]:
    """Return both analyses of up to `max_pair_count` test eyes with two gradable images."""
    paths_by_eye = defaultdict(list)
    for case in read_cases([dataset_directory], "test"):
        if case.row["quality"] == "gradable":
            paths_by_eye[case.row["subject"], case.row["eye"]].append(case.path)
    path_pairs = [paths for paths in paths_by_eye.values() if len(paths) == 2][:max_pair_count]
    overrides = ImageMetadataOverrides(modality="fundus")
    return [
        [run_pipeline(read_path(path), overrides, classifiers=[]) for path in paths]
        for paths in path_pairs
    ]


def extract_overlap_biomarkers(first: Analysis, second: Analysis) -> BiomarkerPair | None:
    """Return each analysis's biomarkers within their overlap, or None if registration fails."""
    _, alignment = register_analyses(first, second)
    if alignment is None:
        return None
    return (
        extract_within_overlap(first, alignment.baseline),
        extract_within_overlap(second, alignment.follow_up),
    )


def extract_within_overlap(analysis: Analysis, view: AlignedView) -> BiomarkerValues:
    """Return the biomarkers of `analysis` in the overlap of its `view`, with its own landmarks."""
    signed_mask = view.overlap_mask - np.float32(0.5)
    fov_mask = view.context.grid.inverse_transform_logits(signed_mask, analysis.image.shape)
    occlusion_mask = analysis.segmentation.aperture_mask & ~fov_mask
    segmentation = replace(analysis.segmentation, fov_mask=fov_mask, occlusion_mask=occlusion_mask)
    return extract_biomarkers(analysis.image, segmentation).values
