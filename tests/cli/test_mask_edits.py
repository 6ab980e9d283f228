"""`retinome analyze` with masks that were edited in the layout that it writes."""

import os
import shutil
import time

import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from retinome.batch.output_directory import read_result
from retinome_cli.main import app
from testkit.sample_images import make_fundus_image, save_image


def run_analyze(directory, *options, out="out"):
    """Run the command on `eye.png` in `directory`, and return what it prints."""
    command = ["analyze", directory / "eye.png", "--out", directory / out, *options]
    return CliRunner().invoke(app, list(map(str, command))).output


def read_mask(directory, structure):
    return np.array(PIL.Image.open(directory / f"eye/masks/{structure}.png").convert("L")) > 0


def erase_upper_vessels(directory):
    mask = read_mask(directory, "vessels")
    mask[:150] = False
    save_image(directory / "eye/masks/vessels.png", mask)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("first-run")
    save_image(directory / "eye.png", make_fundus_image(400))
    run_analyze(directory)
    return directory


@pytest.fixture
def directory(first_run, tmp_path):
    """A copy of the input and of the output of the first run."""
    return shutil.copytree(first_run, tmp_path / "copy")


def test_edits_accumulate_and_outlast_new_options_until_discarded(directory):
    out = directory / "out"
    erase_upper_vessels(out)
    run_analyze(directory)
    assert not read_mask(out, "vein")[:150].any()
    assert "1 results reused" in run_analyze(directory, "--masks", out)
    vessel_mask = read_mask(out, "vessels")
    save_image(out / "eye/masks/artery.png", vessel_mask)
    run_analyze(directory, "--eye", "L")
    run_analyze(directory)
    assert read_result(out / "eye").corrections == ["mask_vessels", "mask_artery"]
    assert np.array_equal(read_mask(out, "vessels"), vessel_mask)
    assert read_mask(out, "vein").mean() < 0.001
    (out / "eye/corrections.zip").unlink()
    run_analyze(directory)
    assert read_mask(out, "vein")[:150].any()


@pytest.mark.parametrize("has_digests", [True, False])
def test_masks_option_reads_output_of_another_run(directory, has_digests):
    erase_upper_vessels(directory / "out")
    if not has_digests:
        (directory / "out/eye/.digests.json").unlink()
    run_analyze(directory, "--masks", directory / "out", out="second")
    for structure in ("vessels", "artery", "vein"):
        expected = read_mask(directory / "out", structure)
        expected[:150] = False
        assert np.array_equal(read_mask(directory / "second", structure), expected)


def test_edit_of_output_without_digests_is_found_by_its_time(directory):
    out = directory / "out"
    (out / "eye/.digests.json").unlink()
    erase_upper_vessels(out)
    os.utime(out / "eye/masks/vessels.png", (time.time() + 60,) * 2)
    run_analyze(directory)
    assert read_result(out / "eye").corrections == ["mask_vessels"]


def test_edit_that_cannot_be_applied_is_reported_and_kept(directory):
    path = directory / "out/eye/masks/disc.png"
    data = save_image(path, np.eye(50, dtype=np.bool_)).read_bytes()
    assert "50 x 50" in run_analyze(directory)
    assert path.read_bytes() == data
    data = save_image(path, np.eye(400, dtype=np.bool_)).read_bytes()
    save_image(directory / "eye.png", make_fundus_image(400)[:, ::-1])
    assert "The image has changed" in run_analyze(directory)
    assert path.read_bytes() == data
