"""ASGI middleware that gives each request an id, a log record and Prometheus samples."""

import logging
import time

from prometheus_client import Counter, Histogram
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from retinome.backend.log_config import bind_log_context
from retinome.db.models.base import generate_id
from retinome_api.problems import handle_error

log = logging.getLogger(__name__)

_REQUEST_COUNTER = Counter(
    "retinome_http_requests", "HTTP requests completed.", ["method", "route", "status"]
)
_DURATION_HISTOGRAM = Histogram(
    "retinome_http_request_seconds", "Duration of HTTP requests.", ["method", "route"]
)
_MONITORING_ROUTES = ("/healthz", "/readyz", "/metrics")


class ObservabilityMiddleware:
    """Records each request, sets the common headers, and converts uncaught errors to problems."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        start_time = time.perf_counter()
        status = 0  # Until the response starts.
        # A client's own request id is ignored, because it could contain patient data.
        request_id = request.state.request_id = generate_id()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        with bind_log_context(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_headers)
            except Exception as error:
                if status:
                    raise
                error_response = await handle_error(request, error)
                await error_response(scope, receive, send_with_headers)
            finally:
                _record_request(request, status, time.perf_counter() - start_time)


def _record_request(request: Request, status: int, duration_s: float) -> None:
    # The route template is recorded instead of the URL, which may contain a patient reference.
    route = getattr(request.scope.get("route"), "path", "(other)")
    _REQUEST_COUNTER.labels(request.method, route, status).inc()
    _DURATION_HISTOGRAM.labels(request.method, route).observe(duration_s)
    caller = getattr(request.state, "caller", None)
    log_fields = {
        "method": request.method,
        "route": route,
        "status": status,
        "s": round(duration_s, 3),
        "key": caller and caller.actor.name,
    }
    level = logging.DEBUG if route in _MONITORING_ROUTES else logging.INFO
    log.log(level, "request", extra=log_fields)
