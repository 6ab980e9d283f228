"""The request handling that /v1/associations and /v1/reference-fits share."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from anyio import to_thread
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from retinome.backend.table_jobs import TableJobKind, submit_table_job
from retinome.db.models.table_jobs import TableJobRow
from retinome.errors import ConflictError, InvalidInputError, TooLargeError
from retinome_api import job_actions
from retinome_api.auth import Caller
from retinome_api.dependencies import AppContext
from retinome_api.error_examples import COHORT_NOT_FOUND, NOT_A_FORM
from retinome_api.long_poll import Preference
from retinome_api.multipart.form import MultipartForm
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import make_download_headers, make_report_response
from retinome_api.schemas.common import get_job_fields
from retinome_api.schemas.studies import estimate_progress
from retinome_api.schemas.table_jobs import TableJobView
from retinome_api.signed_urls import create_url_signer

_MEDIA_TYPES = {".csv": "text/csv", ".json": "application/json", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class TableJobResource[View: TableJobView]:
    """The jobs of `kind` under `path`, which are submitted with `form` and shown as `view_type`."""

    kind: TableJobKind
    path: str
    form: MultipartForm[Any]
    view_type: type[View]

    def describe_submission(self, example_request: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments of the submission's route."""
        json_body = {
            "schema": self.form.field_model.model_json_schema(),
            "example": example_request,
        }
        return {
            "path": self.path,
            "status_code": 202,
            "response_description": "Accepted and stored. Its URL is in `Location`.",
            "openapi_extra": self.form.describe_request_body({"application/json": json_body}),
            "responses": {
                200: {
                    "model": self.view_type,
                    "description": "It has finished.",
                    **get_example(self.kind.name),
                },
                202: get_example(f"queued_{self.kind.name}"),
                **describe_error_responses(
                    COHORT_NOT_FOUND,
                    NOT_A_FORM,
                    ConflictError("3 of the 24 analyses of the cohort have not finished."),
                    TooLargeError("The upload is larger than the limit of 128 MB."),
                    InvalidInputError("labels.csv has no column 'patient'."),
                ),
            },
        }

    def describe_responses(
        self, example_name: str | None, *errors: ConflictError
    ) -> dict[Any, Any]:
        """Return the `responses` of a route on one job, with the example `example_name` if any."""
        responses = describe_error_responses(self.kind.make_not_found_error(), *errors)
        return {200: get_example(example_name), **responses} if example_name else responses

    def describe_file_responses(self) -> dict[Any, Any]:
        """Return the `responses` of the route of a job's files."""
        conflict = ConflictError(f"The {self.kind.display_name} has no result: it is running.")
        example = get_example(f"{self.kind.name}_report", "text/html")
        example["content"] |= {
            media_type: {"example": "..."} for media_type in _MEDIA_TYPES.values()
        }
        return {200: example, **self.describe_responses(None, conflict)}

    async def submit_job(
        self,
        request: Request,
        response: Response,
        context: AppContext,
        caller: Caller,
        prefer: Preference,
    ) -> View:
        """Commit and dispatch the job in `request`, and return it after the wait in `prefer`."""
        async with self.form.parse_form_or_json(request) as (fields, uploads):

            def commit_and_dispatch() -> View:
                upload = uploads["table"][0] if uploads else None
                row = submit_table_job(context.store, self.kind, fields, upload, caller.actor)
                caller.is_audited = True
                job_actions.dispatch_new_job(context, row.job)
                return self.view_type.model_validate(
                    self._get_fields(context, row, caller) | {"result": None}
                )

            view = await to_thread.run_sync(commit_and_dispatch, limiter=context.bulk_limiter)
        load_view = partial(self._load_view, context, view.id, caller)
        return await job_actions.respond_to_submission(
            context, view, load_view, location=view.links.self, prefer=prefer, response=response
        )

    def list_jobs(
        self,
        context: AppContext,
        caller: Caller,
        cohort_id: str | None,
        cursor: str | None,
        limit: int,
    ) -> dict[str, Any]:
        """Return the fields of a page of the jobs on `cohort_id`, or of all jobs."""
        with context.store.transaction() as session:
            rows, next_cursor = self.kind.list_rows(
                session, cohort_id=cohort_id, cursor=cursor, limit=limit
            )
        items = [self._get_fields(context, row, caller) for row in rows]
        return {"items": items, "next_cursor": next_cursor}

    async def read_job(
        self,
        job_id: str,
        response: Response,
        context: AppContext,
        caller: Caller,
        prefer: Preference,
    ) -> View:
        """Return the job `job_id` after the wait in `prefer`."""
        load_view = partial(self._load_view, context, job_id, caller)
        view = await run_in_threadpool(load_view)
        return await context.notifier.apply_wait_preference(view, load_view, prefer, response)

    def read_file(self, job_id: str, file_name: str, context: AppContext) -> Response:
        """Return the output `file_name` of `job_id`: the report inline, any other as attachment."""
        with context.store.transaction() as session:
            content = self.kind.read_file(session, job_id, file_name)
        if media_type := _MEDIA_TYPES.get(PurePosixPath(file_name).suffix):
            headers = make_download_headers("attachment", file_name)
            return Response(content, headers=headers, media_type=media_type)
        return make_report_response(content)

    def cancel_job(self, job_id: str, context: AppContext, caller: Caller) -> View:
        """Cancel `job_id` and return it."""
        load_view = partial(self._load_view, context, job_id, caller)
        return job_actions.cancel_job(
            context, job_id, self.kind.display_name, self.kind.get_row, load_view
        )

    def _load_view(self, context: AppContext, job_id: str, caller: Caller) -> View:
        with context.store.transaction() as session:
            row, result = self.kind.get_row(session, job_id), None
            if row.job.status == "succeeded":
                result = json.loads(self.kind.read_file(session, job_id, self.kind.file_names[0]))
        return self.view_type.model_validate(
            self._get_fields(context, row, caller) | {"result": result}
        )

    def _get_fields(self, context: AppContext, row: TableJobRow, caller: Caller) -> dict[str, Any]:
        signer, path = create_url_signer(context, caller.actor.name), f"{self.path}/{row.id}"
        file_names = self.kind.file_names if row.job.status == "succeeded" else ()
        files = {name: signer.sign_path(f"{path}/{name}") for name in file_names}
        return {
            **get_job_fields(row.job),
            "design": {
                key: value for key, value in row.request.items() if key not in ("cohort", "name")
            },
            "cohort": row.cohort_id,
            "progress": estimate_progress(row.job),
            "links": {"self": path, "report": files.get("report.html"), "files": files},
        }
