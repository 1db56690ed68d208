"""Read options, the detected format, and size limits for uploads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from elengine.contract.wire import Record, Request
from elengine.core.errors import TooLarge

if TYPE_CHECKING:
    from worker.settings import Settings

Format = Literal["csv", "xlsx", "parquet", "json", "ndjson", "sas7bdat", "xpt", "dta", "sav"]
Separator = Literal["comma", "semicolon", "tab", "pipe", "space"]
DecimalMark = Literal["point", "comma"]

MAX_HEADER_ROW = 100
MAX_LISTED_SHEETS = 20


def check_request_size(byte_count: int, max_bytes: int) -> None:
    """Raise `TooLarge` if a file or request body of `byte_count` bytes exceeds `max_bytes`."""
    if byte_count > max_bytes:
        raise TooLarge(f"The request is over the limit of {max_bytes:,} bytes.")


@dataclass(frozen=True)
class UploadLimits:
    """Upload size limits. `max_bytes` applies both before and after decompression."""

    max_bytes: int = 512 * 2**20
    max_rows: int = 10_000_000
    max_columns: int = 2_000

    def check_bytes(self, byte_count: int) -> None:
        if byte_count > self.max_bytes:
            raise TooLarge(f"Unpacked, the data are over the limit of {self.max_bytes:,} bytes.")

    def check_shape(self, row_count: int, column_count: int) -> None:
        if row_count > self.max_rows:
            raise TooLarge(f"The table is over the limit of {self.max_rows:,} rows.")
        if column_count > self.max_columns:
            raise TooLarge(f"The table is over the limit of {self.max_columns:,} columns.")
        self.check_bytes(row_count * column_count)  # a parsed empty cell also uses memory


def get_upload_limits(settings: Settings) -> UploadLimits:
    return UploadLimits(settings.max_upload_bytes, settings.max_rows, settings.max_columns)


def format_sheet_hint(sheet_names: Sequence[str]) -> str:
    """Return the clause of a refusal that lists the values of the option `sheet`."""
    name_list = ", ".join(f"'{name}'" for name in sheet_names[:MAX_LISTED_SHEETS])
    return f"set the option sheet to one of {name_list}"


class ReadOptions(Request):
    """Needed only where a file is ambiguous; the refusal then names the option."""

    format: Format | None = None
    """Overrides the media type and the file name. `csv` covers every separator."""
    encoding: str | None = Field(None, pattern=r"^[\w-]{1,40}$")
    """Such as `windows-1250`. Needed only if too few words show the code page."""
    separator: Separator | None = None
    decimal: DecimalMark | None = None
    """Whether 1.234 and 1,234 are about one or over a thousand."""
    sheet: str | None = Field(None, max_length=100)
    """The name of a workbook's sheet, or of a table in a SAS transport file."""
    header_row: int | None = Field(None, ge=1, le=MAX_HEADER_ROW)
    """The row that names the columns, counting every row of the file from 1."""
    footer_rows: int | None = Field(None, ge=0, le=100)
    """How many filled rows at the end, such as totals or notes, are not data."""


class UploadOptions(ReadOptions):
    file_name: str | None = Field(None, max_length=255)
    """For a raw body: its ending picks the format."""

    def to_read_options(self) -> ReadOptions:
        """Return the options other than `file_name`."""
        return ReadOptions(**self.model_dump(exclude={"file_name"}))


class DetectedFormat(Record):
    """How the file was read. What does not apply to its format is null."""

    format: Format
    compression: Literal["gzip"] | None = None
    encoding: str | None = None
    separator: Separator | None = None
    decimal: DecimalMark | None = None
    """Null if no number that was written as text shows a mark, or if columns differ."""
    sheet: str | None = None
    header_row: int | None = None
    """The rows above it were skipped as titles."""
    empty_rows: int = 0
    """Rows of empty cells, and rules drawn with dashes, that were skipped."""
    footer_rows: int = 0
    """Totals, subtotals and closing notes that were skipped."""
