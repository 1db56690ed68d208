"""The column labels and the unit of time of the report being presented.

They are context variables, so that every kind's sentences use them without passing them on.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pydantic import BaseModel

from elengine.columns.tables import find_column
from elengine.contract.fields import ColumnName

PLURAL_TIME_UNITS = ("minutes", "hours", "days", "weeks", "months", "years")
_COLUMN_LABELS: ContextVar[Mapping[str, str] | None] = ContextVar("column_labels", default=None)
_TIME_UNIT: ContextVar[str | None] = ContextVar("time_unit", default=None)


@contextmanager
def use_report_wording(
    *label_sources: Mapping[str, str], time_unit: str | None = None
) -> Iterator[None]:
    """Present for a report within the block. The last of `label_sources` takes precedence."""
    labels: dict[str, str] = {}
    for source in label_sources:
        names = list(labels)
        labels |= {find_column(name, names) or name: label for name, label in source.items()}
    with _COLUMN_LABELS.set(labels), _TIME_UNIT.set(time_unit):
        yield


def is_report_wording() -> bool:
    return _COLUMN_LABELS.get() is not None


def append_time_unit(formatted_time: str) -> str:
    """Return `formatted_time` followed by the report's unit of time, if it has one."""
    if not (unit := _TIME_UNIT.get()):
        return formatted_time
    is_singular = formatted_time == "1" and unit in PLURAL_TIME_UNITS
    return f"{formatted_time} {unit[:-1] if is_singular else unit}"


def get_column_label(name: str) -> str:
    """Return the label of the column `name`, or `name` if it has none."""
    labels = _COLUMN_LABELS.get()
    key = find_column(name, list(labels)) if labels else None
    return labels[key] if labels and key is not None else str(name)


def relabel_columns(value: Any) -> Any:
    """Return the specification `value` with each column name replaced by its label."""
    if isinstance(value, ColumnName):
        return get_column_label(value)
    if isinstance(value, list):
        return list(map(relabel_columns, value))
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: relabel_columns(item) for name, item in value})
    return value
