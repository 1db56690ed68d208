"""Reader for CSV and other delimited text.

Every cell is read as text, because readers that infer types lose data silently.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from threading import Lock

import pyarrow as pa
import pyarrow.csv

from elengine.core.errors import Refusal, TooLarge, UnreadableFile
from service.uploads.decoding import to_utf8
from service.uploads.layout import (
    HEAD_ROW_COUNT,
    drop_empty_and_footer_rows,
    find_header_index,
    is_rule,
)
from service.uploads.options import DetectedFormat, ReadOptions, Separator, UploadLimits
from service.uploads.raw import FileContents, RawColumn, RawTable
from service.uploads.text_bytes import has_any_byte

SEPARATORS: dict[Separator, str] = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "pipe": "|",
    "space": " ",
}
SNIFF_SAMPLE_BYTES = 4_096
MAX_ROW_BYTES = 4 * 2**20
BLOCK_BYTES = 3 * 2**20
# Each skipped line costs a callback from Arrow into Python.
MAX_SKIPPED_LINES = 100_000

_JSON_START_PATTERN = re.compile(rb'\s*(\[\s*)?\{\s*"')
_ROW_COUNT_PATTERN = re.compile(r"\(\d+ rows?( affected)?\)")  # the footer of psql and sqlcmd


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    last_line_number: int
    end_offset: int  # in bytes


@dataclass
class InvalidRowHandler:
    """Arrow's callback for rows with the wrong cell count.

    Blank lines, rules and row-count footers are skipped; any other row is an error.
    """

    delimiter: str
    blank_line_count: int = 0
    footer_line_count: int = 0
    lock: Lock = field(default_factory=Lock)

    def __call__(self, row: pa.csv.InvalidRow) -> str:
        if _ROW_COUNT_PATTERN.fullmatch(row.text.strip()):
            with self.lock:
                self.footer_line_count += 1
        elif not row.text.strip(f" \t\x1a{self.delimiter}") or is_rule(row.text):
            with self.lock:
                self.blank_line_count += 1
        else:
            return "error"
        return "error" if self.is_over_limit else "skip"

    @property
    def is_over_limit(self) -> bool:
        return self.blank_line_count + self.footer_line_count > MAX_SKIPPED_LINES


def read_delimited(data: FileContents, options: ReadOptions, limits: UploadLimits) -> RawTable:
    data, encoding = to_utf8(data, options.encoding)
    if _JSON_START_PATTERN.match(data):
        raise UnreadableFile("The file looks like JSON; set the option format to json or ndjson.")
    separator = options.separator or _detect_separator(data)
    delimiter = SEPARATORS[separator]
    data = _strip_quote_padding(_strip_footer(data, delimiter, options.footer_rows or 0), delimiter)
    head_rows = list(islice(_iter_rows(data[:MAX_ROW_BYTES], delimiter), HEAD_ROW_COUNT))
    header_index = find_header_index([row.cells for row in head_rows], options.header_row)
    limits.check_shape(0, len(head_rows[header_index].cells))
    columns, footer_line_count = _read_body(
        data,
        delimiter,
        head_rows[header_index],
        _infer_column_count(head_rows[header_index:]),
        limits,
    )
    detected_format = DetectedFormat(
        format="csv",
        encoding=encoding,
        separator=separator,
        header_row=header_index + 1,
        footer_rows=footer_line_count + (options.footer_rows or 0),
    )
    footer_rows = None if options.footer_rows is None else 0
    return drop_empty_and_footer_rows(RawTable(columns, detected_format), footer_rows)


def _detect_separator(data: FileContents) -> Separator:
    sample = data[:SNIFF_SAMPLE_BYTES].decode(errors="ignore").replace("\0", "")
    if not any(delimiter in sample for delimiter in ";\t|"):
        return "comma"  # the only candidate left
    from clevercsv import Sniffer  # takes 0.15 s to import

    dialect = Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise UnreadableFile("The file's separator is unclear; set the option separator.")
    # A file of one column has no separator.
    return next(
        name for name, delimiter in SEPARATORS.items() if delimiter == (dialect.delimiter or ",")
    )


def _iter_rows(data: FileContents, delimiter: str, strict: bool = False) -> Iterator[_Row]:
    end_offset = 0

    def iter_lines() -> Iterator[str]:
        nonlocal end_offset
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline=""):
            end_offset += len(line.encode())
            yield line

    reader, last_line_number = csv.reader(iter_lines(), delimiter=delimiter, strict=strict), 0
    try:
        for cells in reader:
            last_line_number = reader.line_num
            yield _Row(cells, last_line_number, end_offset)
    except csv.Error:
        raise UnreadableFile(
            f"Line {last_line_number + 1} opens a quotation "
            "mark that does not close properly, or holds "
            f"a cell of over {csv.field_size_limit():,} characters."
        ) from None


def _strip_footer(data: FileContents, delimiter: str, footer_rows: int) -> FileContents:
    """Remove the last `footer_rows` lines before parsing, since their cell count may differ."""
    for _ in range(footer_rows):
        data = bytes(data).rstrip(b" \t\r\n" + delimiter.encode())
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)]
    return data


def _strip_quote_padding(data: FileContents, delimiter: str) -> FileContents:
    """Remove spaces before an opening quote, as in `a, "b"`, or Arrow would read it as text."""
    if delimiter == " " or data.find(b'"') < 0 or data.find(b' "') < 0:
        return data
    separator = re.escape(delimiter.encode())
    padding_pattern = re.compile(
        separator + rb' +"(?=[^"]|"\s*(?:' + separator + rb"|$))", re.MULTILINE
    )
    return padding_pattern.sub(delimiter.encode() + b'"', data)


def _infer_column_count(rows: list[_Row]) -> int:
    """Return the cell count per row.

    A trailing separator may appear only in the header, or only in the data rows.
    """
    names, body = rows[0].cells, [row.cells for row in rows[1:] if "".join(row.cells).strip()]
    modal_count = Counter(map(len, body)).most_common(1)[0][0] if body else len(names)
    extra_cells = [*names[modal_count:], *(cell for cells in body for cell in cells[len(names) :])]
    return len(names) if "".join(extra_cells).strip() else modal_count


def _read_body(
    data: FileContents, delimiter: str, header: _Row, column_count: int, limits: UploadLimits
) -> tuple[list[RawColumn], int]:
    """Return the columns below `header`, and the number of row-count footer lines skipped."""
    limits.check_shape(0, column_count)
    invalid_row_handler = InvalidRowHandler(delimiter)
    schema = pa.schema([(str(index), pa.string()) for index in range(column_count)])
    batches, row_count = [], 0
    try:
        for batch in _iter_batches(data, header.end_offset, schema, invalid_row_handler):
            batches.append(batch)
            row_count += len(batch)
            limits.check_shape(row_count, column_count)
    except pa.ArrowInvalid:
        if invalid_row_handler.is_over_limit:
            message = f"The file is over the limit of {MAX_SKIPPED_LINES:,} lines of only spaces."
            raise TooLarge(message) from None
        raise _build_invalid_row_error(data, delimiter, header, column_count) from None
    columns = pa.Table.from_batches(batches, schema).columns
    if data.find(b'"') >= 0 and any(has_any_byte(cells, "\n\r") for cells in columns):
        # Arrow silently merges the rows after an unmatched quote, so validate with a strict parser.
        for row in _iter_rows(data, delimiter, strict=True):
            _reject_merged_rows(row, delimiter)
    names = [*header.cells, *[""] * column_count]
    return [
        RawColumn(*column) for column in zip(names, columns, strict=False)
    ], invalid_row_handler.footer_line_count


def _reject_merged_rows(row: _Row, delimiter: str) -> None:
    """Raise `UnreadableFile` if a quoted cell of `row` spans lines that are rows of the table."""
    for index, cell in enumerate(row.cells):
        if len(row.cells) == 1 or delimiter not in cell or len(cell.splitlines()) < 2:
            continue
        text = delimiter.join([*"x" * index, cell, *"x" * (len(row.cells) - index - 1)])
        lines = [line.split(delimiter) for line in text.splitlines() if line.strip()]
        if any(len(cells) != len(row.cells) for cells in lines):
            continue
        # In merged rows, the cells below the row's own numbers are numbers too.
        neighbours = [*lines[-1][:index], cell, *lines[0][index + 1 :]]
        pairs = [pair for pair in zip(row.cells, neighbours, strict=True) if pair[0][:1].isdigit()]
        if not pairs or any(neighbour.strip()[:1].isdigit() for _, neighbour in pairs):
            raise UnreadableFile(
                f"Line {row.last_line_number - len(cell.splitlines()) + 1} opens a quotation mark "
                f"that closes on line {row.last_line_number}, so whole rows would become one "
                "cell. Remove the quotation marks, or the line breaks in that cell."
            )


def _iter_batches(
    data: FileContents, start: int, schema: pa.Schema, invalid_row_handler: InvalidRowHandler
) -> Iterator[pa.RecordBatch]:
    """Yield the rows of `data` from the byte offset `start`, with empty cells as nulls."""
    has_quotes = data.find(b'"', start) >= 0

    def read_batches(byte_range: tuple[int, int]) -> Iterator[pa.RecordBatch]:
        yield from pa.csv.open_csv(
            pa.py_buffer(data)[slice(*byte_range)],
            pa.csv.ReadOptions(
                column_names=schema.names, block_size=MAX_ROW_BYTES, use_threads=False
            ),
            pa.csv.ParseOptions(
                delimiter=invalid_row_handler.delimiter,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                invalid_row_handler=invalid_row_handler,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False,  # `to_utf8` did
                column_types=schema,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    if start >= len(data):
        return
    if has_quotes or data.find(b"\n", start, start + MAX_ROW_BYTES) < 0:
        yield from read_batches((start, len(data)))
        return
    # Without quotes every line feed ends a row, so blocks of lines are parsed in parallel.
    block_ends = (
        data.rfind(b"\n", offset - BLOCK_BYTES, offset) + 1
        for offset in range(start + BLOCK_BYTES, len(data), BLOCK_BYTES)
    )
    byte_ranges = pairwise([start, *filter(None, block_ends), len(data)])
    with ThreadPoolExecutor(pa.cpu_count()) as executor:  # Arrow releases the GIL
        blocks: Iterator[list[pa.RecordBatch]] = executor.map(
            list, map(read_batches, byte_ranges), buffersize=2 * pa.cpu_count()
        )
        yield from chain.from_iterable(blocks)


def _build_invalid_row_error(
    data: FileContents, delimiter: str, header: _Row, column_count: int
) -> Refusal:
    """Return an error that names the first line whose cell count is not `column_count`."""
    line_number = header.last_line_number + 1
    for row in _iter_rows(data[header.end_offset :], delimiter):
        if len(row.cells) != column_count and "".join(row.cells).strip():
            return UnreadableFile(
                f"Line {line_number} has {len(row.cells)} cells "
                f"where the table has {column_count}. Look for a "
                "separator or quotation mark inside a cell, or for a file cut short; or set the "
                "option separator, header_row or footer_rows."
            )
        line_number = header.last_line_number + row.last_line_number + 1
    return UnreadableFile("The rows are not valid text, or one is longer than 4 MB.")
