"""/v1/classifiers: list, download, activate, retire and delete."""

from typing import Annotated

from fastapi import Path, Response
from pydantic import ConfigDict

from retinome.backend import classifiers
from retinome.backend.classifiers import ClassifierEntry, ValidClassifierName
from retinome.backend.studies import activate_study_classifier
from retinome.backend.table_sources import ResourceId
from retinome.base_schema import Schema
from retinome.classifiers.loader import CLASSIFIER_FILE_NAME
from retinome.errors import ConflictError, NotFoundError
from retinome.exports.display_text import format_classifier_name, format_identifier
from retinome.request_metadata import ModalityInput
from retinome_api.auth import CallerDep
from retinome_api.dependencies import AppContextDep
from retinome_api.error_examples import STUDY_NOT_FOUND, STUDY_WITHOUT_RESULT
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import make_download_headers
from retinome_api.router_factory import create_protected_router

router = create_protected_router("Classifiers")
# These routes change the predictions of every caller, so write scope is not enough.
admin_router = create_protected_router("Classifiers", required_scope="admin")

ClassifierName = Annotated[str, Path(description="The `name` that `GET /v1/classifiers` lists.")]
_NOT_FOUND_RESPONSES = describe_error_responses(
    NotFoundError(classifiers.CLASSIFIER_NOT_FOUND_MESSAGE)
)


class Activation(Schema):
    """The request to activate a study's classifier."""

    # Without an example, Swagger UI generates random text that matches each pattern.
    model_config = ConfigDict(extra="forbid", json_schema_extra={"example": {"study": ""}})

    study: ResourceId
    """The id of a study that has succeeded."""
    name: ValidClassifierName | None = None
    """The classifier's name; by default, the study's."""


class Classifiers(Schema):
    """A list of classifiers."""

    items: list[ClassifierEntry]
    labels: dict[str, str]
    """The display text of each classifier's name."""
    class_labels: dict[str, str]
    """The display text of each of their classes."""


@router.get("/v1/classifiers", responses={200: get_example("classifiers")})
def list_classifiers(context: AppContextDep, modality: ModalityInput | None = None) -> Classifiers:
    """Return the bundled and the study classifiers, active or retired, with their metrics."""
    with context.store.transaction() as session:
        entries = classifiers.list_classifiers(session)
    items = [entry for entry in entries if modality in (None, entry.modality)]
    return Classifiers(
        items=items,
        labels={item.name: format_classifier_name(item.name) for item in items},
        class_labels={name: format_identifier(name) for item in items for name in item.classes},
    )


@router.get(
    "/v1/classifiers/{name}", responses={200: get_example("classifier"), **_NOT_FOUND_RESPONSES}
)
def read_classifier(name: ClassifierName, context: AppContextDep) -> ClassifierEntry:
    """Return one classifier, with its metrics."""
    with context.store.transaction() as session:
        return classifiers.get_classifier(session, name)


@router.get(
    f"/v1/classifiers/{{name}}/{CLASSIFIER_FILE_NAME}",
    responses={200: get_example("classifier_file"), **_NOT_FOUND_RESPONSES},
)
def download_classifier(name: ClassifierName, context: AppContextDep) -> Response:
    """Return the file that `retinome analyze --classifier` loads."""
    with context.store.transaction() as session:
        content = classifiers.read_classifier_file(session, name)
    headers = make_download_headers("attachment", CLASSIFIER_FILE_NAME)
    return Response(content, headers=headers, media_type="application/json")


@admin_router.post(
    "/v1/classifiers",
    status_code=201,
    responses={
        201: get_example("classifier"),
        **describe_error_responses(STUDY_NOT_FOUND, STUDY_WITHOUT_RESULT),
    },
)
def add_classifier(
    activation: Activation, response: Response, context: AppContextDep, caller: CallerDep
) -> ClassifierEntry:
    """Activate a study's classifier for later analyses of its modality. Requires admin scope."""
    entry = activate_study_classifier(
        context.store, activation.study, activation.name, caller.actor
    )
    caller.is_audited = True
    response.headers["Location"] = f"/v1/classifiers/{entry.name}"
    return entry


@admin_router.post(
    "/v1/classifiers/{name}/retire", responses={200: get_example("retired"), **_NOT_FOUND_RESPONSES}
)
def retire_classifier(name: ClassifierName, context: AppContextDep) -> ClassifierEntry:
    """Stop using a classifier, bundled or not. Stored results are kept. Requires admin scope."""
    return classifiers.update_retirement(context.store, name, retired=True)


@admin_router.post(
    "/v1/classifiers/{name}/activate",
    responses={200: get_example("classifier"), **_NOT_FOUND_RESPONSES},
)
def activate_classifier(name: ClassifierName, context: AppContextDep) -> ClassifierEntry:
    """Reactivate a retired classifier. Requires admin scope."""
    return classifiers.update_retirement(context.store, name, retired=False)


@admin_router.delete(
    "/v1/classifiers/{name}",
    status_code=204,
    responses={
        **_NOT_FOUND_RESPONSES,
        **describe_error_responses(
            ConflictError("The bundled classifier fundus-dr cannot be deleted. Retire it instead.")
        ),
    },
)
def delete_classifier(name: ClassifierName, context: AppContextDep) -> None:
    """Permanently delete a study's classifier, and free its name. Requires admin scope."""
    with context.store.transaction() as session:
        classifiers.delete_classifier(session, name)
