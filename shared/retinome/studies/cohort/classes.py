"""Derive the classes of a label column."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from retinome.errors import InvalidInputError
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.control_names import (
    find_control_candidates,
    is_negative_name,
    split_words,
)
from retinome.studies.cohort.merging import WILDCARD, describe_merges, parse_merges
from retinome.studies.cohort.subjects import make_subject_key
from retinome.tabular.table import Column, is_blank, is_placeholder, normalize_key
from retinome.text import format_list

MIN_SUBJECTS_PER_CLASS = 5
MAX_CLASSES = 12
# Punctuation that does not change a label: `M.S.` is `MS`, but `1.5` is not `15`, nor `MS-` `MS`.
_INSIGNIFICANT_PUNCTUATION = re.compile(
    r"(?<=[^\W\d_])[\s._-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])|(?<=[^\W_])[.,;]+$"
)
# A valid class in some studies, such as one of image quality, but never an implicit control.
_UNDIAGNOSED_LABEL = re.compile(
    r"-1|-9+|99+|(un|non.?|not )(grade?able|readable|assessable|classifiable|diagnosed|confirmed)"
    r"|ungraded|unlabell?ed|indeterminate|inconclusive|equivocal|withdrawn|lost to follow.?up"
    r"|(poor|bad|low)[ _]quality|no[ _](image|label|consent)|suspect(ed)?"
)


class ClassMapping(NamedTuple):
    """The classes of a study, and the class of each label."""

    names: list[str]
    """By class index; the control class is first."""
    indices_by_label: Mapping[str, int | None]
    """The class index of each label by `make_label_key`; None if its rows are excluded."""
    notes: list[str]


def make_label_key(label: str) -> str:
    """Return a key for `label` that ignores letter case, spacing and insignificant punctuation."""
    return _INSIGNIFICANT_PUNCTUATION.sub("", normalize_key(label))


def find_unlabeled_rows(column: Column, design: Design) -> list[int]:
    """Return the indices of the cells that are blank, or are placeholders such as `pending`.

    A placeholder is a label if `design` names it, and `-` is one beside `+`.
    """
    merged_names = [name for entry in design.merge for name in entry.rpartition("=")[2].split(",")]
    names = (design.positive, design.control, *merged_names)
    class_keys = {make_label_key(name) for name in names if name and name != WILDCARD}
    if "+" in column.cells:
        class_keys.add("-")
    unlabeled_cells = {
        cell
        for cell in set(column.cells)
        if is_blank(cell) or (is_placeholder(cell) and make_label_key(cell) not in class_keys)
    }
    return [index for index, cell in enumerate(column.cells) if cell in unlabeled_cells]


def build_class_mapping(column: Column, subject_ids: Sequence[str], design: Design) -> ClassMapping:
    """Return the classes of the label `column`, by `merge`, `positive` and `control`.

    `subject_ids` holds each row's subject. Raises InvalidInputError if the control is ambiguous.
    """
    if not design.merge:
        return _map_labels(column, subject_ids, design)
    classes_by_label = _merge_labels(column, design)
    names_by_key = {make_label_key(label): name for label, name in classes_by_label.items()}
    cells = [names_by_key[make_label_key(cell)] for cell in column.cells]
    mapping = _map_labels(replace(column, cells=cells), subject_ids, design)
    # An external table may already use the merged names.
    indices = dict(mapping.indices_by_label) | {
        key: mapping.indices_by_label[make_label_key(name)] for key, name in names_by_key.items()
    }
    return ClassMapping(mapping.names, indices, describe_merges(classes_by_label) + mapping.notes)


class _Labels:
    """The distinct labels of a column, each in its most frequent spelling."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._labels_by_key: dict[str, str] = {}
        for cell, _ in Counter(column.cells).most_common():
            self._labels_by_key.setdefault(make_label_key(cell), cell)
        self.names = sorted(self._labels_by_key.values(), key=normalize_key)

    def resolve_label(self, name: str) -> str:
        if label := self._labels_by_key.get(make_label_key(name)):
            return label
        raise _make_error(self._column, f"has no class '{name}'. It has {format_list(self.names)}.")

    def resolve_labels(self, text: str) -> list[str]:
        """Return the label `text`, which may contain commas, or else the labels that it lists."""
        names = [text] if make_label_key(text) in self._labels_by_key else text.split(",")
        return list(dict.fromkeys(map(self.resolve_label, names)))


def _merge_labels(column: Column, design: Design) -> dict[str, str]:
    """Return the class name of every label of `column`, by the entries of `design.merge`."""
    labels = _Labels(column)
    merges = parse_merges(design.merge, labels.resolve_labels)
    wildcard_class = merges.pop(WILDCARD, None)
    classes_by_label = {label: merges.get(label, label) for label in labels.names}
    if wildcard_class is None:
        return classes_by_label
    names = list(dict.fromkeys(classes_by_label.values()))
    control = design.control or _find_control(column, names)
    reserved_names = (*merges.values(), control, *control.split(","), design.positive or "")
    reserved_keys = set(map(make_label_key, reserved_names))
    for label in labels.names:
        if label in merges or make_label_key(label) in reserved_keys:
            continue
        if _UNDIAGNOSED_LABEL.fullmatch(normalize_key(label)):
            problem = f"has '{label}', which may denote a missing diagnosis"
            raise _make_error(column, f"{problem}. Clear its cells, or name it in `merge`.")
        classes_by_label[label] = wildcard_class
    if wildcard_class not in classes_by_label.values():
        raise _make_error(
            column, f"has no label left for '{wildcard_class}={WILDCARD}' in `merge`."
        )
    return classes_by_label


def _map_labels(column: Column, subject_ids: Sequence[str], design: Design) -> ClassMapping:
    distinct_labels = _Labels(column)
    labels, resolve_label = distinct_labels.names, distinct_labels.resolve_label
    row_labels = list(map(resolve_label, column.cells))
    if len(labels) < 2:
        raise _make_error(column, f"has one class only: '{labels[0]}'. A study needs two.")

    if design.positive:
        positive = resolve_label(design.positive)
        if not design.control:
            controls = _select_controls(column, row_labels, subject_ids, positive)
        else:
            controls = distinct_labels.resolve_labels(design.control)
        if positive in controls:
            raise _make_error(column, f"cannot have '{positive}' as `positive` and as `control`.")
        return _build_binary_mapping(labels, positive, controls)

    if len(labels) > MAX_CLASSES:
        raise _make_error(
            column,
            f"has {len(labels)} distinct values: {format_list(labels)}. "
            f"The limit is {MAX_CLASSES} classes; --merge (`merge` over HTTP) combines them.",
        )
    control = resolve_label(design.control) if design.control else _find_control(column, labels)
    names = [control, *(label for label in labels if label != control)]
    return ClassMapping(names, {make_label_key(name): i for i, name in enumerate(names)}, [])


def check_subject_counts(
    table_name: str,
    class_names: Sequence[str],
    labels: Sequence[int],
    subjects: Sequence[int],
    min_subject_count: int,
) -> None:
    """Raise InvalidInputError if a class has fewer than `min_subject_count` distinct subjects.

    `labels` and `subjects` hold each row's class index and subject index.
    """
    subject_counts = Counter(label for label, _ in set(zip(labels, subjects, strict=True)))
    small_classes = [
        f"'{name}' has {subject_counts[index]}"
        for index, name in enumerate(class_names)
        if subject_counts[index] < min_subject_count
    ]
    if small_classes:
        raise InvalidInputError(
            f"{table_name} has too few subjects: {format_list(small_classes)}. "
            f"Each class needs {min_subject_count} or more."
        )


def _find_control(column: Column, labels: Sequence[str]) -> str:
    """Return the only one of `labels` with a control's name. A guess could swap the sensitivity."""
    candidates = find_control_candidates(labels, column.name)
    if len(candidates) != 1:
        raise _make_error(
            column,
            f"does not show which class is the control: {format_list(candidates or labels)}. "
            "Name it with --control (`control` over HTTP).",
        )
    return candidates[0]


def _select_controls(
    column: Column, row_labels: Sequence[str], subject_ids: Sequence[str], positive: str
) -> list[str]:
    """Return the labels other than `positive` that have enough subjects to be a class.

    A rarer one may be a typing error or a remark. If none has enough, the only one is returned, so
    that its subject count is reported.
    """
    subjects_by_label = defaultdict(set)
    for label, subject_id in zip(row_labels, subject_ids, strict=True):
        subjects_by_label[label].add(make_subject_key(subject_id))
    others = sorted(subjects_by_label.keys() - {positive}, key=normalize_key)
    if len(others) == 1:
        return others
    controls = [
        label for label in others if len(subjects_by_label[label]) >= MIN_SUBJECTS_PER_CLASS
    ]
    instruction = "List the controls in --control (`control` over HTTP), separated by commas."
    if not controls:
        raise _make_error(
            column,
            f"has too few subjects in each of {format_list(others)}: a class needs "
            f"{MIN_SUBJECTS_PER_CLASS}. {instruction}",
        )
    for label in controls:
        if _is_subtype(label, positive) and not is_negative_name(label, [label, positive]):
            raise _make_error(
                column, f"has '{label}', which may be a kind of '{positive}'. {instruction}"
            )
        if _UNDIAGNOSED_LABEL.fullmatch(normalize_key(label)):
            raise _make_error(
                column, f"has '{label}', which may denote a missing diagnosis. {instruction}"
            )
    return controls


def _is_subtype(label: str, positive: str) -> bool:
    """Return True if `label` contains `positive`, as `possible MS` and `RRMS` contain `MS`."""
    if set(split_words(positive)) <= set(split_words(label)):
        return True
    if not re.fullmatch(r"[A-Z]{2,}", positive):
        return False
    # The prefix N negates an acronym: NPDR is not a kind of PDR.
    return bool(re.search(rf"\b(?!(N|NO|NON){positive})[A-Z]+{positive}\b", label))


def _build_binary_mapping(
    labels: Sequence[str], positive: str, controls: Sequence[str]
) -> ClassMapping:
    indices = dict.fromkeys(labels) | dict.fromkeys(controls, 0) | {positive: 1}
    control_name = controls[0] if len(controls) == 1 else f"not {positive}"
    notes = [f"'{control_name}' consists of {format_list(controls)}."] if len(controls) > 1 else []
    if excluded := [f"'{label}'" for label, index in indices.items() if index is None]:
        notes.append(
            f"Left out, being neither '{positive}' nor a control class: {format_list(excluded)}. "
            "To include any, list all controls in `control`, separated by commas."
        )
    indices_by_key = {make_label_key(label): index for label, index in indices.items()}
    return ClassMapping([control_name, positive], indices_by_key, notes)


def _make_error(column: Column, problem: str) -> InvalidInputError:
    return InvalidInputError(f"{column.table_name}, column '{column.name}' {problem}")
