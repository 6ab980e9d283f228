"""Analyze the labeled images of a dataset, and cache masks and results on disk between runs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import joblib
from tqdm import tqdm

from retinome import pipeline
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.biomarkers.versions import get_biomarker_versions
from retinome.constants import NETWORK_NAMES, Modality, Structure
from retinome.errors import InvalidInputError, UnsupportedImageError
from retinome.images.image import Image
from retinome.images.io.reader import read_path
from retinome.request_metadata import ImageMetadataOverrides
from retinome.runtime.atomic_write import write_atomically
from retinome.schemas import Result
from retinome.segmentation.inference import NETWORKS_BY_MODALITY, SegmentationResult, segment_image
from retinome.segmentation.model_runner import ModelRunner
from retinome.training.bundled_classifiers.perturbations import PERTURBATIONS
from retinome.training.bundled_classifiers.specifications import DatasetSpec
from retinome.training.case import Case, Split
from retinome.training.datasets import read_cases
from retinome.types import Mask

_SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_CACHE_KEY_LENGTH = 12


class LabeledResult(NamedTuple):
    """The analysis result of one image, with its label."""

    case: Case
    subject: str
    label: str
    result: Result | None
    """None if the image was refused."""

    @property
    def is_test(self) -> bool:
        return self.case.split == "test"


@dataclass(frozen=True)
class ResultCache:
    """The results of the fundus datasets in `data_directory`, stored in `cache_directory`.

    Masks are stored separately, so a change of biomarker definitions needs no segmentation.
    """

    data_directory: Path
    cache_directory: Path
    num_workers: int = 1

    def load_examples(self, dataset: DatasetSpec) -> list[LabeledResult]:
        """Return each labeled image of `dataset`, first analyzing those that are not cached."""
        cases = self.list_cases(dataset)
        return [
            LabeledResult(case, _get_subject_id(case), dataset.get_label(case.row) or "", result)
            for case, result in zip(cases, self.load_results(cases), strict=True)
        ]

    def list_cases(self, dataset: DatasetSpec) -> list[Case]:
        """Return the cases of `dataset` that have a label, sorted by path."""
        labeled_cases = [
            case
            for case in self._all_cases
            if case.dataset == dataset.directory_name
            or (case.dataset, case.split) == (dataset.test_directory_name, "test")
            if dataset.get_label(case.row)
        ]
        names = set(filter(None, (dataset.directory_name, dataset.test_directory_name)))
        if missing := names - {case.dataset for case in labeled_cases}:
            raise InvalidInputError(
                f"{self.data_directory / 'fundus' / min(missing)} has no manifest.csv, or no "
                f"image whose {dataset.label_column} is one of {list(dataset.class_by_value)}."
            )
        return sorted(labeled_cases, key=lambda case: case.path)

    def load_results(self, cases: Sequence[Case], perturbation: str = "") -> list[Result | None]:
        """Return the result of each of `cases`, after the entry `perturbation` of PERTURBATIONS."""
        directory = self.cache_directory / f"results-{_compute_results_key()}"
        mask_directory = self.cache_directory / "masks"
        for path in (directory, mask_directory):
            path.mkdir(parents=True, exist_ok=True)
        paths = [
            directory / f"{case.dataset}-{case.path.stem}-{perturbation}.json" for case in cases
        ]
        tasks = [
            joblib.delayed(_analyze_case)(case, perturbation, path, mask_directory)
            for case, path in zip(cases, paths, strict=True)
            if not path.exists()
        ]
        if tasks:
            completed_tasks = joblib.Parallel(self.num_workers, return_as="generator")(tasks)
            list(tqdm(completed_tasks, perturbation or cases[0].dataset, len(tasks), unit="image"))
        documents = (path.read_bytes() for path in paths)
        return [Result.model_validate_json(data) if data else None for data in documents]

    @cached_property
    def _all_cases(self) -> list[Case]:
        # `read_cases` needs every dataset to exclude the duplicates of another's test rows.
        directories = [path.parent for path in self.data_directory.glob("fundus/*/manifest.csv")]
        return [case for split in _SPLITS for case in read_cases(directories, split)]


def _compute_results_key() -> str:
    """Return a hash of the version of every network and biomarker."""
    weight_versions = list(map(pipeline.get_model_runner().get_version, NETWORK_NAMES))
    key = joblib.hash([weight_versions, get_biomarker_versions(DEFINITIONS_VERSION)])
    return str(key)[:_CACHE_KEY_LENGTH]


def _analyze_case(case: Case, perturbation: str, result_path: Path, mask_directory: Path) -> None:
    """Write the result of `case` to `result_path`, or an empty file if the image is refused."""
    image = read_path(case.path)
    if perturbation:
        image = replace(image, pixels=PERTURBATIONS[perturbation](image.pixels))
    overrides = ImageMetadataOverrides(modality="fundus")
    segmenter = partial(segment_with_cache, mask_directory)
    try:
        analysis = pipeline.run_pipeline(image, overrides, classifiers=(), segmenter=segmenter)
        document = analysis.result.model_dump_json()
    except UnsupportedImageError:
        document = ""
    with write_atomically(result_path) as partial_path:
        partial_path.write_text(document, "utf-8")


def segment_with_cache(
    mask_directory: Path,
    model_runner: ModelRunner,
    image: Image,
    modality: Modality,
    fov_mask: Mask,
    supplied_masks: Mapping[Structure, Mask],
) -> SegmentationResult:
    """Return `segment_image` of the arguments, cached by its inputs and the networks' versions."""
    versions = list(map(model_runner.get_version, NETWORKS_BY_MODALITY[modality]))
    key = joblib.hash([versions, image.pixels, image.aspect, fov_mask, dict(supplied_masks)])
    path = mask_directory / f"{key}.joblib"
    if path.exists():
        cached_result: SegmentationResult = joblib.load(path)
        return cached_result
    result = segment_image(model_runner, image, modality, fov_mask, supplied_masks)
    with write_atomically(path) as partial_path:
        joblib.dump(result, partial_path, compress=1)
    return result


def _get_subject_id(case: Case) -> str:
    """Return the subject id of `case`, or else an id for each pair of consecutive file numbers.

    Consecutive numbers may be the two eyes of one subject.
    """
    pair_id = re.sub(r"\d+$", lambda match: str((int(match[0]) + 1) // 2), case.path.stem)
    return case.row.get("subject") or f"{case.dataset}/{pair_id}"
