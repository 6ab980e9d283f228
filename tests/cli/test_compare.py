"""The `retinome compare` command and `retinome.compare`, with the real networks."""

import json

import cv2
import PIL.Image
import pytest
from typer.testing import CliRunner

import retinome
from retinome.errors import InvalidInputError, UnreadableImageError
from retinome_cli.main import app
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image, save_image


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def rotate_image(pixels, degrees, scale_factor):
    size_px = round(len(pixels) * scale_factor)
    resized = cv2.resize(pixels, (size_px, size_px))
    matrix = cv2.getRotationMatrix2D((size_px / 2, size_px / 2), -degrees, 1)
    return cv2.warpAffine(resized, matrix, (size_px, size_px), flags=cv2.INTER_CUBIC)


def compute_flagged_fraction(biomarkers):
    return sum(change["is_significant"] for change in biomarkers.values()) / len(biomarkers)


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    directory, pixels = tmp_path_factory.mktemp("photographs"), make_fundus_image(600)
    return (
        save_image(directory / "first.png", pixels),
        save_image(directory / "second.png", rotate_image(pixels, 15, 1.2)),
    )


def test_compare_writes_comparison_and_replaces_it_with_failure(photographs, tmp_path):
    output = run_command("compare", *photographs, "--out", tmp_path, "--fov-mm", 13)

    comparison = json.loads((tmp_path / "comparison.json").read_bytes())
    assert "Registered" in output
    assert comparison["registration"]["rotation_degrees"] == pytest.approx(15, abs=0.2)
    assert compute_flagged_fraction(comparison["biomarkers"]) < 0.1
    assert "vessels.whole.width_um" in comparison["biomarkers"]
    for name in ("reference.png", "aligned.png", "change_map.png"):
        assert PIL.Image.open(tmp_path / name).size == (600, 600)

    mirrored_path = save_image(tmp_path / "input/mirrored.png", make_fundus_image(600)[:, ::-1])
    output = run_command("compare", photographs[0], mirrored_path, "--out", tmp_path)

    assert "different eyes" in output
    assert [path.name for path in tmp_path.glob("*.*")] == ["comparison.json"]


def test_compare_reads_result_directories(photographs, tmp_path):
    run_command("analyze", *photographs, "--out", tmp_path, "--jobs", 1)

    actual = retinome.compare(tmp_path / "first", tmp_path / "second")

    expected = retinome.compare(*map(retinome.analyze, photographs))
    for name in ("vessels.whole.density", "vein.zone_b.width_dd"):
        expected_change = expected.biomarkers[name].model_dump()
        assert actual.biomarkers[name].model_dump() == pytest.approx(expected_change, abs=2e-4)
    geometry = json.loads((tmp_path / "first/geometry.json").read_bytes())
    segment_ids = {feature["properties"].get("segment_id") for feature in geometry["features"]}
    assert {vessel.segment_id for vessel in actual.vessels} < segment_ids
    assert "only the masks" in actual.unavailable["vessels.whole.odr"]


@pytest.mark.parametrize(
    ("modality", "make_image"), [("slo", make_slo_image), ("octa", make_octa_image)]
)
def test_compare_registers_scans(modality, make_image):
    pixels = make_image()

    comparison = retinome.compare(pixels, rotate_image(pixels, 8, 1), modality=modality)

    assert comparison.registration.rotation_degrees == pytest.approx(8, abs=0.3)
    assert compute_flagged_fraction(comparison.model_dump()["biomarkers"]) < 0.1


def test_compare_names_invalid_input(photographs, tmp_path):
    (tmp_path / "aligned.png").write_text("the user's file")

    with pytest.raises(InvalidInputError, match=r"Baseline: .* has no valid result\.json"):
        retinome.compare(tmp_path, photographs[1])
    with pytest.raises(UnreadableImageError, match="Baseline: "):
        retinome.compare(tmp_path / "missing.png", photographs[1])
    with pytest.raises(InvalidInputError, match=r"aligned\.png would be overwritten"):
        retinome.compare(*photographs, output_directory=tmp_path)
