"""Manifests and their splits."""

import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.training.datasets import read_cases
from testkit.sample_images import save_image


def write_dataset(directory, header, rows):
    for row in rows:
        save_image(directory / f"images/{row.split(',')[0]}.png", np.zeros((2, 2), np.uint8))
    (directory / "manifest.csv").write_text("\n".join([header, *rows]))
    return directory


def test_read_cases_holds_out_whole_subjects_for_validation(tmp_path):
    rows = [f"{n},{'test' if n >= 40 else 'train'},p{n // 2}" for n in range(48)]
    write_dataset(tmp_path, "id,split,subject", rows)
    train, validation, test = (
        {case.row["subject"] for case in read_cases([tmp_path], split)}
        for split in ("train", "validation", "test")
    )
    assert (len(train), len(validation), len(test)) == (18, 2, 4)
    assert len(train | validation | test) == 24


def test_read_cases_rejects_subject_in_two_splits(tmp_path):
    write_dataset(tmp_path, "id,split,subject", ["a,train,p7", "b,train,p8", "c,test,P-07"])
    with pytest.raises(InvalidInputError, match="subject 'p7' is in both train and test"):
        read_cases([tmp_path], "train")


def test_read_cases_excludes_duplicates_of_test_rows(tmp_path):
    first = write_dataset(tmp_path / "first", "id,split", ["A_1,train", "A_2,test", "A_3,train"])
    rows = ["x,test,first/A_1", "y,train,first/A_2", "z,train,first/A_3"]
    second = write_dataset(tmp_path / "second", "id,split,same_as", rows)
    assert [case.row["id"] for case in read_cases([first, second], "train")] == ["A_3", "z"]
    assert [case.row["id"] for case in read_cases([first, second], "test")] == ["A_2", "x"]


def test_read_cases_normalizes_column_names_and_eye(tmp_path):
    write_dataset(tmp_path, "ID,Split,Eye,Disc X", ["a,test,OD,5"])
    [case] = read_cases([tmp_path], "test")
    assert (case.row["eye"], case.row["disc_x"]) == ("R", "5.0")


def test_read_cases_names_row_without_image(tmp_path):
    (tmp_path / "manifest.csv").write_text("ID;Split\nmissing_image;Train\n")
    with pytest.raises(InvalidInputError, match="missing_image"):
        read_cases([tmp_path], "train")
