"""The classifier registry: the bundled classifiers and those activated from studies."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import Executable, delete, null, select, union_all
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from retinome.backend.store import Store
from retinome.classifiers.loader import load_bundled_classifiers, parse_trained_model
from retinome.classifiers.trained_model import NO_PROVENANCE_REASON, Description, TrainedModel
from retinome.db.models.studies import ClassifierRow, RetiredClassifierRow
from retinome.errors import ConflictError, InvalidInputError, NotFoundError

CLASSIFIER_NOT_FOUND_MESSAGE = "No classifier has this name."
ValidClassifierName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=64)]
"""A name that is safe in URLs, file names and column names."""

# One round trip gives (name, version) for stored classifiers and (name, NULL) for retired ones.
_SELECT_STORED_AND_RETIRED: Executable = union_all(
    select(ClassifierRow.name, ClassifierRow.version), select(RetiredClassifierRow.name, null())
).order_by("name")
_classifier_cache: dict[str, TrainedModel] = {}
"""This process's active stored classifiers, by version, which is a hash of the whole file."""


class ClassifierEntry(Description):
    """A classifier's description, with its status and its source."""

    status: Literal["active", "retired"]
    bundled: bool
    study: str | None = None
    """The id of the study that trained it; null once that study is deleted."""
    created_at: datetime | None = None


def list_classifiers(session: Session) -> list[ClassifierEntry]:
    """Return all classifiers. A stored one shadows a bundled one of the same name."""
    retired_names = set(session.scalars(select(RetiredClassifierRow.name)))
    fields_by_name = {
        classifier.name: {**dict(classifier.describe()), "bundled": True}
        for classifier in load_bundled_classifiers()
    }
    for row in session.scalars(select(ClassifierRow).order_by(ClassifierRow.created_at)):
        source = {"bundled": False, "study": row.study_id, "created_at": row.created_at}
        fields_by_name[row.name] = {**row.description, **source}
    return [
        ClassifierEntry.model_validate(
            {**fields, "status": "retired" if name in retired_names else "active"}
        )
        for name, fields in fields_by_name.items()
    ]


def get_classifier(session: Session, name: str) -> ClassifierEntry:
    """Return the entry of the classifier `name`, or raise NotFoundError."""
    entry = next((entry for entry in list_classifiers(session) if entry.name == name), None)
    if entry is None:
        raise NotFoundError(CLASSIFIER_NOT_FOUND_MESSAGE)
    return entry


def add_classifier(session: Session, classifier: TrainedModel, study_id: str) -> None:
    """Store and activate `classifier`. Adding the same version again only activates it."""
    if classifier.modality is None:
        raise InvalidInputError(
            f"The classifier cannot be applied to images: {NO_PROVENANCE_REASON}."
        )
    name = classifier.name
    versions_by_name = {entry.name: entry.version for entry in list_classifiers(session)}
    if name not in versions_by_name:
        row = ClassifierRow(
            name=name,
            version=classifier.version,
            description=classifier.describe().model_dump(mode="json"),
            file=classifier.to_bytes(),
            study_id=study_id,
        )
        session.add(row)
    elif versions_by_name[name] != classifier.version:
        raise ConflictError(f"Another classifier is named {name}. Pass a different `name`.")
    set_retired(session, name, retired=False)


def set_retired(session: Session, name: str, *, retired: bool) -> None:
    """Retire the classifier `name`, or activate it if `retired` is False."""
    get_classifier(session, name)
    session.execute(delete(RetiredClassifierRow).where(RetiredClassifierRow.name == name))
    if retired:
        session.add(RetiredClassifierRow(name=name))


def update_retirement(store: Store, name: str, *, retired: bool) -> ClassifierEntry:
    """Commit `set_retired`, tolerating concurrent requests, and return the updated entry."""
    # IntegrityError means that a concurrent request has already retired the classifier.
    with suppress(IntegrityError), store.transaction() as session:
        set_retired(session, name, retired=retired)
    with store.transaction() as session:
        return get_classifier(session, name)


def delete_classifier(session: Session, name: str) -> None:
    """Delete the stored classifier `name`. Raises ConflictError if it is bundled."""
    if get_classifier(session, name).bundled:
        raise ConflictError(f"The bundled classifier {name} cannot be deleted. Retire it instead.")
    set_retired(session, name, retired=False)
    session.execute(delete(ClassifierRow).where(ClassifierRow.name == name))


def read_classifier_file(session: Session, name: str) -> bytes:
    """Return the `classifier.json` of the classifier `name`."""
    get_classifier(session, name)
    if data := session.scalar(select(ClassifierRow.file).filter_by(name=name)):
        return data
    bundled_by_name = {classifier.name: classifier for classifier in load_bundled_classifiers()}
    return bundled_by_name[name].to_bytes()


def load_active_classifiers(session: Session) -> list[TrainedModel]:
    """Return the active classifiers, reading only the files that this process has not cached.

    Workers call it for every analysis, so that a change to the registry applies immediately.
    """
    rows = session.connection().execute(_SELECT_STORED_AND_RETIRED).all()
    retired_names = {name for name, version in rows if version is None}
    names_by_version = {version: name for name, version in rows if name not in retired_names}
    for version in _classifier_cache.keys() - names_by_version.keys():
        del _classifier_cache[version]
    for version in names_by_version.keys() - _classifier_cache.keys():
        if data := session.scalar(select(ClassifierRow.file).filter_by(version=version)):
            _classifier_cache[version] = parse_trained_model(data)
    classifiers: dict[str, TrainedModel] = {item.name: item for item in load_bundled_classifiers()}
    for version, name in names_by_version.items():
        if version in _classifier_cache:
            classifiers[name] = _classifier_cache[version]
    return [classifier for name, classifier in classifiers.items() if name not in retired_names]
