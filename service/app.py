"""The FastAPI application, and its OpenAPI document."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from elengine import __version__
from service import problems, routing
from service.gateway import Gateway
from service.middleware import RequestLoggingMiddleware, RootPathMiddleware
from service.routes import batches, datasets, health, jobs, labels, outputs
from service.routes.openapi import PROBLEM_RESPONSES
from service.schemas import BatchRequest

DESCRIPTION = (
    "Empirical-likelihood inference and influence diagnostics for censored and longitudinal data."
)


def create_app(gateway: Gateway | None) -> FastAPI:
    """Create the application. If `gateway` is None, it can only generate its OpenAPI document."""
    app = FastAPIOffline(
        title="elengine",
        version=__version__,
        description=DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway = gateway
    app.add_middleware(RequestLoggingMiddleware)
    app.add_middleware(RootPathMiddleware, root_path=gateway.settings.root_path if gateway else "")
    app.add_exception_handler(405, routing.handle_method_not_allowed)
    for error_type in (HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, problems.handle_exception)
    for route_module in (datasets, jobs, labels, outputs, batches, health):
        app.include_router(route_module.router, responses=PROBLEM_RESPONSES)
    generate_openapi = app.openapi
    app.openapi = cache(lambda: _extend_openapi_document(generate_openapi()))  # type: ignore[method-assign]
    return app


def _extend_openapi_document(document: dict[str, Any]) -> dict[str, Any]:
    """Add the schemas of manually parsed request bodies, and the problem media type."""
    _, request_schemas = models_json_schema(
        [(BatchRequest, "validation")], ref_template="#/components/schemas/{model}"
    )
    schemas = document["components"]["schemas"]
    if duplicate_names := schemas.keys() & request_schemas["$defs"].keys():
        raise RuntimeError(f"Requests and results must not share a class name: {duplicate_names}")
    document["components"]["schemas"] = dict(sorted((schemas | request_schemas["$defs"]).items()))
    for operations in document["paths"].values():
        for operation in operations.values():
            for status in PROBLEM_RESPONSES:
                schema = {"$ref": "#/components/schemas/Problem"}
                operation["responses"][status]["content"] = {
                    problems.MEDIA_TYPE: {"schema": schema}
                }
    return document
