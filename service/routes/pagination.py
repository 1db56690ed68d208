"""Pagination of lists, and their filter on the creation time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import BeforeValidator
from sqlalchemy import Table

from service.gateway import Gateway
from service.schemas import Page
from worker.store import resources
from worker.store.database import Record
from worker.store.keys import Caller


def _parse_timestamp(text: str) -> datetime:
    """Parse ISO 8601 text, in UTC by default. Pydantic would read 20270107 as Unix seconds."""
    try:
        timestamp = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            "write a time as 2027-01-07 or 2027-01-07T02:00:00Z, and + as %2B"
        ) from None
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


_TimeBound = Annotated[
    datetime | None,
    BeforeValidator(_parse_timestamp),
    Query(description="An ISO 8601 date or time, itself excluded; UTC unless it has an offset"),
]


async def _parse_time_range(
    created_after: _TimeBound = None, created_before: _TimeBound = None
) -> resources.TimeRange:
    return resources.TimeRange(
        *(bound.timestamp() if bound else None for bound in (created_after, created_before))
    )


TimeRangeDependency = Annotated[resources.TimeRange, Depends(_parse_time_range)]
PageSize = Annotated[int, Query(ge=1, le=1_000)]


def build_next_url(request: Request, cursor: int | str) -> str:
    url = request.url.include_query_params(cursor=cursor)
    return f"{url.path}?{url.query}"


@dataclass(frozen=True)
class Pagination:
    request: Request
    time_range: TimeRangeDependency
    limit: PageSize = 100
    cursor: Annotated[int | None, Query(ge=0, lt=2**63, description="From `next`")] = None

    def fetch_page[Item](
        self,
        gateway: Gateway,
        caller: Caller,
        table: Table,
        build_view: Callable[[Gateway, Caller, Record], Item],
        **filters: Any,
    ) -> Page[Item]:
        rows = resources.list_resources(
            gateway.store,
            table,
            caller.owner,
            self.cursor,
            self.limit + 1,
            self.time_range,
            **filters,
        )
        next_url = None
        if len(rows) > self.limit:
            next_url = build_next_url(self.request, rows[self.limit - 1].seq)
        return Page(
            items=[build_view(gateway, caller, row) for row in rows[: self.limit]], next=next_url
        )


PaginationDependency = Annotated[Pagination, Depends()]
