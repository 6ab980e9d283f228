"""Invariants of biomarker extraction: symmetries, and completeness for arbitrary masks."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinome.biomarkers.catalog import list_biomarker_names
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.constants import MODALITIES, STRUCTURES_BY_MODALITY
from retinome.images.image import Image, Spacing
from retinome.types import Point, Segmentation
from testkit.shapes import draw_branching_tree, draw_ellipse, measure_masks, paint_vessels

SIZE_PX = 401
TRANSFORMS = {"horizontal_flip": np.fliplr, "vertical_flip": np.flipud, "rotation": np.rot90}
# Name fragments of the biomarkers that depend on the image's axes by definition.
ORIENTED_NAME_PARTS = (
    "lbp_",
    "centroid",
    "faz.whole.angle",
    "superior",
    "inferior",
    "nasal",
    "temporal.",
    "rim_width",
)
# These depend on the vertical axis, which only a horizontal flip preserves.
VERTICAL_NAME_PARTS = ("disc.whole", "cup.whole")


def make_input_arrays(modality, seed):
    """Return pixels and masks by name. The fovea is a mask too, so that transforms apply to it."""
    rng = np.random.default_rng(seed)
    root = complex(*rng.uniform(130, 170, 2))
    first_tree = draw_branching_tree(SIZE_PX, seed, root, trunk_count=7)
    second_tree = draw_branching_tree(SIZE_PX, seed + 100, root, trunk_count=7)
    vessels = first_tree | second_tree
    ellipse = draw_ellipse(SIZE_PX, root, 30, 33)
    fovea = np.zeros_like(vessels)
    fovea[230, 290] = True
    if modality == "octa":
        capillaries = second_tree & ~first_tree
        masks = {"large_vessels": first_tree, "capillaries": capillaries, "faz": ellipse}
    else:
        cup = draw_ellipse(SIZE_PX, root, 12)
        masks = {"artery": first_tree, "vein": second_tree, "disc": ellipse, "cup": cup}
    fov_mask = draw_ellipse(SIZE_PX, 200 + 200j, 201 if modality == "fundus" else 400)
    pixels = cv2.GaussianBlur(paint_vessels(vessels), (0, 0), 1)
    return {"pixels": pixels, "fov_mask": fov_mask, "fovea": fovea, "vessels": vessels, **masks}


def measure_arrays(modality, arrays, transform=lambda array: array):
    """Return the biomarker values after applying `transform` to each of `arrays`."""
    arrays = {name: np.ascontiguousarray(transform(array)) for name, array in arrays.items()}
    image = Image(arrays.pop("pixels"), modality, "R", Spacing(20, 20))
    fovea = Point(*np.argwhere(arrays.pop("fovea"))[0, ::-1].tolist())
    return extract_biomarkers(image, Segmentation(arrays.pop("fov_mask"), arrays, fovea)).values


def assert_complete(result, modality):
    """Assert that each biomarker of `modality` is a finite float, or None with a reason."""
    assert list(result.values) == list_biomarker_names(modality)
    null_names = {name for name, value in result.values.items() if value is None}
    assert null_names == set(result.unavailable)
    assert all(result.unavailable.values())
    assert all(
        value is None or (type(value) is float and math.isfinite(value))
        for value in result.values.values()
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("modality", ["fundus", "octa"])
@pytest.mark.parametrize("transform_name", TRANSFORMS)
def test_biomarkers_are_invariant_to_flips_and_rotation(transform_name, modality, seed):
    arrays = make_input_arrays(modality, seed)
    expected = measure_arrays(modality, arrays)
    actual = measure_arrays(modality, arrays, TRANSFORMS[transform_name])
    # The input has no deep plexus, which shares the formulas of the superficial one.
    excluded_parts = (*ORIENTED_NAME_PARTS, "lesions", "deep_")
    if transform_name != "horizontal_flip":
        excluded_parts += VERTICAL_NAME_PARTS
    names = [name for name in expected if not any(part in name for part in excluded_parts)]
    assert sum(expected[name] is not None for name in names) > 0.9 * len(names)
    assert {name: actual[name] for name in names} == pytest.approx(
        {name: expected[name] for name in names}, rel=2e-3, abs=1e-6
    )


@pytest.mark.parametrize("modality", MODALITIES)
def test_biomarkers_are_invariant_to_padding(modality):
    def pad_array(array):
        return np.pad(array, [(13, 40), (90, 7), (0, 0)][: array.ndim])

    arrays = make_input_arrays(modality, 0)
    expected, actual = measure_arrays(modality, arrays), measure_arrays(modality, arrays, pad_array)
    changed_names = {name for name in expected if actual[name] != expected[name]}
    assert changed_names <= {"faz.whole.centroid_x_px", "faz.whole.centroid_y_px"}


def test_biomarkers_are_stable_when_square_scan_is_rotated_in_larger_image():
    tree = np.pad(draw_branching_tree(700, 2, 350 + 350j), 100)
    fov_mask = np.pad(np.ones((700, 700), bool), 100)
    rotation = cv2.getRotationMatrix2D((450, 450), 20, 1)
    rotated_tree, rotated_fov_mask = (
        cv2.warpAffine(mask.astype(np.float32), rotation, (900, 900)) > 0.5
        for mask in (tree, fov_mask)
    )
    expected = measure_masks("slo", vessels=tree, fov_mask=fov_mask).values
    actual = measure_masks("slo", vessels=rotated_tree, fov_mask=rotated_fov_mask).values
    for measure in ("density", "fractal_dimension", "width_px", "tortuosity_distance"):
        name = f"vessels.whole.{measure}"
        assert actual[name] == pytest.approx(expected[name], rel=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("modality", MODALITIES)
@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (300, 280)])
@pytest.mark.parametrize("content", ["empty", "full", "one pixel"])
def test_extract_biomarkers_returns_nulls_with_reasons_for_degenerate_mask(
    content, shape, modality
):
    mask = np.full(shape, content == "full")
    if content == "one pixel":
        mask[shape[0] // 2, shape[1] // 2] = True
    masks = dict.fromkeys(STRUCTURES_BY_MODALITY[modality], mask)
    result = measure_masks(modality, fovea=5 + 1j, metadata={"spacing": Spacing(9, 9)}, **masks)
    assert_complete(result, modality)
    assert all((value or 0) < 2.2 for name, value in result.values.items() if "fractal" in name)
    assert result.values["vessels.whole.density"] == mask.mean()
    is_valid_vessel = shape == (3, 200) and content == "full"
    if not is_valid_vessel:
        for measure in ("width_px", "tortuosity_distance", "fractal_dimension"):
            assert result.values[f"vessels.whole.{measure}"] is None


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    modality=st.sampled_from(MODALITIES),
    shape=st.tuples(st.integers(2, 270), st.integers(2, 270)),
    blur_sigma_px=st.sampled_from([0.1, 1, 3, 12]),
    foreground_fraction=st.floats(0.02, 0.98),
    spacing=st.sampled_from([None, Spacing(30, 30), Spacing(10, 25)]),
    seed=st.integers(0, 99),
)
def test_extract_biomarkers_returns_finite_values_for_random_masks(
    modality, shape, blur_sigma_px, foreground_fraction, spacing, seed
):
    rng = np.random.default_rng(seed)

    def make_random_mask():
        noise = cv2.GaussianBlur(rng.random(shape), (0, 0), blur_sigma_px)
        return noise < np.quantile(noise, foreground_fraction)

    masks = {structure: make_random_mask() for structure in STRUCTURES_BY_MODALITY[modality]}
    pixels = rng.integers(256, size=(*shape, 3), dtype=np.uint8)
    fovea = complex(*rng.uniform(0, shape[::-1]))
    fov_mask = make_random_mask() if seed % 4 == 3 else None
    result = measure_masks(modality, pixels, fov_mask, fovea, {"spacing": spacing}, **masks)
    assert_complete(result, modality)


@pytest.mark.parametrize("outlier_position", [300, 400, 500])
def test_mask_dimension_of_filled_square_is_robust_to_distant_pixel(outlier_position):
    mask = np.zeros((512, 512), bool)
    mask[96:216, 96:216] = mask[outlier_position, outlier_position] = True
    values = measure_masks("slo", vessels=mask).values
    assert values["vessels.whole.fractal_dimension_mask"] > 1.6
    assert values["vessels.whole.coarse_fractal_dimension_mask"] > 1.7
