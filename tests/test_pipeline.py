"""`retinome.analyze` and `run_pipeline`, on sample images."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

import retinome
from retinome import pipeline
from retinome.annotations.styles import STRUCTURE_COLORS
from retinome.constants import STRUCTURES
from retinome.errors import InvalidInputError
from retinome.exports.overlay import draw_overlay
from retinome.images.image import Image, Spacing
from retinome.request_metadata import ImageMetadataOverrides
from retinome.schemas import Result
from testkit import image_edits
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image, save_image


def test_analyze_returns_biomarkers_and_explained_prediction(tmp_path):
    result = retinome.analyze(save_image(tmp_path / "eye.png", make_fundus_image()))
    assert result == retinome.analyze(make_fundus_image())
    assert result.quality.gradable
    assert (result.image.centering, result.image.observed_eye) == ("macula", "L")
    runtime = pipeline.describe_runtime()
    assert result.provenance.device == runtime["device"]
    assert result.provenance.precision == runtime["precision"]
    assert result.provenance.weights.items() <= runtime["weights"].items()
    assert 1.2 < result.biomarkers["vessels.whole.fractal_dimension"] < 1.85
    assert {name for name, value in result.biomarkers.items() if value is None} == set(
        result.unavailable
    )
    (prediction,) = (item for item in result.predictions if item.classifier == "fundus-dr")
    explanation = prediction.explanation
    total = explanation.base_value + sum(
        contribution.shap for contribution in explanation.contributions
    )
    assert total == pytest.approx(explanation.output, abs=1e-5)
    assert Result.model_validate(json.loads(result.model_dump_json())) == result


def test_pipeline_prefers_request_to_file_and_file_to_pixels():
    header_image = Image(make_slo_image(), "slo", "R", Spacing(15, 15))
    image = pipeline.run_pipeline(header_image, ImageMetadataOverrides()).result.image
    assert (image.eye, image.um_per_px) == ("R", 15)
    assert image.sources.model_dump() == dict.fromkeys(["modality", "eye", "um_per_px"], "file")
    image = pipeline.run_pipeline(
        header_image, ImageMetadataOverrides(eye="L", fov_mm=10.24)
    ).result.image
    assert (image.eye, image.um_per_px) == ("L", 20)
    assert (image.sources.eye, image.sources.um_per_px) == ("request", "request")


def test_analyze_notes_missing_slo_classifier():
    result = retinome.analyze(make_slo_image(), modality="slo")
    assert result.biomarkers["vessels.whole.width_um"] is None
    assert any("retinome study" in note for note in result.notes)


def test_analyze_treats_single_angiogram_as_ilm_opl():
    result = retinome.analyze(make_octa_image(), modality="octa", fov_mm=3)
    assert result.image.projections == ["octa_ilm_opl"]
    assert result.biomarkers["octa.ilm_opl.lbp_36"] > 0
    assert result.biomarkers["oct.opl_bm.lbp_36"] is None


def test_analyze_measures_supplied_mask():
    straight_vessel = np.zeros((700, 700), bool)
    straight_vessel[345:355, 100:600] = True
    result = retinome.analyze(make_fundus_image(), masks={"vessels": straight_vessel})
    assert (result.masks["vessels"], result.masks["disc"]) == ("request", "network")
    assert result.biomarkers["vessels.whole.width_px"] == pytest.approx(10, rel=0.03)


def test_analyze_keeps_fov_if_supplied_disc_crosses_border():
    rows, columns = np.ogrid[:700, :700]
    disc = np.hypot(columns - 110, rows - 110) < 50
    default_result, disc_result = (
        retinome.analyze(make_fundus_image(), masks=masks) for masks in ({}, {"disc": disc})
    )
    assert (
        disc_result.biomarkers["vessels.whole.density"]
        == default_result.biomarkers["vessels.whole.density"]
    )
    assert disc_result.biomarkers["disc.whole.width_px"] == pytest.approx(100, rel=0.03)


def test_analyze_measures_supplied_faz_on_uniform_background():
    rows, columns = np.ogrid[:400, :400]
    faz = np.hypot((columns - 200) / 50, (rows - 190) / 30) <= 1
    result = retinome.analyze(~faz * np.uint8(200), modality="octa", masks={"faz": faz})
    assert result.biomarkers["faz.whole.area_px"] == pytest.approx(np.pi * 50 * 30, rel=0.01)


def test_analyze_infers_no_eye_for_blank_image():
    assert retinome.analyze(np.zeros((400, 400), np.uint8), modality="fundus").image.eye is None


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"modality": "xray"}, "modality"),
        ({"um_per_px": 0.012}, "millimetres"),
        ({"masks": {"faz": np.zeros((700, 700))}}, "no faz mask"),
        ({"masks": {"disc": np.zeros((70, 70))}}, "shape"),
    ],
)
def test_analyze_names_invalid_argument(arguments, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        retinome.analyze(make_fundus_image(), **arguments)


@pytest.mark.parametrize("modality", ["fundus", "slo", "octa"])
@pytest.mark.parametrize("shape", [(32, 32), (33, 900), (900, 33)])
def test_analyze_grades_noise_with_declared_modality_ungradable(modality, shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert not retinome.analyze(pixels, modality=modality).quality.gradable


def test_overlay_changes_only_vessel_pixels():
    analysis = pipeline.run_pipeline(Image(make_fundus_image()), ImageMetadataOverrides())
    masks, overlay = analysis.segmentation.masks, draw_overlay(analysis)
    vein_only_mask = masks["vein"] & ~masks["artery"]
    assert np.median(overlay[vein_only_mask], axis=0) == pytest.approx(
        STRUCTURE_COLORS["vein"], abs=65
    )
    assert (overlay == make_fundus_image()).all(axis=2)[~masks["vessels"]].mean() > 0.98


def test_segmentation_and_biomarkers_import_only_numeric_stack():
    code = (
        "import sys, retinome.segmentation.inference, retinome.biomarkers.extractor;"
        "print(*sys.modules)"
    )
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pydantic", "sqlalchemy", "fastapi", "celery", "pydicom", "shap"}.isdisjoint(
        module_names
    )


def test_pipeline_skips_segmentation_of_structural_projection():
    image = Image(make_octa_image(), "octa", projections={"oct_opl_bm": make_octa_image()})
    result = pipeline.run_pipeline(image, ImageMetadataOverrides()).result
    assert "neither was sent" in result.quality.reasons[0]
    segmented = {
        name: value for name, value in result.biomarkers.items() if name.startswith(STRUCTURES)
    }
    assert set(segmented.values()) == {None}
    assert "neither was sent" in result.unavailable["vessels.whole.density"]
    assert result.biomarkers["oct.opl_bm.lbp_36"] > 0


def test_pipeline_derives_capillaries_and_ignores_octa_artery_mask():
    vessels, large_vessels = np.zeros((2, *make_octa_image().shape[:2]), bool)
    vessels[:40], large_vessels[:10] = True, True
    masks = {"vessels": vessels, "large_vessels": large_vessels, "artery": large_vessels}
    analysis = pipeline.run_pipeline(
        Image(make_octa_image(), "octa"), ImageMetadataOverrides(), masks
    )
    assert (analysis.segmentation.masks["capillaries"] == vessels & ~large_vessels).all()
    assert "artery mask was not used" in analysis.result.notes[0]


def test_analyze_accepts_classifier_names_and_paths(tmp_path):
    classifier = retinome.load_classifier("fundus-dr")
    (tmp_path / "classifier.json").write_bytes(classifier.to_bytes())
    for reference in ("fundus-dr", tmp_path):
        result = retinome.analyze(make_fundus_image(), classifiers=[reference])
        assert result.provenance.classifiers == {"fundus-dr": classifier.version}


@pytest.mark.parametrize("gains", [(1, 1, 1), (1, 0.8, 0.55)])
def test_pipeline_treats_round_monochrome_image_as_slo(gains):
    pixels = image_edits.apply_tint(make_fundus_image()[..., 1], gains)
    analysis = pipeline.run_pipeline(Image(pixels), ImageMetadataOverrides())
    assert (analysis.result.image.modality, analysis.result.predictions) == ("slo", [])
    assert analysis.segmentation.fov_mask.mean() == pytest.approx(np.pi / 4, abs=0.04)
    assert analysis.image.pixels is pixels


@pytest.mark.parametrize(
    "image",
    [
        Image(image_edits.apply_tint(make_fundus_image()[..., 1], (1, 0.6, 0.3)), "fundus"),
        Image(make_fundus_image(), "fundus", false_color_reason="the file has two channels"),
    ],
)
def test_pipeline_withholds_color_results_without_true_color(image):
    result = pipeline.run_pipeline(image, ImageMetadataOverrides()).result
    assert result.biomarkers["vessels.whole.odr"] is None
    assert result.biomarkers["vessels.whole.density"] > 0
    assert result.predictions == []
    assert "true colour" in result.abstentions[0].reason


def test_analyze_grades_enhanced_photograph_ungradable():
    result = retinome.analyze(image_edits.apply_clahe(make_fundus_image()))
    assert [reason.partition(":")[0] for reason in result.quality.reasons] == ["enhancement"]
    assert result.predictions == []


def test_analyze_grades_angiogram_with_cross_hair_ungradable():
    pixels = image_edits.draw_marks(make_octa_image(), "cross", (0, 255, 255), 2)
    quality = retinome.analyze(pixels, modality="octa").quality
    assert not quality.gradable
    assert quality.reasons[-1].startswith("overlay")


def test_analyze_restores_proportions_of_stretched_photograph():
    original = retinome.analyze(make_fundus_image())
    stretched = retinome.analyze(cv2.resize(make_fundus_image(), (700, 1050)))
    assert stretched.image.pixel_aspect == pytest.approx(2 / 3, rel=0.01)
    assert stretched.landmarks.disc.y == pytest.approx(1.5 * original.landmarks.disc.y, abs=8)
    for name in ("disc.whole.width_px", "disc.whole.height_px"):
        assert stretched.biomarkers[name] == pytest.approx(original.biomarkers[name], rel=0.06)


def test_pipeline_discards_scale_that_anatomy_contradicts():
    image = Image(make_fundus_image(), spacing=Spacing(3, 3))
    result = pipeline.run_pipeline(image, ImageMetadataOverrides()).result
    assert (result.image.um_per_px, result.image.sources.um_per_px) == (None, None)
    assert {value for name, value in result.biomarkers.items() if name.endswith("_um")} == {None}
    assert "3 µm per pixel would make the optic disc" in result.unavailable["disc.whole.width_um"]
    assert result.biomarkers == retinome.analyze(make_fundus_image()).biomarkers


def test_analyze_reports_both_eyes_if_image_contradicts_tag():
    result = retinome.analyze(make_fundus_image(), eye="R")
    assert (result.image.eye, result.image.observed_eye) == ("R", "L")
    assert any("right eye" in note and "left eye" in note for note in result.notes)
    assert result.biomarkers == retinome.analyze(make_fundus_image(), eye="L").biomarkers


def test_analyze_rejects_mask_that_is_shifted_off_field():
    analysis = pipeline.run_pipeline(Image(make_fundus_image()), ImageMetadataOverrides())
    shifted_mask = np.roll(analysis.segmentation.masks["vessels"], 120, axis=1)
    with pytest.raises(InvalidInputError, match=r"misaligned.*x=120, y=0"):
        retinome.analyze(make_fundus_image(), masks={"vessels": shifted_mask})
