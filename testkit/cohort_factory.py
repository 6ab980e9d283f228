"""Synthetic study tables with a known signal."""

import csv
import io
from dataclasses import replace

import numpy as np
import openpyxl

from retinome.studies.cohort.columns import Design
from retinome.studies.dataset import Dataset
from retinome.studies.plan import plan_study
from retinome.studies.recipes import RECIPES
from retinome.tabular.reader import read_table

FAST_RECIPE = replace(RECIPES["default"], learners=("svm",), tuning="defaults")
STUDY_COLUMNS = Design(label="diagnosis", subject="patient")
WITHIN_SUBJECT_STD = 0.1


def make_dataset(
    subject_count=60, feature_count=6, class_count=2, effect_size=2.0, rows_per_subject=2, seed=0
):
    """Return a Dataset of standard normal features, with balanced classes.

    In class k > 0, feature k - 1 is raised by `effect_size`. A subject's rows are nearly equal.
    """
    rng = np.random.default_rng(seed)
    subject_labels = np.arange(subject_count) % class_count
    subject_means = rng.normal(size=(subject_count, feature_count))
    is_case = subject_labels > 0
    subject_means[is_case, subject_labels[is_case] - 1] += effect_size
    subjects = np.repeat(np.arange(subject_count), rows_per_subject)
    noise = WITHIN_SUBJECT_STD * rng.normal(size=(len(subjects), feature_count))
    return Dataset(subject_means[subjects] + noise, subject_labels[subjects], subjects)


def make_rows(
    dataset, class_names=("control", "case"), feature_names=None, subject_prefix="p", **columns
):
    """Return `dataset` as a header and rows of strings. Each of `columns` adds a column."""
    feature_names = feature_names or [f"feature_{index}" for index in range(dataset.x.shape[1])]
    rows = [["id", "patient", "diagnosis", *columns, *feature_names]]
    for row_index, values in enumerate(dataset.x):
        subject_id = f"{subject_prefix}{dataset.subjects[row_index]}"
        class_name = class_names[dataset.y[row_index]]
        extra_cells = [str(column[row_index]) for column in columns.values()]
        feature_cells = ["" if np.isnan(value) else f"{value:.4f}" for value in values]
        rows.append([f"image{row_index}", subject_id, class_name, *extra_cells, *feature_cells])
    return rows


def encode_csv(rows, **dialect):
    """Return `rows` as UTF-8 CSV. `dialect` is passed to `csv.writer`."""
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue().encode()


def read_csv_records(data):
    """Return the rows of the CSV bytes `data`, as dictionaries."""
    return list(csv.DictReader(io.StringIO(data.decode())))


def encode_workbook(rows_by_sheet, edit_workbook=None):
    """Return an xlsx file of `rows_by_sheet`, after calling `edit_workbook` on the workbook."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in rows_by_sheet.items():
        worksheet = workbook.create_sheet(title)
        for row in rows:
            worksheet.append(row)
    if edit_workbook:
        edit_workbook(workbook)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def make_table(rows, file_name="table.csv"):
    """Return the Table that is read from a CSV file `file_name` that holds `rows`."""
    return read_table(encode_csv(rows), file_name)


def make_plan(rows, recipe=FAST_RECIPE, external=None, **design_overrides):
    """Return the StudyPlan for `rows`, with the rows of an `external` cohort if given.

    `design_overrides` replace fields of STUDY_COLUMNS.
    """
    design = STUDY_COLUMNS.model_copy(update=design_overrides)
    external_table = make_table(external, "other.csv") if external else None
    return plan_study(make_table(rows), design, recipe, external_table)
