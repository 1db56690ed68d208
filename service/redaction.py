"""Application of the marks of `elengine.contract.disclosure` to result documents, in place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import NoneType
from typing import Annotated, Any, TypeAliasType, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from elengine.contract.disclosure import AggregateLevel, CellValues, MinimumCount
from elengine.contract.problems import Problem
from elengine.contract.results import AnalysisWarning
from worker.errors import Forbidden

WITHHELD_TEXT = "(withheld)"

type Document = dict[str, Any]


def find_marker[Marker](field: FieldInfo, marker_type: type[Marker]) -> Marker | None:
    return next((marker for marker in field.metadata if isinstance(marker, marker_type)), None)


def iter_readable_fields(record_type: type[BaseModel]) -> Iterator[tuple[str, FieldInfo]]:
    """Yield ("Class.name", field) for `record_type` and the records in its `Aggregate` fields."""
    record_types = [record_type]
    for current_type in record_types:  # breadth first: the list grows during the iteration
        for name, field in current_type.model_fields.items():
            yield f"{current_type.__name__}.{name}", field
            if find_marker(field, AggregateLevel):
                record_types += set(_find_record_types(field.annotation)) - {*record_types, Problem}


@dataclass(frozen=True)
class Redactor:
    """Keeps the `Aggregate` fields of records, and adds `warning` to those that lose output."""

    min_subjects: int
    warning: AnalysisWarning

    def redact_value(self, value: Any, annotation: Any) -> bool:
        """Redact the records in `value`. Return True if the enclosing result needs the warning."""
        needs_warning = False
        for record, record_types in _iter_records(value, annotation):
            if record_types == (Problem,):
                record |= remove_problem_details(record)
            else:
                needs_warning |= self._redact_record(record, _get_fields(record_types))
        return needs_warning

    def _redact_record(self, record: Document, fields: Mapping[str, FieldInfo]) -> bool:
        needs_warning = False
        for name, value in list(record.items()):
            if (field := fields.get(name)) is None:
                del record[name]
            elif not find_marker(field, AggregateLevel):
                record[name] = _get_withheld_value(name, field)
                needs_warning |= value is not None and record[name] is None
            elif value is not None:
                if count_marker := find_marker(field, MinimumCount):
                    count_field = count_marker.count_field
                    record[name] = [
                        entry for entry in value if entry[count_field] >= self.min_subjects
                    ]
                    needs_warning |= len(record[name]) < len(value)
                needs_warning |= self.redact_value(record[name], field.annotation)
        if needs_warning and "warnings" in record:
            record["warnings"].append(self.warning.model_dump())
            return False
        return needs_warning


def mask_cell_values(specification: Any, annotation: Any) -> None:
    """Replace the cells in the `CellValues` fields of `specification` with `WITHHELD_TEXT`."""
    for record, record_types in _iter_records(specification, annotation):
        for name, field in _get_fields(record_types).items():
            if (value := record.get(name)) is None:
                continue
            if find_marker(field, CellValues):
                for cells in value if isinstance(value, list) else [value]:
                    cells |= dict.fromkeys(cells, WITHHELD_TEXT)
            else:
                mask_cell_values(value, field.annotation)


def remove_problem_details(problem: Document) -> Document:
    """Return `problem` without its text, which may name rows, levels, times or `where` values."""
    detail = f"{problem['title']}. The details are withheld: they may describe single patients."
    return problem | {"detail": detail, "errors": []}


def _get_withheld_value(name: str, field: FieldInfo) -> Any:
    member_types = list(_iter_union_members(field.annotation))
    if NoneType in member_types:
        return None
    if (container_type := get_origin(member_types[0])) in (list, dict):
        return container_type()
    raise Forbidden(f"The result's field '{name}' needs a key with the scope 'patients'.")


@cache
def _get_fields(record_types: tuple[type[BaseModel], ...]) -> dict[str, FieldInfo]:
    """Return the fields of a union of records by JSON name. A field that is withheld prevails."""
    fields = [
        (field.serialization_alias or name, field)
        for record_type in record_types
        for name, field in record_type.model_fields.items()
    ]
    return dict(sorted(fields, key=lambda item: find_marker(item[1], AggregateLevel) is None))


def _iter_records(
    value: Any, annotation: Any
) -> Iterator[tuple[Document, tuple[type[BaseModel], ...]]]:
    """Yield the outermost records in `value`, each with the types that `annotation` allows it."""
    member_types = list(_iter_union_members(annotation))
    if isinstance(value, dict) and (record_types := tuple(filter(_is_record_type, member_types))):
        yield value, record_types
    elif isinstance(value, dict | list | tuple):
        for member_type in member_types:
            if item_types := tuple(filter(_find_record_types, get_args(member_type))):
                for item in value.values() if isinstance(value, dict) else value:
                    yield from _iter_records(item, Union[item_types])  # noqa: UP007


def _iter_union_members(annotation: Any) -> Iterator[Any]:
    if isinstance(annotation, TypeAliasType):
        yield from _iter_union_members(annotation.__value__)
    elif get_origin(annotation) is Annotated:
        yield from _iter_union_members(get_args(annotation)[0])
    elif get_origin(annotation) is Union:
        for member_type in get_args(annotation):
            yield from _iter_union_members(member_type)
    else:
        yield annotation


def _find_record_types(annotation: Any) -> list[type[BaseModel]]:
    """Return the outermost record types in `annotation`, through unions and containers."""
    record_types = []
    for member_type in _iter_union_members(annotation):
        if _is_record_type(member_type):
            record_types.append(member_type)
        for argument in get_args(member_type):
            record_types += _find_record_types(argument)
    return record_types


def _is_record_type(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)
