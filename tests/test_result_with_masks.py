"""The masks, geometry and overlay of `retinome.analyze`, and the same files of the command."""

import json
import pickle

import numpy as np
import PIL.Image
import pypdfium2
import pytest
from fhir.resources.R4B.bundle import Bundle
from typer.testing import CliRunner

import retinome
from retinome.errors import InvalidInputError
from retinome.schemas import Result
from retinome_cli.main import app
from testkit.sample_images import make_fundus_image, save_image

PIXELS = make_fundus_image(400)


@pytest.fixture(scope="module")
def image_path(tmp_path_factory):
    return save_image(tmp_path_factory.mktemp("images") / "eye.png", PIXELS)


@pytest.fixture(scope="module")
def result(image_path):
    return retinome.analyze(image_path)


def run_analyze(image_path, output_directory, *options):
    command = ["analyze", str(image_path), "--out", str(output_directory), *options]
    return CliRunner().invoke(app, command, catch_exceptions=False).output


def test_result_serializes_and_compares_like_plain_result(result):
    plain_result = Result.model_validate_json(result.model_dump_json())
    assert isinstance(result, Result)
    assert plain_result.model_dump_json() == result.model_dump_json()
    assert plain_result == result == plain_result
    assert result != result.model_copy(update={"notes": ["edited"]})


def test_result_pickles_with_masks_but_without_pixels(result):
    data = pickle.dumps(result)
    assert len(data) < PIXELS.nbytes / 2
    assert np.array_equal(pickle.loads(data).get_mask("artery"), result.get_mask("artery"))
    assert result.get_masks().keys() == result.masks.keys()
    with pytest.raises(InvalidInputError, match="no mask 'faz'"):
        result.get_mask("faz")


def test_draw_overlay_rejects_other_image(result):
    with pytest.raises(InvalidInputError, match="not the image that was analysed"):
        result.draw_overlay(PIXELS[:, ::-1])


def test_draw_overlay_of_array_ignores_later_changes(result):
    pixels = PIXELS.copy()
    array_result = retinome.analyze(pixels)
    pixels[:] = 0
    assert np.abs(array_result.draw_overlay() - result.draw_overlay().astype(int)).mean() < 2
    assert np.array_equal(array_result.draw_overlay(PIXELS), result.draw_overlay())


def test_command_writes_what_library_returns_and_adds_reports(result, image_path, tmp_path):
    directory = tmp_path / "eye"
    run_analyze(image_path, tmp_path, "--report", "html")
    assert json.loads((directory / "geometry.json").read_bytes()) == result.get_geometry()
    assert np.array_equal(PIL.Image.open(directory / "overlay.png"), result.draw_overlay())
    assert np.array_equal(PIL.Image.open(directory / "masks/vein.png"), result.get_mask("vein"))
    assert not (directory / "report.pdf").exists()
    assert "reused" not in run_analyze(image_path, tmp_path, "--report", "PDF,fhir")
    assert "1 results reused" in run_analyze(image_path, tmp_path, "--report", "pdf")
    assert "eye.png" in (directory / "report.html").read_text("utf-8")
    (page,) = pypdfium2.PdfDocument(directory / "report.pdf")
    assert "eye.png" in page.get_textpage().get_text_bounded()
    assert Bundle.model_validate_json((directory / "fhir.json").read_bytes()).entry


def test_command_rejects_unknown_report_format(image_path, tmp_path):
    with pytest.raises(InvalidInputError, match="--report is 'docx'"):
        run_analyze(image_path, tmp_path, "--report", "docx")
