"""The OCTA layer that free text or a file's name specifies."""

import re
from dataclasses import replace
from pathlib import PurePath

from retinome.images.image import FileNameLayer, Image
from retinome.images.projections import DEFAULT_PROJECTION

PATTERNS_BY_LAYER = {
    "ilm_opl": re.compile(r"superficial|inner retina|\b(svc|svp|scp|ilm (to )?[io]pl)\b"),
    "deep": re.compile(r"\b(deep|dvc|dvp|dcp|ipl (to )?opl)\b"),
    "opl_bm": re.compile(r"outer retina|avascular|\bopl (to )?(br?m|rpe)\b"),
}
"""They apply to the result of `normalize_name`."""

_CAMEL_CASE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CHOROID_PATTERN = re.compile(r"choriocap\w*|\bchoroid\b")
_UNRELATED_PHRASE_PATTERN = re.compile(r"deep learning|avascular (zone|area)")
# A directory's name must have no other word, since it applies to every file in it.
_LAYER_DIRECTORY_PATTERN = re.compile(
    r"(octa )?(deep|dvc|dvp|dcp|outer|avascular|choriocapillaris|choroid)"
    r"( (capillary|vascular|retina|plexus|complex|layer|slab))*"
)


def normalize_name(name: str) -> str:
    """Return `name` in lower case, with a space for each run of characters other than letters."""
    return re.sub(r"[\W\d_]+", " ", name.lower())


def find_file_name_layer(path: PurePath) -> FileNameLayer | None:
    """Return the layer that the stem of `path` names, if it is only one and not the superficial.

    If the stem names no layer, the name of its directory decides.
    """
    layers = _find_layers(_split_words(path.stem))
    directory_name = _split_words(path.parent.name)
    if not layers and _LAYER_DIRECTORY_PATTERN.fullmatch(directory_name):
        layers = _find_layers(directory_name)
    return "deep" if layers == {"deep"} else "outer" if layers == {"opl_bm"} else None


def apply_file_name(image: Image, path: PurePath) -> Image:
    """Return `image`, which was not given as a projection, with the layer that `path` names.

    A slab in the header takes precedence. The name never decides the modality.
    """
    has_slab = image.slab or image.projections.keys() - {DEFAULT_PROJECTION}
    return replace(image, file_name_layer=None if has_slab else find_file_name_layer(path))


def _find_layers(words: str) -> set[str]:
    """Return the keys of PATTERNS_BY_LAYER that `words` names. The choroid counts as `opl_bm`."""
    words = _CHOROID_PATTERN.sub("outer retina", _UNRELATED_PHRASE_PATTERN.sub("", words))
    return {layer for layer, pattern in PATTERNS_BY_LAYER.items() if pattern.search(words)}


def _split_words(name: str) -> str:
    return normalize_name(_CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", name)).strip()
