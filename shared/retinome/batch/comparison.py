"""Compare two images without a server, and write the comparison's files."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinome.analysis import Analysis
from retinome.batch.stored_analysis import read_analysis
from retinome.comparison.comparator import compare_analyses
from retinome.comparison.images import align_follow_up, draw_change_map
from retinome.comparison.schemas import Comparison
from retinome.errors import InvalidInputError, prefix_errors
from retinome.exports.png import encode_png
from retinome.images.conversion import make_placeholder
from retinome.request_metadata import ImageMetadataOverrides, parse_overrides
from retinome.result_with_masks import ResultWithMasks, read_source
from retinome.runtime.atomic_write import write_atomically

type ComparisonInput = str | PathLike[str] | NDArray[Any] | ResultWithMasks

COMPARISON_FILE_NAME = "comparison.json"
_IMAGE_FILE_NAMES = ("reference.png", "aligned.png", "change_map.png")


def compare(
    baseline: ComparisonInput,
    follow_up: ComparisonInput,
    *,
    modality: str | None = None,
    eye: str | None = None,
    um_per_px: float | None = None,
    fov_mm: float | None = None,
    output_directory: str | PathLike[str] | None = None,
) -> Comparison:
    """Return the change between two images of one eye, or why they could not be registered.

    Each is a file, an array, a result of `analyze`, or a directory that `retinome analyze` wrote.
    `modality` and `eye` apply to files and arrays; the scale applies to the baseline, and the
    registration transfers it. `output_directory` receives comparison.json and the images.
    Invalid input raises a `retinome.errors.RetinomeError` that names the cause.
    """
    sources = baseline, follow_up
    baseline_overrides = parse_overrides(
        modality=modality, eye=eye, um_per_px=um_per_px, fov_mm=fov_mm
    )
    if (um_per_px or fov_mm) and (isinstance(baseline, ResultWithMasks) or _is_directory(baseline)):
        raise InvalidInputError(
            "The baseline is already analysed: give its scale to that analysis."
        )
    if output_directory is not None:
        _check_output_directory(Path(output_directory), sources)
    with prefix_errors("Baseline: "):
        first = _load_analysis(baseline, baseline_overrides)
    with prefix_errors("Follow-up: "):
        second = _load_analysis(follow_up, parse_overrides(modality=modality, eye=eye))
    comparison = compare_analyses(
        *(
            _remove_pixels(analysis) if _is_directory(source) else analysis
            for source, analysis in zip(sources, (first, second), strict=True)
        )
    )
    if output_directory is not None:
        _write_comparison(comparison, first, second, Path(output_directory))
    return comparison


def _is_directory(source: ComparisonInput) -> bool:
    return isinstance(source, str | PathLike) and Path(source).is_dir()


def _load_analysis(source: ComparisonInput, overrides: ImageMetadataOverrides) -> Analysis:
    if isinstance(source, ResultWithMasks):
        return source.load_analysis()
    if not isinstance(source, str | PathLike | np.ndarray):
        raise InvalidInputError(
            f"It is a {type(source).__name__}, but must be a path, an array or a result of analyze."
        )
    if not isinstance(source, np.ndarray) and _is_directory(source):
        return read_analysis(Path(source))
    image = read_source(source)
    # Imported here so that a comparison of stored masks never loads the networks.
    from retinome.pipeline import run_pipeline

    return run_pipeline(image, overrides, classifiers=[])


def _remove_pixels(analysis: Analysis) -> Analysis:
    """Return `analysis` without its pixels, which are an overlay and must not be measured."""
    placeholder = make_placeholder(analysis.image.shape)
    projections = dict.fromkeys(analysis.image.projections, placeholder)
    return replace(
        analysis, image=replace(analysis.image, pixels=placeholder, projections=projections)
    )


def _check_output_directory(directory: Path, sources: tuple[ComparisonInput, ...]) -> None:
    """Raise InvalidInputError if writing to `directory` would replace a file of the user's."""
    input_paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    is_earlier_output = (directory / COMPARISON_FILE_NAME).exists()
    for path in (directory / name for name in _IMAGE_FILE_NAMES):
        is_input = any(path.resolve() == input_path.resolve() for input_path in input_paths)
        if path.exists() and (is_input or not is_earlier_output):
            raise InvalidInputError(f"{path} would be overwritten. Pass another output directory.")


def _write_comparison(
    comparison: Comparison, baseline: Analysis, follow_up: Analysis, directory: Path
) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name in _IMAGE_FILE_NAMES:
        (directory / name).unlink(missing_ok=True)
    with write_atomically(directory / COMPARISON_FILE_NAME) as path:
        path.write_text(comparison.model_dump_json(indent=2), "utf-8")
    if comparison.registration.succeeded:
        images = (
            baseline.image.pixels,
            align_follow_up(baseline, follow_up, comparison),
            draw_change_map(baseline, follow_up, comparison),
        )
        for name, pixels in zip(_IMAGE_FILE_NAMES, images, strict=True):
            (directory / name).write_bytes(encode_png(pixels))
