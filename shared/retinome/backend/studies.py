"""Submission of studies, queries on them, and loading of their plans for the worker."""

from collections.abc import Mapping

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import InstrumentedAttribute, Session

from retinome.backend import audit
from retinome.backend.classifiers import (
    ClassifierEntry,
    ValidClassifierName,
    add_classifier,
    get_classifier,
)
from retinome.backend.cohorts.labels import MAX_INLINE_TABLE_MB, check_table_size
from retinome.backend.cohorts.repository import (
    touch_cohort,
)
from retinome.backend.jobs.cleanup import begin_job_transaction
from retinome.backend.jobs.queue import check_queue_capacity, enqueue_job
from retinome.backend.store import Store
from retinome.backend.table_sources import (
    MAX_QUEUED_STUDIES,
    ResourceId,
    TableRequest,
    TableSource,
    load_cohort_source,
    load_table,
    make_study_lane_job,
    parse_source,
    read_upload_source,
)
from retinome.classifiers.loader import parse_trained_model
from retinome.db.models.base import generate_id
from retinome.db.models.jobs import PRIORITY_BULK
from retinome.db.models.studies import StudyResultRow, StudyRow
from retinome.db.pagination import paginate_query
from retinome.errors import ConflictError, InvalidInputError, NotFoundError
from retinome.inputs.uploads import Upload
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.loader import check_labels
from retinome.studies.outputs.archive import collect_study_files, unpack_files
from retinome.studies.plan import StudyPlan, plan_study
from retinome.studies.recipes import RECIPES, get_recipe

STUDY_NOT_FOUND_MESSAGE = "No study has this id. It may have been deleted."


# The class name is the title of the request body in the OpenAPI document.
class StudyOrder(Design, TableRequest):
    """A study request: the data source, the roles of its columns, and the recipe."""

    cohort: ResourceId | None = None
    """The id of a cohort with labels. Give this, or upload `table`."""
    external_cohort: ResourceId | None = None
    """The id of a cohort of other subjects, for external validation."""
    recipe: str = Field("default", json_schema_extra={"enum": [*RECIPES]})
    """See GET /v1/studies/recipes."""
    name: ValidClassifierName | None = None
    """The classifier's name."""


def get_study(session: Session, study_id: str) -> StudyRow:
    """Return the study `study_id`, or raise NotFoundError."""
    study = session.get(StudyRow, study_id)
    if study is None:
        raise NotFoundError(STUDY_NOT_FOUND_MESSAGE)
    return study


def list_studies(
    session: Session, *, cohort_id: str | None = None, cursor: str | None, limit: int
) -> tuple[list[StudyRow], str | None]:
    """Return a page of the studies of `cohort_id`, or of all studies, and the next cursor."""
    query = select(StudyRow).filter_by(cohort_id=cohort_id) if cohort_id else select(StudyRow)
    return paginate_query(session, query, StudyRow.id, cursor, limit)


def read_report_html(session: Session, study_id: str) -> str:
    """Return the HTML report of `study_id`. Raises ConflictError unless it has succeeded."""
    return _read_result_column(session, study_id, StudyResultRow.report_html)


def read_findings_json(session: Session, study_id: str) -> str:
    """Return the `study.json` of `study_id`. Raises ConflictError unless it has succeeded."""
    return _read_result_column(session, study_id, StudyResultRow.findings)


def read_study_files(session: Session, study_id: str) -> dict[str, bytes]:
    """Return the files of `study_id` by path. Raises ConflictError unless it has succeeded."""
    study_json = read_findings_json(session, study_id)
    if (row := session.get(StudyResultRow, study_id)) is None:
        raise NotFoundError(STUDY_NOT_FOUND_MESSAGE)
    other_files = unpack_files(row.files) if row.files else {}
    return collect_study_files(study_json, row.report_html, row.classifier, other_files)


def activate_study_classifier(
    store: Store, study_id: str, name: str | None, actor: audit.Actor
) -> ClassifierEntry:
    """Register the classifier of `study_id` under `name`, or its own, and return its entry."""
    try:
        with store.transaction() as session:
            data = _read_result_column(session, study_id, StudyResultRow.classifier)
            classifier = parse_trained_model(data)
            if name:
                classifier = classifier.copy_with(name=name)
            add_classifier(session, classifier, study_id)
            audit.record_event(session, actor, "activate_classifier", classifier.name)
            return get_classifier(session, classifier.name)
    except IntegrityError as error:
        raise ConflictError(
            f"A concurrent request took the classifier's name or deleted study {study_id}. Retry."
        ) from error


def submit_study(
    store: Store, request: StudyOrder, uploads: Mapping[str, Upload], actor: audit.Actor
) -> StudyRow:
    """Validate and commit `request`, and return its study. The caller dispatches the job.

    `uploads` has the uploaded tables by part name: "table", "external_table", both or neither.
    """
    settings, recipe = store.settings, get_recipe(request.recipe)
    design = Design(**request.model_dump(include=set(Design.model_fields)))
    with store.transaction() as session:
        check_queue_capacity(session, "studies", PRIORITY_BULK, MAX_QUEUED_STUDIES)
    size_mb = sum(check_table_size(upload, settings.max_table_mb) for upload in uploads.values())
    sources = _collect_sources(store, request, uploads)
    study_id = generate_id()
    study = StudyRow(
        id=study_id,
        name=request.name or f"{recipe.name}-{study_id[-6:]}",
        recipe=recipe.name,
        design=design.model_dump(),
        sheets={part: source.file_name for part, source in sources.items()},
        cohort_id=request.cohort,
        external_cohort_id=request.external_cohort,
    )
    # Only inexpensive checks run here. The worker validates large tables and cohort results.
    if request.cohort:
        check_labels(parse_source(sources["table"], design.columns), design)
    elif size_mb <= MAX_INLINE_TABLE_MB and not request.external_cohort:
        _build_plan(store, study, sources)
    files = {part: source.data for part, source in sources.items()}
    with begin_job_transaction(store, study_id, files) as session:
        # The rows are locked in id order, to prevent deadlocks.
        for cohort_id in sorted(filter(None, (request.cohort, request.external_cohort))):
            touch_cohort(session, cohort_id)
        study.job = enqueue_job(session, make_study_lane_job(store, study_id, "study", actor))
        session.add(study)
        audit.record_event(session, actor, "submit_study", study_id)
    return study


def load_plan(store: Store, study: StudyRow) -> StudyPlan:
    """Return the plan of `study`, from its stored tables and its cohorts' results."""
    cohort_ids = {"table": study.cohort_id, "external_table": study.external_cohort_id}
    sources = {
        part: TableSource(file_name, store.storage.read(study.id, part), cohort_ids[part])
        for part, file_name in study.sheets.items()
    }
    return _build_plan(store, study, sources)


def _read_result_column[Value](
    session: Session, study_id: str, column: InstrumentedAttribute[Value]
) -> Value:
    if (status := get_study(session, study_id).job.status) != "succeeded":
        raise ConflictError(f"The study has no result: it is {status}.")
    if (value := session.scalar(select(column).where(StudyResultRow.study_id == study_id))) is None:
        raise NotFoundError(STUDY_NOT_FOUND_MESSAGE)
    return value


def _collect_sources(
    store: Store, request: StudyOrder, uploads: Mapping[str, Upload]
) -> dict[str, TableSource]:
    """Return the source of each table of `request`, by part name."""
    if bool(request.cohort) == ("table" in uploads):
        raise InvalidInputError("Give either the id of a `cohort`, or a file named `table`.")
    if request.external_cohort and "external_table" in uploads:
        raise InvalidInputError("Give `external_cohort` or `external_table`, not both.")
    if request.cohort and request.cohort == request.external_cohort:
        raise InvalidInputError(
            "`external_cohort` equals `cohort`. It must be another cohort, of other subjects."
        )
    sources = {part: read_upload_source(upload) for part, upload in uploads.items()}
    for part, cohort_id in (("table", request.cohort), ("external_table", request.external_cohort)):
        if cohort_id:
            sources[part] = load_cohort_source(store, cohort_id)
    return sources


def _build_plan(store: Store, study: StudyRow, sources: Mapping[str, TableSource]) -> StudyPlan:
    design = Design(**study.design)
    tables = {part: load_table(store, source, design.columns) for part, source in sources.items()}
    recipe = get_recipe(study.recipe)
    return plan_study(tables["table"], design, recipe, tables.get("external_table"))
