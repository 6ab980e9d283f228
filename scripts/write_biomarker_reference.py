"""Generate docs/biomarker-reference.md from the biomarker catalog.

python -m scripts.write_biomarker_reference
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from retinome.biomarkers.catalog import (
    BIOMARKER_SPECS,
    CATALOG,
    FEATURE_SETS,
    STRUCTURE_DESCRIPTIONS,
    BiomarkerSpec,
    list_biomarker_names,
)
from retinome.biomarkers.regions import REGION_DESCRIPTIONS
from retinome.constants import MODALITIES

PAGE_PATH = Path(__file__).parents[1] / "docs/biomarker-reference.md"


def render_page() -> str:
    """Return the reference page as Markdown."""
    return "\n".join([*_render_introduction(), *_render_families()]) + "\n"


def _render_introduction() -> Iterator[str]:
    counts = ", ".join(
        f"{len(list_biomarker_names(modality))} for `{modality}`" for modality in MODALITIES
    )
    yield "# Biomarker reference\n"
    yield "Generated from the catalogue by `python -m scripts.write_biomarker_reference`."
    yield f"The number of biomarkers is {counts}."
    yield "[Biomarkers](biomarkers.md) explains the methods and the ICC, and"
    yield "[References](references.md) identifies the papers.\n"
    yield "A name is `<structure>.<region>.<measure>`.\n"
    for heading, descriptions in (
        ("Structure", STRUCTURE_DESCRIPTIONS),
        ("Region", REGION_DESCRIPTIONS),
    ):
        yield f"| {heading} | Meaning |\n|---|---|"
        yield from (f"| `{name}` | {description} |" for name, description in descriptions.items())
        yield ""


def _render_families() -> Iterator[str]:
    # Keyed by family, then by the measure's identity, because measure names are not unique.
    families: dict[str, dict[int, list[BiomarkerSpec]]] = defaultdict(lambda: defaultdict(list))
    for spec in BIOMARKER_SPECS:
        families[spec.measure.family][id(spec.measure)].append(spec)
    for family, specs_by_measure in families.items():
        yield f"## {family.capitalize()}\n"
        for specs in specs_by_measure.values():
            yield from _render_measure(specs)


def _render_measure(specs: list[BiomarkerSpec]) -> Iterator[str]:
    measure = specs[0].measure
    yield f"### `{measure.name}`\n"
    yield f"{measure.definition} Source: {measure.source}. Version {measure.version}.\n"
    yield "| Name | Unit | Modality and ICC | Set |\n|---|---|---|---|"
    for spec in specs:
        iccs = CATALOG[spec.name].icc_by_modality
        modalities = ", ".join(
            f"{modality} {iccs[modality]:.2f}" if modality in iccs else modality
            for modality in spec.modalities
        )
        set_names = ", ".join(name for name, names in FEATURE_SETS.items() if spec.name in names)
        yield f"| `{spec.name}` | {spec.unit.symbol} | {modalities} | {set_names} |"
    yield ""


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), encoding="utf-8")
