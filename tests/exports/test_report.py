"""The one-page report, as HTML and as PDF."""

import html
import io
import re
from itertools import pairwise

import cv2
import numpy as np
import pypdfium2
import pytest
import simplejpeg
from PIL import Image
from pydicom import Dataset

from retinome.biomarkers.catalog import CATALOG
from retinome.biomarkers.key_biomarkers import KEY_BIOMARKERS
from retinome.constants import MODALITIES
from retinome.exports.density_map import encode_density_png
from retinome.exports.dicom.source_context import get_patient_identity
from retinome.exports.display_text import format_biomarker_name, format_probability, format_quantity
from retinome.exports.overlay import draw_overlay, get_zones
from retinome.exports.report.content import build_report
from retinome.exports.report.html import render_html
from retinome.exports.report.pdf import render_pdf
from retinome.exports.report.waterfall import build_waterfall
from retinome.geometry import get_bounding_box
from testkit.analysis_factory import make_analysis, make_prediction


def render_html_text(analysis, identity=None):
    body = render_html(analysis, identity).partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def render_pdf_text(analysis, identity=None):
    (page,) = pypdfium2.PdfDocument(render_pdf(analysis, identity))
    return " ".join(page.get_textpage().get_text_range().split())


parametrize_formats = pytest.mark.parametrize("render_text", [render_html_text, render_pdf_text])


@parametrize_formats
@pytest.mark.parametrize("modality", MODALITIES)
def test_report_shows_key_biomarkers_quality_and_prediction(render_text, modality):
    analysis = make_analysis(modality)
    text, biomarkers = render_text(analysis), build_report(analysis, {}).biomarkers
    assert len(biomarkers) == len(KEY_BIOMARKERS[modality])
    assert all(f"{biomarker.label} {biomarker.value}" in text for biomarker in biomarkers)
    for expected in ("Left eye", "research use only", "Gradable", "DR 73%", "AUROC 0.85"):
        assert expected in text
    assert "raises the odds 2.5-fold" in text


@parametrize_formats
def test_report_of_ungradable_image_gives_reasons(render_text):
    analysis = make_analysis(
        quality={"gradable": False, "reasons": ["too dark"]},
        biomarkers={"vessels.whole.density": None},
        unavailable={"vessels.whole.density": "no vessels were found"},
        predictions=[],
        abstentions=[{"classifier": "fundus-dr", "reason": "the image is ungradable"}],
    )
    text = render_text(analysis)
    assert "Ungradable: too dark" in text
    assert "no vessels were found" in text
    assert "No prediction by the diabetic retinopathy classifier" in text


@parametrize_formats
def test_report_escapes_user_text(render_text):
    markup = "<img src=x> & Łukasz"
    prediction = make_prediction(["vessels.whole.density"], classifier=markup, label=markup)
    text = render_text(make_analysis(predictions=[prediction]), {"Reference": markup})
    assert f"Reference: {markup}" in text
    assert f"{markup}: {markup} 73%" in text


@parametrize_formats
def test_report_lists_classes_and_flags_chance_level_auroc(render_text):
    above_chance = make_prediction(CATALOG)
    chance_level = make_prediction(CATALOG, label="mild_npdr")
    chance_level["validation"][0]["auroc_interval"] = (0.4, 0.9)
    text = render_text(make_analysis(predictions=[above_chance, chance_level]))
    assert "only “mild NPDR” or “control”, whatever the eye has. NPDR is non-proliferative" in text
    assert text.count("could be chance") == 1


def test_pdf_contains_names_in_any_script():
    names = ["王小東", "やまだ", "홍길동", "Люксембург", "สมชาย", "क्षितिज", "قباني"]
    text = render_pdf_text(make_analysis(), dict(zip("ABCDEFG", names, strict=True)))
    assert [name for name in names if name not in text] == []


def render_name(name):
    """Return the grayscale pixels of the patient's name in the PDF, cropped to its glyphs."""
    (page,) = pypdfium2.PdfDocument(render_pdf(make_analysis(), {"Patient": name}))
    pixels = page.render(scale=4, crop=(88, 763, 300, 65), grayscale=True).to_numpy().squeeze()
    return pixels[get_bounding_box(pixels < 128).slices]


@pytest.mark.parametrize("names", ["王東", "홍길", "สช"])
def test_pdf_draws_distinct_glyphs_for_distinct_letters(names):
    first, second = (render_name(name) for name in names)
    assert not np.array_equal(first, second)


def test_pdf_draws_arabic_joined_and_right_to_left():
    assert cv2.connectedComponents((render_name("محمد") < 160).view(np.uint8))[0] == 2
    # The tall letter alef comes first, so it is on the right.
    top_columns = np.flatnonzero((pixels := render_name("\u0627مممم"))[1] < 160)
    assert top_columns.min() > 0.8 * pixels.shape[1]


def test_patient_identity_keeps_every_name_group():
    source = Dataset()
    source.PatientName = "=王^小東=おう^"
    assert get_patient_identity(source)["Patient"] == "王, 小東 / おう"


@parametrize_formats
def test_report_has_no_internal_names(render_text):
    reason = "it needs artery.zone_b.crae_um and vessels.whole.width_all_px of octa_ilm_opl"
    analysis = make_analysis(abstentions=[{"classifier": "fundus-dr", "reason": reason}])
    analysis.result.provenance.weights["fundus_vessels"] = "ab12"
    text = render_text(analysis)
    assert "it needs “Arteries: calibre (CRAE), zone B”" in text
    assert "_" not in text
    assert "fundus-dr" not in text


def test_report_shows_unmarked_image_beside_overlay():
    analysis = make_analysis()
    ((unmarked, _),) = build_report(analysis, {}).figure_rows
    pixels = simplejpeg.decode_jpeg(unmarked.jpeg)
    expected = cv2.resize(analysis.image.pixels, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    assert np.quantile(cv2.absdiff(pixels, expected), 0.995) < 20
    (page,) = pypdfium2.PdfDocument(render_pdf(analysis))
    assert len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) == 2


def test_report_omits_cup_that_was_not_found():
    analysis = make_analysis(unavailable={"cup.whole.cdr_vertical": "no optic cup was found"})
    expected = draw_overlay(analysis)
    analysis.segmentation.masks["cup"][94:96, 44:46] = True
    assert np.array_equal(draw_overlay(analysis), expected)
    assert "Optic cup" not in build_report(analysis, {}).legend


@parametrize_formats
def test_report_lists_etdrs_sectors_that_are_in_view(render_text):
    biomarkers = {
        "vessels.whole.density": 0.4,
        "vessels.inner_nasal.density": 0.456,
        "field.inner_nasal.coverage": 1.0,
        "vessels.outer_nasal.density": 0.3,
        "field.outer_nasal.coverage": 0.12,
    }
    text = render_text(make_analysis("octa", biomarkers=biomarkers))
    assert "ETDRS sectors Inner nasal Perfusion density, % 45.6" in text
    assert "Outer nasal" not in text


def test_density_png_indices_are_percentages():
    analysis = make_analysis("octa")
    vessels = analysis.segmentation.masks["vessels"]
    vessels[:] = False
    vessels[::4, :110] = True
    analysis.segmentation.fov_mask[:, 200:] = False
    percentages = np.asarray(Image.open(io.BytesIO(encode_density_png(analysis, "superficial"))))
    assert percentages[100, [0, 50, 170, 210]].tolist() == [25, 25, 0, 255]


def test_report_without_scale_uses_disc_diameters():
    text = render_html_text(make_analysis(scaled=False))
    assert "µm" not in text
    assert "DD: disc diameters" in text


def test_pdf_fits_many_predictions_on_one_page():
    predictions = [make_prediction(CATALOG, f"classifier-{index}") for index in range(6)]
    assert "classifier-5" in render_pdf_text(make_analysis(predictions=predictions))


def test_zones_are_centered_on_disc():
    zones = get_zones(make_analysis().result)
    assert (zones.x, zones.y, zones.radii) == (45, 95, [32, 48, 80])


def test_zones_of_octa_are_etdrs_rings_and_require_scale():
    analysis = make_analysis("octa")
    assert get_zones(analysis.result).radii == pytest.approx([500 / 12, 125, 250])
    assert draw_overlay(analysis, zones=True)[100, 115 + 42].min() > 200
    assert "ETDRS circles" in render_html_text(analysis)
    assert get_zones(make_analysis("octa", scaled=False).result) is None


def test_waterfall_is_contiguous_from_base_value_to_output():
    steps = build_waterfall(make_analysis().result.predictions[0]).steps
    assert (steps[0].effect, steps[-1].effect) == ("50% DR", "73% DR")
    assert steps[-2].label == "2 other biomarkers"
    assert all(step.end == next_step.start for step, next_step in pairwise(steps))
    assert [step.end for step in steps] == pytest.approx([0, 0.9, 0.3, 0.7, 1, 0.9, 1, 1])


def test_display_text_formats_names_and_values():
    assert format_biomarker_name("artery.zone_b.width_um") == "Arteries: width, zone B"
    assert format_quantity("artery.zone_b.width_um", 87.654) == "87.7 µm"
    assert format_quantity("artery.whole.tortuosity_distance", 1.03412) == "1.034"
    assert format_quantity("vessels.whole.density", 0.0) == "0"
    assert (format_probability(0.001), format_probability(0.999)) == ("under 1%", "over 99%")
