"""Refusals as RFC 9457 problem documents."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from elengine.contract.suggestions import suggest_spelling
from elengine.contract.wire import Record
from elengine.core.errors import MAX_REPORTED_ROWS, ErrorDetail, InvalidSpecification, Refusal


class ProblemDetail(Record):
    message: str
    pointer: str | None = None
    """Where in the analysis, or else in the request, as a JSON pointer."""
    column: str | None = None
    rows: list[int] | None = None
    """The first 20 invalid rows, counted from 1 over the data rows."""


class Problem(Record):
    """Why there is no result."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: list[ProblemDetail] = []
    smallest_group: int | None = None
    """If rows were read: the fewest subjects in a selection, group or level of them."""

    @classmethod
    def from_error(cls, refusal: Refusal) -> Problem:
        return cls(
            type=f"urn:elengine:problem:{refusal.code}",
            title=refusal.code.replace("_", " ").capitalize(),
            status=refusal.status,
            code=refusal.code,
            detail=refusal.message,
            errors=[ProblemDetail(**vars(error_detail)) for error_detail in refusal.error_details],
            smallest_group=refusal.smallest_group,
        )


def convert_validation_errors(
    errors: Iterable[Mapping[str, Any]], document: Any, pointer_prefix: str = ""
) -> Refusal:
    """Convert Pydantic's validation `errors` for `document` to a refusal, omitting input values."""
    error_details, cell_location = [], None
    for error in islice(errors, MAX_REPORTED_ROWS):
        pointer = pointer_prefix + _build_json_pointer(
            error["loc"], document, error["type"] == "missing"
        )
        if _is_invalid_cell(error):
            cell_location = error["loc"][:-1]
        elif error["loc"][:-1] == cell_location and error["loc"][-1:] in _CELL_BRANCHES:
            continue
        message = _get_message(error)
        prefix = f"{pointer}: " if pointer else ""
        suggestion = suggest_spelling(error.get("ctx", {}).get("tag"))
        error_details.append(ErrorDetail(f"{prefix}{message.rstrip('.')}.{suggestion}", pointer))
    return InvalidSpecification.from_details(error_details)


def convert_parameter_errors(errors: Iterable[Mapping[str, Any]]) -> Refusal:
    """Convert Pydantic's validation `errors` for named parameters to a refusal."""
    return InvalidSpecification.from_details(
        [ErrorDetail(f"{error['loc'][-1]}: {error['msg']}.") for error in errors]
    )


_MESSAGE_OVERRIDES = {
    "missing": "This field is required",
    "extra_forbidden": "There is no such field; check its spelling",
    "model_type": "This must be a JSON object",
    "model_attributes_type": "This must be a JSON object",
}


# The location tags of the `Cell` union's branches after the first; each repeats the same error.
_CELL_BRANCHES = (("constrained-int",), ("float",), ("str",))
# The fields that some kinds and outcome types take, and others do not.
_SHARED_FIELDS = (
    *("subject", "cluster", "sampling_weights", "covariance", "calibration", "diagnostics"),
    *("event", "entry", "lower", "upper", "sensitivity", "masked_outliers"),
    *("adjustment", "baseline_constraints", "subgroup_effects", "concordance"),
)


def _is_invalid_cell(error: Mapping[str, Any]) -> bool:
    """Return whether `error` is that of the first branch of the `Cell` union."""
    return bool(error["type"] == "bool_type" and error["loc"][-1:] == ("bool",))


def _get_message(error: Mapping[str, Any]) -> str:
    if _is_invalid_cell(error):
        return "This must be text, a number, true or false"
    if error["type"] == "extra_forbidden" and error["loc"][-1] in _SHARED_FIELDS:
        return "There is no such field here; docs/field-combinations.md shows where it is supported"
    return str(_MESSAGE_OVERRIDES.get(error["type"], error["msg"])).removeprefix("Value error, ")


def _build_json_pointer(location: tuple[int | str, ...], document: Any, is_missing: bool) -> str:
    """Return the JSON pointer of `location` in `document`, skipping union branch tags."""
    segments = []
    for depth, segment in enumerate(location, start=1):
        is_object_key = isinstance(document, Mapping) and segment in document
        is_index = isinstance(document, list) and isinstance(segment, int)
        if is_object_key or (is_index and int(segment) < len(document)):
            document = document[segment]
            segments.append(segment)
        elif is_missing and depth == len(location):
            segments.append(segment)
    return "".join("/" + str(segment).replace("~", "~0").replace("/", "~1") for segment in segments)
