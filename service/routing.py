"""Request checks that FastAPI omits: unknown query parameters, and the full Allow header."""

from collections import Counter

from fastapi import Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header, Path
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.exceptions import HTTPException

from elengine.core.errors import ErrorDetail, InvalidSpecification
from service.problems import build_problem_response

MAX_QUOTED_CHARACTERS = 100

_query_names_by_route: dict[str, frozenset[str]] = {}


def check_query_parameters(request: Request) -> None:
    """Raise `InvalidSpecification` for a query parameter that is undeclared or repeated."""
    if not request.query_params:
        return
    known_names, error_details = _get_query_names(request.scope["route"]), []
    names = Counter(name for name, _ in request.query_params.multi_items())
    for name, count in names.items():
        if name not in known_names:
            message = (
                f"There is no query parameter '{name[:MAX_QUOTED_CHARACTERS]}'; this route takes "
                f"{', '.join(sorted(known_names)) or 'none'}."
            )
            error_details.append(ErrorDetail(message))
        elif count > 1:
            error_details.append(ErrorDetail(f"Give the query parameter '{name}' only once."))
    if error_details:
        raise InvalidSpecification.from_details(error_details)


async def handle_method_not_allowed(request: Request, error: Exception) -> Response:
    """Return a 405 whose Allow lists the methods of every route that matches the path."""
    assert isinstance(error, HTTPException)
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    methods = {
        method
        for route in iter_route_contexts(request.app.routes)
        if route.methods and route.path_regex.match(path)
        for method in route.methods
    } or {"GET"}  # the static files of /docs
    if "GET" in methods:
        methods.add("HEAD")
    return build_problem_response(HTTPException(405, headers={"Allow": ", ".join(sorted(methods))}))


def _get_query_names(route: APIRoute) -> frozenset[str]:
    if route.name not in _query_names_by_route:
        _query_names_by_route[route.name] = frozenset(
            parameter.alias
            for parameter in get_flat_params(route.dependant)
            if not isinstance(parameter.field_info, Header | Path)
        )
    return _query_names_by_route[route.name]
