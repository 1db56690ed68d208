"""The input and outputs of `elengine run`, whether its job runs locally or on a service."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True)
class JobArguments:
    """A job as given on the command line, before validation."""

    analysis: Any
    data_path: Path | None
    read_options: Mapping[str, str]
    label: str | None


class JobOutputs(Protocol):
    """The outputs of a succeeded job, each produced on demand."""

    def get_result_json(self) -> bytes: ...

    def get_summary_json(self) -> bytes: ...

    def get_report(self) -> bytes: ...

    def iter_csv_tables(self) -> Iterator[tuple[str, bytes]]:
        """Yield the name and content of each table."""
