"""Registration of synthetic eyes, whose true transform is known."""

from dataclasses import replace

import numpy as np
import pytest

from retinome.comparison.registration.registrar import register_analyses
from retinome.comparison.registration.transform import NO_PREIMAGE, QuadraticTransform
from retinome.errors import InvalidInputError
from testkit.analysis_factory import make_analysis
from testkit.visit_factory import SCENE_CENTER, draw_scene, make_visit


@pytest.fixture(scope="module")
def baseline():
    return make_visit(draw_scene())


@pytest.mark.parametrize(
    "camera",
    [
        {"degrees": 17},
        {"degrees": -120, "size_px": 650},
        {"zoom": 1.6, "size_px": 300},
        {"center": SCENE_CENTER - 220, "curvature": 0.03, "degrees": 4},
    ],
)
def test_register_analyses_recovers_camera(baseline, camera):
    registration, _ = register_analyses(baseline, make_visit(draw_scene(), **camera))

    assert registration.succeeded
    assert registration.residual_px < 0.5
    assert registration.rotation_degrees == pytest.approx(camera.get("degrees", 0), abs=1)
    expected_scale_factor = camera.get("zoom", 1) * camera.get("size_px", 400) / 400
    assert registration.scale_factor == pytest.approx(expected_scale_factor, rel=0.03)


def test_register_analyses_publishes_transform_between_file_pixels(baseline):
    follow_up = make_visit(draw_scene(), size_px=500, center=SCENE_CENTER + 60j, degrees=10)

    transform = register_analyses(baseline, follow_up)[0].transform

    x, y = baseline.segmentation.fovea
    monomials = np.array([1, x, y, x * x, x * y, y * y])
    actual = monomials @ transform.x, monomials @ transform.y
    assert actual == pytest.approx(follow_up.segmentation.fovea, abs=0.5)


def test_register_analyses_tolerates_broken_mask(baseline):
    y, x = np.indices(draw_scene()["vessels"].shape)
    is_kept = (x // 40 + y // 40) % 3 > 0
    scene = draw_scene() | {"vessels": draw_scene()["vessels"] & is_kept}

    assert register_analyses(baseline, make_visit(scene, degrees=8))[0].succeeded


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_register_analyses_rejects_other_eye(baseline, seed):
    registration, alignment = register_analyses(baseline, make_visit(draw_scene(seed)))

    assert (registration.succeeded, registration.failure, alignment) == (
        False,
        "different_eyes",
        None,
    )
    assert "different eyes" in registration.reason


def test_register_analyses_rejects_mirror_image(baseline):
    scene = {name: mask[::-1] for name, mask in draw_scene().items()}

    assert register_analyses(baseline, make_visit(scene))[0].failure == "different_eyes"


def test_register_analyses_rejects_small_overlap(baseline):
    is_visible = np.indices((400, 400))[0] // 70 == 2
    is_visible[:, 300:] = False
    fov_mask = baseline.segmentation.fov_mask
    segmentation = replace(
        baseline.segmentation, fov_mask=fov_mask & is_visible, occlusion_mask=fov_mask & ~is_visible
    )

    registration, _ = register_analyses(baseline, replace(baseline, segmentation=segmentation))

    assert registration.failure == "insufficient_overlap"
    assert "share 16%" in registration.reason


def test_register_analyses_does_not_blame_eye_for_disjoint_fields():
    first, second = (
        make_visit(draw_scene(), center=SCENE_CENTER + offset, zoom=2) for offset in (-210, 210)
    )

    assert register_analyses(first, second)[0].failure == "insufficient_overlap"


def test_register_analyses_names_image_without_vessels(baseline):
    scene = draw_scene() | {"vessels": np.zeros_like(draw_scene()["vessels"])}

    registration, _ = register_analyses(baseline, make_visit(scene))

    assert registration.reason == "The follow-up shows too few vessels to be registered."


def test_register_analyses_refuses_two_modalities(baseline):
    with pytest.raises(InvalidInputError, match="modality fundus and the follow-up octa"):
        register_analyses(baseline, make_analysis("octa"))


def test_invert_points_marks_point_beyond_fold():
    transform = QuadraticTransform(np.array([0, 1, 1j, 0.1, 0, 0]))

    preimages = transform.invert_points(np.array([1.1 + 2j, -10 + 0j]), origin=0)

    assert preimages == pytest.approx([1 + 2j, NO_PREIMAGE])
