"""Declarations, on result fields, of what a key without the scope `patients` may read.

Write `estimate: Aggregate[Number]` for a field that such a key may read, and
`Annotated[Cases | None, PatientLevel()]` for one that it may not. An unmarked field is withheld.
The fields of a record inside an `Aggregate` field need their own marks.
"""

from dataclasses import dataclass
from typing import Annotated, TypeVar


@dataclass(frozen=True)
class AggregateLevel:
    """The `Annotated` metadata of `Aggregate`."""


_Value = TypeVar("_Value")
# Not a `type` statement: Pydantic would hide its metadata and give it an OpenAPI component.
Aggregate = Annotated[_Value, AggregateLevel()]


@dataclass(frozen=True)
class PatientLevel:
    """`Annotated` metadata of an optional or list field that describes single patients.

    `table_names` are the tables built from the field. They are declared here because a job stores
    only the names of its tables, and is listed without loading its result.
    """

    table_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class MinimumCount:
    """`Annotated` metadata of an `Aggregate` list of records that each describe one group.

    An entry is withheld if its `count_field`, a number of subjects, is under the minimum count.
    """

    count_field: str


@dataclass(frozen=True)
class CellValues:
    """`Annotated` metadata of a request field that maps column names to cells, such as `where`.

    The cells are withheld from a result's provenance. The field must accept text in their place.
    """
