"""/v1/biomarkers: the biomarker catalog."""

from retinome.base_schema import Schema
from retinome.biomarkers.catalog import (
    CATALOG,
    DEFINITIONS_VERSION,
    Biomarker,
    list_biomarker_names,
)
from retinome.exports.display_text import format_biomarker_name
from retinome.request_metadata import ModalityInput
from retinome_api.openapi_examples import get_example
from retinome_api.router_factory import create_protected_router

router = create_protected_router("Biomarkers", is_audited=False)


class Catalogue(Schema):
    """Biomarker definitions, with the version of the whole catalog."""

    version: str
    items: list[Biomarker]
    labels: dict[str, str]
    """The display text of each name."""


@router.get("/v1/biomarkers", responses={200: get_example("catalogue")})
def list_biomarkers(modality: ModalityInput | None = None) -> Catalogue:
    """Return the unit and definition of every biomarker, or of those of one `modality`."""
    names = list_biomarker_names(modality) if modality else list(CATALOG)
    return Catalogue(
        version=DEFINITIONS_VERSION,
        items=[CATALOG[name] for name in names],
        labels={name: format_biomarker_name(name) for name in names},
    )
