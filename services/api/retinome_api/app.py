"""The FastAPI application factory."""

from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from retinome import __version__
from retinome_api import error_examples, problems, webhook_docs
from retinome_api.dependencies import AppContext
from retinome_api.middleware import ObservabilityMiddleware
from retinome_api.multipart.related import MalformedBodyError
from retinome_api.openapi_examples import insert_examples, iter_operations
from retinome_api.routes import ROUTERS
from retinome_api.stalled_clients import RequestTimeoutError

_DESCRIPTION = """
Send a fundus, IR-SLO or OCTA image; get its masks, biomarkers, predictions and their explanations.
For research use only.

To try it, press **Authorize** and enter your key. Then open **POST /v1/analyses**, choose a file
as `image` and press **Execute**.
"""
_SWAGGER_UI_PARAMETERS = {
    "tryItOutEnabled": True,
    "defaultModelsExpandDepth": 0,
    "displayRequestDuration": True,
    "validatorUrl": None,  # By default Swagger UI sends the document's URL to swagger.io.
}
_CORS_EXPOSED_HEADERS = [
    "Location",
    "Retry-After",
    "Preference-Applied",
    "X-Request-Id",
    "Content-Disposition",
    "ETag",
]
_REQUEST_BODY_ERROR_RESPONSES = problems.describe_error_responses(
    MalformedBodyError("There was an error parsing the body"),
    RequestTimeoutError("The upload stopped for 60 s. Send the request again."),
    error_examples.UPLOAD_TOO_LARGE,
)


def create_app(context: AppContext) -> FastAPI:
    """Return the application, with all routes and middleware bound to `context`."""
    app = FastAPIOffline(
        title="Retinome",
        version=__version__,
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters=_SWAGGER_UI_PARAMETERS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.HANDLED_ERROR_TYPES, problems.handle_error),
    )
    app.state.context = context
    for router in ROUTERS:
        app.include_router(router)
    app.webhooks.include_router(webhook_docs.router)
    app.add_middleware(ObservabilityMiddleware)
    if origins := context.store.settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_CORS_EXPOSED_HEADERS,
        )
    _extend_openapi(app)
    return app


def _extend_openapi(app: FastAPI) -> None:
    """Add the Problem schema, the request body errors and the examples to the OpenAPI document."""
    generate_base_document = app.openapi

    def generate_document() -> dict[str, Any]:
        document = generate_base_document()
        document["components"]["schemas"]["Problem"] = problems.describe_problem_schema()
        for operation in iter_operations(document):
            if "requestBody" in operation:
                for status, response in _REQUEST_BODY_ERROR_RESPONSES.items():
                    operation["responses"].setdefault(str(status), response)
        insert_examples(document)
        return document

    app.openapi = generate_document  # type: ignore[method-assign]
