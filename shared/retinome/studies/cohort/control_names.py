"""Recognize the control class by its name."""

import re
from collections.abc import Sequence

from retinome.tabular.table import normalize_key

_HEALTHY_WORD = re.compile(
    r"controls?|ctl|ctrl|hcs?|healthy|normals?|unaffected|cn|nc|normotensives?"
    r"|gesunde?|gezond|kontrollen?|controles?|controll[oi]|san[oai]s?|sains?|t[eé]moins?|saudável"
)
_NORMAL_TENSION = re.compile(r"normal (tension|pressure)")
_NEUTRAL_WORDS = frozenset(
    [
        "adult",
        "adults",
        "age",
        "and",
        "cognitively",
        "cohort",
        "donor",
        "donors",
        "eye",
        "eyes",
        "fundus",
        "group",
        "individual",
        "individuals",
        "is",
        "matched",
        "participant",
        "participants",
        "people",
        "retina",
        "sex",
        "subject",
        "subjects",
        "volunteer",
        "volunteers",
    ]
)
_NEGATIVE_NAME = re.compile(
    r"negative|neg|none|absent|false|no|nodr|ndr|((grade|stage|level|class|dr|r) ?)?0"
    r"|(no|without) .+|.+ (negative|neg|absent)"
)
# Each negative name is one only beside its counterpart: `F` is no control beside `M`.
_COUNTERPARTS = {
    "n": r"y|j",
    "f": r"t",
    "nein": r"ja",
    "nee": r"ja",
    "non": r"oui",
    "alive": r"dead|died|deceased|death",
    "censored": r"event|dead|died|deceased|death",
}
_NEGATION = re.compile(r"(?:non ?|not )(\w+).*")
_STEM_LENGTH = 5


def split_words(text: str) -> list[str]:
    """Return the normalized words of `text`. A signed or decimal number is one word."""
    return re.findall(r"^-?[\d.,]+$|[^\W_]+", normalize_key(text))


def find_control_candidates(labels: Sequence[str], column_name: str) -> list[str]:
    """Return the `labels` that name healthy subjects, or else those that negate the diagnosis.

    `no_dr` yields to `normal`, as it may denote a patient. In a column with a `column_name` such
    as `healthy`, `0` and `no` denote patients. Beside a label that may name healthy subjects, such
    as `healthy siblings`, a negation such as `AQP4 negative` is not the only candidate.
    """
    healthy_labels = list(filter(_is_healthy_name, labels))
    if healthy_labels or _is_healthy_name(column_name):
        return healthy_labels
    negative_labels = [label for label in labels if is_negative_name(label, labels)]
    if not negative_labels:
        return []
    return [label for label in labels if label in negative_labels or _has_healthy_word(label)]


def is_negative_name(label: str, labels: Sequence[str]) -> bool:
    """Return True if `label` denies a finding, as `no DR` does.

    `non-X` does so only if every other one of `labels` contains X: `non-proliferative DR` is a
    disease, but `non-diabetic` negates `diabetes`.
    """
    name = " ".join(split_words(label))
    if negation := _NEGATION.fullmatch(name):
        stem = negation[1][:_STEM_LENGTH]
        is_negated = all(
            any(word.startswith(stem) for word in split_words(other_label))
            for other_label in labels
            if other_label != label
        )
        if is_negated:
            return True
    if counterpart := _COUNTERPARTS.get(name):
        other_labels = [normalize_key(other) for other in labels if other != label]
        return all(re.fullmatch(counterpart, other) for other in other_labels)
    is_minus_sign = label.endswith("-") and f"{label[:-1]}+" in labels
    return is_minus_sign or bool(_NEGATIVE_NAME.fullmatch(name))


def _is_healthy_name(name: str) -> bool:
    words = set(split_words(name)) - _NEUTRAL_WORDS
    return bool(words) and all(map(_HEALTHY_WORD.fullmatch, words))


def _has_healthy_word(label: str) -> bool:
    words = _NORMAL_TENSION.sub("", " ".join(split_words(label))).split()
    return any(map(_HEALTHY_WORD.fullmatch, words))
