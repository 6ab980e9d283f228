"""Merge labels into classes, as the entries of `Design.merge` specify."""

from collections.abc import Callable, Mapping, Sequence

from retinome.errors import InvalidInputError
from retinome.text import format_list

WILDCARD = "*"


def parse_merges(
    entries: Sequence[str], resolve_labels: Callable[[str], list[str]]
) -> dict[str, str]:
    """Return the class of each label that `entries` name, and that of WILDCARD if they use it.

    An entry is `CLASS=LABEL,LABEL`, `CLASS=*` or `LABEL`. `resolve_labels` returns the table's
    spelling of each label in a comma-separated list. Raises InvalidInputError for an invalid entry.
    """
    classes_by_label: dict[str, str] = {}
    for entry in entries:
        class_name, separator, members = (part.strip() for part in entry.rpartition("="))
        if not members or (not class_name and (separator or members == WILDCARD)):
            raise InvalidInputError(
                f"merge is '{entry}'. Write CLASS=LABEL,LABEL, or CLASS=* for all other labels."
            )
        for label in [WILDCARD] if members == WILDCARD else resolve_labels(members):
            name = class_name or label
            if classes_by_label.setdefault(label, name) != name:
                raise InvalidInputError(
                    f"merge puts '{label}' in both '{classes_by_label[label]}' and '{name}'."
                )
    return classes_by_label


def describe_merges(classes_by_label: Mapping[str, str]) -> list[str]:
    """Return a note for each class in `classes_by_label` that is not simply its one label."""
    labels_by_class: dict[str, list[str]] = {}
    for label, class_name in classes_by_label.items():
        labels_by_class.setdefault(class_name, []).append(label)
    return [
        f"'{class_name}' consists of {format_list(labels)}."
        for class_name, labels in labels_by_class.items()
        if labels != [class_name]
    ]
