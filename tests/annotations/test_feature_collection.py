"""geometry.json and segment ids, on drawn shapes with known answers."""

import json
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
import shapely
from shapely.geometry import shape
from skimage.color import deltaE_ciede2000, rgb2lab
from sqlalchemy import delete

from retinome.analysis import Analysis
from retinome.annotations.feature_collection import encode_geometry
from retinome.annotations.segment_masks import select_segment_pixels
from retinome.annotations.styles import STRUCTURE_COLORS
from retinome.backend.analyses.results import load_analysis_without_pixels, prepare_save
from retinome.biomarkers.catalog import CATALOG, list_biomarker_names
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.constants import STRUCTURES_BY_MODALITY
from retinome.db.models.analyses import (
    BiomarkerRow,
    ContributionRow,
    ExplanationRow,
    MaskRow,
    PredictionRow,
    ResultJsonRow,
    ThumbnailRow,
)
from retinome.errors import InvalidInputError
from retinome.images.image import Image, Spacing
from retinome.schemas import Contribution
from retinome.types import Point, Segmentation
from testkit import shapes
from testkit.analysis_factory import find_vessel_segments, make_analysis
from testkit.scripted_jobs import make_noise_image

SIZE_PX = 600
DISC_CENTER = 400 + 300j
UM_PER_PX = 20.0
# Machado et al. 2009, for linear RGB.
DICHROMACY_MATRICES = (
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
)


def analyze_masks(masks, modality="fundus", aspect=1, fov_mask=None, projections=()):
    """Return the analysis of `masks`, with their measured biomarkers."""
    pixels = shapes.paint_vessels(masks["vessels"])
    spacing = Spacing(UM_PER_PX, UM_PER_PX * aspect)
    image = Image(pixels, modality, "R", spacing, dict.fromkeys(projections, pixels[..., 0]))
    fov_mask = np.ones(image.shape, bool) if fov_mask is None else fov_mask
    segmentation = Segmentation(fov_mask, masks, Point(200, 300.5 / aspect - 0.5))
    measurements = extract_biomarkers(image, segmentation)
    result = make_analysis(modality).result
    metadata = {"height": image.shape[0], "width": image.shape[1], "um_per_px": UM_PER_PX}
    metadata |= {"um_per_px_y": spacing.y, "eye": "R", "projections": list(projections)}
    fields = {
        "image": result.image.model_copy(update=metadata),
        "masks": dict.fromkeys(masks, "network"),
        "biomarkers": measurements.values,
        "unavailable": measurements.unavailable,
    }
    return Analysis(image, segmentation, result.model_copy(update=fields))


def list_features(analysis, **properties):
    """Return the properties of the features that match `properties`, each with its `shape`."""
    features = json.loads(encode_geometry(analysis))["features"]
    assert all(shape(feature["geometry"]).is_valid for feature in features)
    return [
        feature["properties"] | {"shape": shape(feature["geometry"])}
        for feature in features
        if properties.items() <= feature["properties"].items()
    ]


@pytest.fixture(scope="module")
def masks():
    """Eight arteries of increasing width and six veins, which radiate from the disc."""
    artery_rays = [shapes.make_ray(DISC_CENTER, 45 * index + 9, 40, 170) for index in range(8)]
    vein_rays = [shapes.make_ray(DISC_CENTER, 45 * index + 31, 40, 170) for index in range(6)]
    artery = shapes.draw_vessels(SIZE_PX, artery_rays, [3, 3, 5, 6, 7, 8, 9, 10])
    vein = shapes.draw_vessels(SIZE_PX, vein_rays, 7)
    return {
        "vessels": artery | vein,
        "artery": artery,
        "vein": vein,
        "disc": shapes.draw_ellipse(SIZE_PX, DISC_CENTER, 35),
        "cup": shapes.draw_ellipse(SIZE_PX, DISC_CENTER, 15),
        "red_lesions": shapes.draw_ellipse(SIZE_PX, 100 + 80j, 20)
        & ~shapes.draw_ellipse(SIZE_PX, 100 + 80j, 10),
    }


@pytest.fixture(scope="module")
def analysis(masks):
    return analyze_masks(masks)


@pytest.fixture(scope="module")
def tree_analysis():
    artery, vein = (shapes.draw_branching_tree(400, seed, 200 + 200j, 3) for seed in (1, 2))
    artery[5:7, 5:7] = True
    untyped = np.zeros_like(artery)
    untyped[390:394, 10:80] = True
    masks = {"vessels": artery | vein | untyped, "artery": artery, "vein": vein}
    return analyze_masks(masks, "slo")


@pytest.mark.parametrize("aspect", [1, 1.5])
def test_geometry_is_in_file_pixels_and_agrees_with_biomarkers(masks, aspect):
    size = (SIZE_PX, round(SIZE_PX / aspect))
    resized = {
        name: cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.5
        for name, mask in masks.items()
    }
    analysis = analyze_masks(resized, aspect=aspect)
    values, features = analysis.result.biomarkers, list_features(analysis)
    by_structure = {feature["structure"]: feature for feature in features}
    disc, zone = by_structure["disc"], by_structure["zone_b"]["shape"]
    assert disc["shape"].centroid.coords[0] == pytest.approx((400, 300.5 / aspect - 0.5), abs=0.2)
    assert disc["area_px"] == values["disc.whole.area_px"]
    assert disc["shape"].area * aspect == pytest.approx(disc["area_px"], rel=0.02)
    assert zone.area * aspect == pytest.approx(np.pi * 5 * 35**2, rel=0.02)
    assert len(zone.interiors) == 1
    arteries = [feature for feature in features if feature["structure"] == "artery"]
    weights = [artery["measured_length_px"] for artery in arteries]
    mean_width_um = np.average([artery["width_um"] for artery in arteries], weights=weights)
    assert mean_width_um == pytest.approx(values["artery.whole.width_um"], rel=1e-3)
    length_density = sum(artery["length_px"] for artery in arteries) / SIZE_PX**2
    assert length_density == pytest.approx(values["artery.whole.length_density_per_px"], rel=1e-3)
    for artery in arteries:
        columns, rows = np.rint(artery["shape"].interpolate(20).coords).astype(int).T
        assert resized["artery"][rows, columns].all()


def test_geometry_marks_six_widest_trunks(analysis):
    arteries = sorted(list_features(analysis, structure="artery"), key=lambda f: f["width_px"])
    assert [artery["is_trunk"] for artery in arteries] == [False] * 2 + [True] * 6
    assert "artery.zone_b.crae" in arteries[-1]["trunk_of"]


def test_geometry_marks_no_trunk_without_equivalent(tree_analysis):
    assert not list_features(tree_analysis, is_trunk=True)


def test_geometry_keeps_hole_of_lesion(analysis, masks):
    [lesion] = list_features(analysis, kind="lesion")
    assert len(lesion["shape"].interiors) == 1
    assert lesion["area_px"] == masks["red_lesions"].sum()
    assert lesion["shape"].area == pytest.approx(lesion["area_px"], rel=0.01)
    assert lesion["area_mm2"] == pytest.approx(lesion["area_px"] * 0.02**2)


def test_geometry_is_valid_for_noise():
    noise = np.random.default_rng(0).random((5, 90, 90))
    masks = dict(zip(("vessels", "artery", "disc", "red_lesions"), noise > 0.6, strict=False))
    analysis = analyze_masks(masks, fov_mask=noise[4] > 0.05)
    lesion_mask = masks["red_lesions"] & analysis.segmentation.fov_mask
    lesions = shapely.union_all([f["shape"] for f in list_features(analysis, kind="lesion")])
    rows, columns = np.indices(lesion_mask.shape)
    assert np.array_equal(shapely.intersects_xy(lesions, columns, rows), lesion_mask)


@pytest.mark.parametrize("is_in_view", [True, False])
def test_geometry_of_empty_masks_has_no_findings(is_in_view):
    masks = dict.fromkeys(STRUCTURES_BY_MODALITY["fundus"], np.zeros((64, 64), bool))
    analysis = analyze_masks(masks, fov_mask=np.full((64, 64), is_in_view))
    assert {feature["kind"] for feature in list_features(analysis)} <= {"region", "landmark"}


def test_geometry_omits_cup_that_was_not_found(masks):
    cup = np.zeros_like(masks["cup"])
    cup[300:302, 400:402] = True
    outlines = list_features(analyze_masks(masks | {"cup": cup}), kind="outline")
    assert [outline["structure"] for outline in outlines] == ["disc"]


def test_geometry_locates_bifurcation_and_arteriovenous_crossing():
    rays = [shapes.make_ray(100 + 100j, degrees, 0, 80) for degrees in (180, 30, -30)]
    artery = shapes.draw_vessels(200, rays, 5)
    vein = shapes.draw_vessel(200, np.linspace(50 + 50j, 50 + 150j, 400), 5)
    masks = {"vessels": artery | vein, "artery": artery, "vein": vein}
    junctions = list_features(analyze_masks(masks), kind="junction")
    positions = {junction["junction_type"]: junction["shape"].coords[0] for junction in junctions}
    assert len(junctions) == 2
    assert positions["bifurcation"] == pytest.approx((100, 100), abs=4)
    assert positions["arteriovenous_crossing"] == pytest.approx((50, 100), abs=0.5)


def test_every_biomarker_names_a_polygon_and_masks(analysis, masks):
    faz, deep_faz = (
        shapes.draw_ellipse(SIZE_PX, center, 15) for center in (300 + 300j, 280 + 300j)
    )
    octa_masks = dict.fromkeys(("vessels", "capillaries", "deep_vessels"), masks["artery"])
    octa_masks |= {"large_vessels": masks["vein"], "faz": faz, "deep_faz": deep_faz}
    octa_analysis = analyze_masks(octa_masks, "octa", projections=["octa_ilm_opl", "octa_deep"])
    for modality, item in (("fundus", analysis), ("octa", octa_analysis)):
        polygons = {feature["region"] for feature in list_features(item, kind="region")}
        biomarkers = [CATALOG[name] for name in list_biomarker_names(modality)]
        assert {biomarker.polygon for biomarker in biomarkers} <= polygons
        mask_names = {name for biomarker in biomarkers for name in biomarker.masks}
        assert mask_names <= {*STRUCTURES_BY_MODALITY[modality], "deep_vessels", "deep_faz"}
    circles = list_features(octa_analysis, region="fovea")
    centers = {circle["plexus"]: round(circle["shape"].centroid.x) for circle in circles}
    assert centers == {"superficial": 300, "deep": 280}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vessels.zone_b.avr", ["vessels", "zone_b", ["artery", "vein"], "zone_b"]),
        ("deep_faz.whole.fd_300", ["deep_faz", "whole", ["deep_vessels", "deep_faz"], "faz_rim"]),
        ("oct.full.contrast", ["oct", "full", [], "whole"]),
        ("age", [None, None, [], None]),
    ],
)
def test_contribution_names_its_target(name, expected):
    fields = Contribution(biomarker=name, value=1, shap=0).model_dump(mode="json")
    assert [fields[key] for key in ("structure", "region", "masks", "polygon")] == expected


def test_select_segment_pixels_partitions_each_mask(tree_analysis):
    image, segmentation = tree_analysis.image, tree_analysis.segmentation
    masks = segmentation.masks
    segment_ids = [segment.segment_id for segment in find_vessel_segments(image, segmentation)]
    even, odd = (select_segment_pixels(image, segmentation, segment_ids[i::2]) for i in (0, 1))
    expected = dict(masks, vessels=masks["vessels"] & ~masks["artery"] & ~masks["vein"])
    for structure, mask in expected.items():
        assert np.array_equal(even.get(structure, False) ^ odd.get(structure, False), mask)


def test_select_segment_pixels_leaves_parent_of_branch_connected():
    vein = np.zeros((300, 300), bool)
    vein[144:156, 20:280], vein[30:150, 149:152] = True, True
    image = Image(shapes.paint_vessels(vein), "fundus")
    segmentation = Segmentation(np.ones_like(vein), {"vessels": vein, "vein": vein})
    branch = min(find_vessel_segments(image, segmentation), key=lambda segment: segment.width_px)
    selected = select_segment_pixels(image, segmentation, [branch.segment_id])["vein"]
    assert selected[30:142, 149:152].all()
    assert not selected[147:].any()


def test_segment_id_never_denotes_another_vessel(analysis, masks):
    segments = find_vessel_segments(analysis.image, analysis.segmentation)
    erased = segments[0]
    pixels = select_segment_pixels(analysis.image, analysis.segmentation, [erased.segment_id])
    edited_masks = {name: mask & ~pixels["artery"] for name, mask in masks.items()}
    edited = replace(analysis.segmentation, masks=edited_masks)
    points_by_id = {segment.segment_id: segment.points for segment in segments}
    remaining = [s for s in find_vessel_segments(analysis.image, edited) if s.structure == "vein"]
    assert all(np.array_equal(points_by_id[s.segment_id], s.points) for s in remaining)
    with pytest.raises(InvalidInputError, match=f"segment_id {erased.segment_id}"):
        select_segment_pixels(analysis.image, edited, [erased.segment_id])


def test_stored_analysis_has_same_geometry(service, masks):
    occlusion_mask = np.zeros((SIZE_PX, SIZE_PX), bool)
    occlusion_mask[:, :60], occlusion_mask[:60] = True, True
    analysis = analyze_masks(masks, aspect=1.1, fov_mask=~occlusion_mask)
    fovea = Point(**analysis.result.landmarks.fovea.model_dump())
    segmentation = replace(analysis.segmentation, occlusion_mask=occlusion_mask, fovea=fovea)
    analysis = replace(analysis, segmentation=segmentation)
    analysis_id = service.analyze_image(make_noise_image())["id"]
    with service.store.transaction() as session:
        for model in (
            ContributionRow,
            ExplanationRow,
            PredictionRow,
            BiomarkerRow,
            MaskRow,
            ResultJsonRow,
            ThumbnailRow,
        ):
            session.execute(delete(model).filter_by(analysis_id=analysis_id))
        prepare_save(analysis_id, analysis)(session)
    stored = load_analysis_without_pixels(service.store, analysis_id)
    assert encode_geometry(stored) == encode_geometry(analysis)


@pytest.mark.parametrize(
    "structures",
    [
        STRUCTURES_BY_MODALITY["fundus"],
        ("capillaries", "large_vessels", "faz"),
        ("deep_vessels", "deep_faz"),
    ],
)
def test_colors_of_one_overlay_differ_under_dichromacy(structures):
    linear_colors = (np.array([STRUCTURE_COLORS[name] for name in structures]) / 255) ** 2.2
    for matrix in (np.eye(3), *DICHROMACY_MATRICES):
        colors = rgb2lab((linear_colors @ np.transpose(matrix)).clip(0, 1) ** (1 / 2.2))
        assert min(deltaE_ciede2000(*pair) for pair in combinations(colors, 2)) > 12
