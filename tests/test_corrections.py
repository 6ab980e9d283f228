"""Corrections in the pipeline, applied to a new and to a stored segmentation."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import retinome
from retinome import pipeline
from retinome.annotations.relabeling import build_relabeling
from retinome.corrections import Correction
from retinome.errors import InvalidInputError, TooLargeError
from retinome.images.image import Image
from retinome.inputs import correction_archive
from retinome.request_metadata import ImageMetadataOverrides
from retinome.types import Point
from testkit.analysis_factory import find_vessel_segments
from testkit.sample_images import make_fundus_image, make_octa_image

NO_OVERRIDES = ImageMetadataOverrides()


@pytest.fixture(scope="module")
def image():
    return Image(make_fundus_image())


@pytest.fixture(scope="module")
def original(image):
    return pipeline.run_pipeline(image, NO_OVERRIDES)


def revise(image, previous, correction, overrides=NO_OVERRIDES):
    return pipeline.run_pipeline(image, overrides, corrections=[correction], previous=previous)


def relabel_longest_vein(analysis):
    segments = find_vessel_segments(analysis.image, analysis.segmentation)
    vein = max((item for item in segments if item.structure == "vein"), key=lambda s: s.length_px)
    correction = build_relabeling(
        analysis.image, analysis.segmentation, {"artery": [vein.segment_id]}
    )
    x, y = np.round(vein.points[len(vein.points) // 2]).astype(int)
    return correction, (y, x)


def test_revision_runs_no_network_and_changes_only_the_segment(image, original, monkeypatch):
    monkeypatch.setattr(pipeline.get_model_runner(), "predict", None)
    monkeypatch.setattr(pipeline.get_model_runner(), "get_version", lambda name: "upgraded")
    assert revise(image, original, Correction()).result == original.result
    correction, midpoint = relabel_longest_vein(original)
    revised = revise(image, original, correction)
    masks, old_masks = revised.segmentation.masks, original.segmentation.masks
    assert (masks["artery"][midpoint], masks["vein"][midpoint]) == (True, False)
    outside_mask = ~correction.relabeled_regions["artery"]
    for name, mask in masks.items():
        assert np.array_equal(mask & outside_mask, old_masks[name] & outside_mask)
    assert np.array_equal(masks["vessels"], old_masks["vessels"])
    assert revised.result.corrections == ["artery_segments"]
    assert revised.result.notes[0] == "Corrected: segments relabelled as artery."


def test_replayed_corrections_equal_chain_of_revisions(image, original):
    old_masks = original.segmentation.masks
    vessel_mask = old_masks["vessels"].copy()
    vessel_mask[:200] = False
    corrections = [
        relabel_longest_vein(original)[0],
        Correction({"vessels": vessel_mask}),
        Correction({"disc": np.roll(old_masks["disc"], 8, axis=0)}, fovea=Point(350, 340)),
    ]
    revised = original
    for correction in corrections:
        revised = revise(image, revised, correction)
    assert not revised.segmentation.masks["artery"][:200].any()
    assert revised.result.corrections == ["artery_segments", "mask_vessels", "mask_disc", "fovea"]
    replayed = pipeline.run_pipeline(image, NO_OVERRIDES, corrections=corrections)
    assert replayed.result == revised.result


def test_moved_disc_gets_its_cup_found_again(image, original):
    masks = original.segmentation.masks
    misplaced_masks = {name: np.roll(masks[name], 250, axis=1) for name in ("disc", "cup")}
    segmentation = replace(original.segmentation, masks={**masks, **misplaced_masks})
    misplaced = replace(original, segmentation=segmentation)
    cup_mask = revise(image, misplaced, Correction({"disc": masks["disc"]})).segmentation.masks[
        "cup"
    ]
    assert (cup_mask & masks["cup"]).sum() > 0.8 * (cup_mask | masks["cup"]).sum()
    with pytest.raises(InvalidInputError, match="outside the optic disc"):
        revise(image, original, Correction({"cup": misplaced_masks["cup"]}))


def test_erasing_all_vessels_makes_revision_ungradable(image, original):
    correction = Correction({"vessels": np.zeros(image.shape, np.bool_)})
    result = revise(image, original, correction).result
    assert (result.quality.gradable, result.predictions) == (False, [])


def test_analyze_takes_fovea_and_reconciles_masks(image, original):
    masks = original.segmentation.masks
    result = retinome.analyze(image.pixels, masks={"artery": masks["vessels"]}, fovea=(340, 360.5))
    assert (result.landmarks.fovea.x, result.landmarks.fovea.y) == (340, 360.5)
    assert result.biomarkers["vein.whole.density"] < 0.001
    for fovea in ((700, 5), (float("nan"), 5), (5,), 5):
        with pytest.raises(InvalidInputError, match="fovea"):
            retinome.analyze(image.pixels, fovea=fovea)


def test_octa_fovea_follows_faz_until_it_is_placed():
    image, overrides = Image(make_octa_image(), "octa"), ImageMetadataOverrides(fov_mm=3)
    original = pipeline.run_pipeline(image, overrides)
    faz_mask = cv2.circle(np.zeros(image.shape, np.uint8), (170, 150), 30, 1, cv2.FILLED) > 0
    revised = revise(image, original, Correction({"faz": faz_mask}), overrides)
    assert revised.segmentation.fovea == pytest.approx((170, 150))
    moved = revise(image, revised, Correction(fovea=Point(110, 150)), overrides)
    name = "vessels.fovea.density"
    assert moved.result.biomarkers[name] > revised.result.biomarkers[name]


def test_correction_archive_rejects_step_past_limit(monkeypatch):
    monkeypatch.setattr(correction_archive, "MAX_STEP_COUNT", 1)
    correction = Correction(field_names=["eye"])
    archive = correction_archive.CorrectionArchive().append_step(correction)
    with pytest.raises(TooLargeError, match="has 1 corrections, and the limit is 1"):
        archive.append_step(correction)
