"""Analyses of two images of one unchanged eye: real photographs, and simulated second scans."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle, islice, zip_longest
from pathlib import Path

from benchmarks.perturbations import SCALE_FACTOR, simulate_rescan
from retinome.analysis import Analysis
from retinome.constants import Modality
from retinome.geometry import get_bounding_box
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.images.io.reader import read_image, read_path
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.training.bundled_classifiers.result_cache import segment_with_cache
from retinome.training.case import Case, Split
from retinome.training.datasets import read_cases

AnalysisPair = tuple[Analysis, Analysis]

TRAINING_SPLITS: tuple[Split, ...] = ("train", "validation")
_SCAN_DATASETS = {
    "fundus": ["deepdrid"],
    "slo": ["ravir_unlabelled", "ravir", "slo_av", "round_field_unlabelled"],
    "octa": ["fazid", "octa25k_faz", "octa25k_whole", "cavnet_av"],
}
_MAX_SPECKLE = {"fundus": 0.01, "slo": 0.06, "octa": 0.25}
# Nominal widths, so that the biomarkers in micrometers have values.
_FOV_MM = {"fundus": 13, "slo": 9}
_RESCALED_PAIR_INTERVAL = 4


@dataclass(frozen=True)
class PairSource:
    """The public data sets in `data_directory`, with masks cached in `cache_directory`."""

    data_directory: Path
    cache_directory: Path

    def list_field_pairs(self, splits: tuple[Split, ...]) -> list[list[Case]]:
        """Return the two photographs, disc-centered and macula-centered, of each DeepDRiD eye."""
        cases_by_eye = defaultdict(list)
        for case in self.read_cases("fundus", "deepdrid", splits):
            cases_by_eye[case.row["subject"], case.row["eye"]].append(case)
        return [cases for cases in cases_by_eye.values() if len(cases) == 2]

    def list_mixed_resolution_pairs(self) -> list[list[Case]]:
        """Return DeepDRiD's training photographs at 1024 px, each with the eye's other at 470."""
        large_cases = {
            case.row["id"]: case
            for case in self.read_cases("fundus", "deepdrid_1024", TRAINING_SPLITS)
        }
        return [
            [large_cases[case.row["id"]], other_case]
            for cases in self.list_field_pairs(TRAINING_SPLITS)
            for case, other_case in (cases, cases[::-1])
            if case.row["id"] in large_cases
        ]

    def iter_rescan_pairs(
        self, modality: Modality, splits: tuple[Split, ...], count: int
    ) -> Iterator[AnalysisPair]:
        """Yield `count` pairs of independent simulated rescans of one scan of `modality`."""
        datasets = [self.read_cases(modality, name, splits) for name in _SCAN_DATASETS[modality]]
        cases = [
            case
            for case in chain.from_iterable(zip_longest(*datasets))
            if case and case.row.get("quality") != "ungradable" and case.row.get("slab") != "deep"
        ]
        for index, case in enumerate(islice(cycle(cases), count)):
            pixels = read_path(case.path).pixels
            fov_mask = detect_fov(pixels, modality)
            um_per_px = 1000 * _get_fov_mm(case) / get_bounding_box(fov_mask).width
            scale_factors = 1, 1 if index % _RESCALED_PAIR_INTERVAL else SCALE_FACTOR
            baseline, follow_up = (
                self._analyze_image(
                    read_image(
                        simulate_rescan(pixels, fov_mask, seed, factor, _MAX_SPECKLE[modality])
                    ),
                    # The OCTA data sets lack laterality, which does not affect repeatability.
                    ImageMetadataOverrides(
                        modality=modality,
                        eye="R" if modality == "octa" else None,
                        um_per_px=um_per_px / factor,
                    ),
                )
                for seed, factor in enumerate(scale_factors, 2 * index)
            )
            yield baseline, follow_up

    def analyze_pair(self, cases: list[Case]) -> AnalysisPair:
        """Return the analyses of the two `cases`."""
        baseline, follow_up = (
            self._analyze_image(
                read_path(case.path),
                ImageMetadataOverrides(modality=case.modality, fov_mm=_get_fov_mm(case)),
            )
            for case in cases
        )
        return baseline, follow_up

    def read_cases(self, modality: Modality, name: str, splits: tuple[Split, ...]) -> list[Case]:
        """Return the cases of `splits` in the data set `name`."""
        directory = self.data_directory / modality / name
        return [case for split in splits for case in read_cases([directory], split)]

    def _analyze_image(self, image: Image, overrides: ImageMetadataOverrides) -> Analysis:
        self.cache_directory.mkdir(parents=True, exist_ok=True)
        segmenter = partial(segment_with_cache, self.cache_directory)
        return run_pipeline(image, overrides, classifiers=[], segmenter=segmenter)


def is_labeled_gradable(cases: list[Case]) -> bool:
    """Return True if the authors of the data set grade each of `cases` as gradable."""
    return all(case.row["quality"] == "gradable" for case in cases)


def _get_fov_mm(case: Case) -> float:
    return float(case.row.get("fov_mm") or _FOV_MM[case.modality])
