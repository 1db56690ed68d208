"""Console output. User-supplied text is never interpreted as markup or terminal escape codes."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Wide enough that no number in a table is truncated.
UNLIMITED_WIDTH = 10_000

STARTUP_MESSAGE = (
    "Starting. The first start after an install compiles the solvers, in under a minute."
)

stdout_console, stderr_console = Console(), Console(stderr=True)


class CommandError(Exception):
    """An error that the user can correct, printed as one message without a traceback."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message if code is None else f"{message} [{code}]")


def format_cause(error: Exception) -> str:
    """Return the first line of `error`, or of the driver's error that SQLAlchemy wrapped in it."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def to_plain_text(value: Any, style: str = "") -> Text:
    """Return `value` as literal text, with control characters replaced by spaces."""
    if isinstance(value, float):
        value = f"{value:.7g}"
    return Text(_CONTROL_CHARACTERS.sub(" ", "" if value is None else str(value)), style)


def print_status(message: str) -> None:
    stderr_console.print(to_plain_text(message), soft_wrap=True)


def print_error(message: str) -> None:
    stderr_console.print(
        to_plain_text("Error: ", "bold red") + to_plain_text(message), soft_wrap=True
    )


def print_table(title: str, columns: Mapping[str, Sequence[Any]]) -> None:
    nonempty_columns = {
        name: cells for name, cells in columns.items() if any(value is not None for value in cells)
    }
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name, cells in nonempty_columns.items():
        is_numeric = any(isinstance(cell, int | float) for cell in cells)
        table.add_column(to_plain_text(name), justify="right" if is_numeric else "left")
    for row in zip(*nonempty_columns.values(), strict=True):
        table.add_row(*map(to_plain_text, row))
    stdout_console.print(to_plain_text(title, "bold"))
    Console(width=UNLIMITED_WIDTH).print(table)


def print_summary(summary: Mapping[str, Any]) -> None:
    stdout_console.print(to_plain_text(summary["title"], "bold underline"), end="\n\n")
    for finding in summary["findings"]:
        stdout_console.print(to_plain_text(finding))
    for warning in summary["warnings"]:
        stdout_console.print(to_plain_text("Caution: " + warning["message"], "yellow"))
    for table in summary["tables"]:
        row_count = max(map(len, table["columns"].values()), default=0)
        title_suffix = (
            f" (the first {row_count} of {table['rows']:,})" if row_count < table["rows"] else ""
        )
        stdout_console.print()
        print_table(table["title"] + title_suffix, table["columns"])


@contextmanager
def show_progress_bar(description: str) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a callback that displays a job's or a batch's progress, on a terminal only."""
    if not stderr_console.is_terminal:
        yield lambda resource: None
        return
    from rich.progress import Progress

    with Progress(console=stderr_console, transient=True) as bar:
        task = bar.add_task(description, total=1.0)
        yield lambda resource: bar.update(task, completed=resource["progress"])
