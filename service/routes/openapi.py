"""OpenAPI fragments for what FastAPI cannot infer from a route's signature."""

from typing import Any

from pydantic import BaseModel

from elengine.contract.problems import Problem

PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "A refusal, with a stable `code`"},
    "5XX": {"model": Problem, "description": "The service is at fault, or unreachable"},
}


def build_request_body_schema(model: type[BaseModel], examples: dict[str, Any]) -> dict[str, Any]:
    """Return the OpenAPI request body of a route that parses `model` manually."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    content = {"application/json": {"schema": schema, "examples": examples}}
    return {"requestBody": {"required": True, "content": content}}


def build_response_schema(media_type: str, description: str) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI 200 response of a route that returns `media_type`."""
    content = {media_type: {"schema": {"type": "string"}}}
    return {200: {"description": description, "content": content}}
