"""A lone OCTA file whose name says another layer is never measured under the superficial names."""

import json
import shutil
from pathlib import PurePosixPath

import pytest
from typer.testing import CliRunner

import retinome
from retinome.errors import UnsupportedImageError
from retinome.images.io.reader import read_path
from retinome.images.layer_names import find_file_name_layer
from retinome.inputs.file_groups import FileGroup, group_files
from retinome_cli.main import app
from testkit import dicom
from testkit.cohort_client import CohortClient
from testkit.deployment import Deployment
from testkit.image_files import GRAY_PIXELS, encode_image
from testkit.sample_images import make_octa_image


@pytest.fixture(scope="module")
def octa_png():
    return encode_image(make_octa_image(), "PNG")


def assert_deep(result):
    assert result["image"]["projections"] == ["octa_deep"]
    assert result["biomarkers"]["vessels.whole.density"] is None
    assert result["biomarkers"]["deep_vessels.whole.density"] > 0
    assert "name of its file" in json.dumps(result)


def test_find_file_name_layer_accepts_only_whole_words():
    deep = ["deep_66.png", "66DCP.tif", "a.octa_deep.png", "AngioDeepOD.bmp", "Deep plexus/1.png"]
    other = ["deepak.png", "SVC_DVC.png", "deep_learning_1.png", "DCP/svp.png", "deep study/1.png"]
    outer = ["1_Choriocapillaris.png", "AngioOuterRetina.png", "Avascular/1.png", "choroid3.png"]
    other += ["foveal_avascular_zone.png", "choroidal_nevus.png", "choroid study/1.png"]
    for names, expected in ((deep, "deep"), (outer, "outer"), (other, None)):
        assert {find_file_name_layer(PurePosixPath(name)) for name in names} == {expected}


def test_analyze_refuses_octa_file_named_as_outer_layer(tmp_path, octa_png, fundus_jpeg):
    (tmp_path / "choriocapillaris.png").write_bytes(octa_png)
    (tmp_path / "choroid.jpg").write_bytes(fundus_jpeg)
    with pytest.raises(UnsupportedImageError, match="outer retina or the choroid"):
        retinome.analyze(tmp_path / "choriocapillaris.png")
    assert retinome.analyze(tmp_path / "choroid.jpg").image.modality == "fundus"


def test_analyze_applies_deep_file_name_only_to_octa(tmp_path, octa_png, fundus_jpeg):
    (tmp_path / "deep_66.png").write_bytes(octa_png)
    (tmp_path / "deep_cup.jpg").write_bytes(fundus_jpeg)
    result = retinome.analyze(tmp_path / "deep_66.png")
    assert_deep(result.model_dump(mode="json"))
    assert result.draw_overlay().ndim == 3
    image = retinome.analyze(tmp_path / "deep_cup.jpg").image
    assert (image.modality, image.projections) == ("fundus", [])


def test_analyze_command_applies_name_of_renamed_file(tmp_path, octa_png):
    def analyze_directory():
        arguments = ["analyze", str(tmp_path / "in"), "--out", str(tmp_path / "out")]
        assert CliRunner().invoke(app, arguments).exit_code == 0

    (tmp_path / "in").mkdir()
    for name in ("66.png", "deep.octa_ilm_opl.png"):
        (tmp_path / "in" / name).write_bytes(octa_png)
    analyze_directory()
    shutil.move(tmp_path / "in/66.png", tmp_path / "in/deep_66.png")
    analyze_directory()
    assert_deep(json.loads((tmp_path / "out/deep_66/result.json").read_text()))
    explicit = json.loads((tmp_path / "out/deep/result.json").read_text())
    assert explicit["image"]["projections"] == ["octa_ilm_opl"]


def test_dicom_slab_takes_precedence_over_deep_file_name(tmp_path):
    named, unnamed = dicom.make_en_face(GRAY_PIXELS), dicom.make_en_face(GRAY_PIXELS)
    for keyword in ("OphthalmicImageTypeCodeSequence", "OphthalmicImageTypeDescription"):
        unnamed.pop(keyword, None)
    unnamed.SeriesDescription = "Angio 3x3"
    path = tmp_path / "deep.dcm"
    for dataset, projections in ((named, {"octa_ilm_opl": path}), (unnamed, {})):
        path.write_bytes(dicom.to_bytes(dataset))
        groups = group_files({path: path}, lambda file, _: file.read_bytes())
        assert groups == [FileGroup(path, projections)]
        assert read_path(path).file_name_layer == ("deep" if dataset is unnamed else None)


def test_service_applies_deep_file_name(tmp_path, octa_png):
    with Deployment(tmp_path / "service") as deployment:
        deployment.start_server()
        analysis = deployment.analyze_image({"image": ("deep_66.png", octa_png)})
        revision = deployment.revise_analysis(analysis["id"], fov_mm=3)
        for item in (analysis, revision):
            assert_deep(item["result"])
        for name in ("overlay.png", "density.png", "geometry.json", "report.pdf"):
            deployment.client.get(f"{revision['links']['self']}/{name}").raise_for_status()

        explicit = deployment.analyze_image({"octa_ilm_opl": ("deep_66.png", octa_png)})
        assert explicit["result"]["image"]["projections"] == ["octa_ilm_opl"]

        [member] = CohortClient(deployment).add_files({"DCP/66.png": octa_png})
        assert_deep(deployment.wait_until_finished(member["id"])["result"])
