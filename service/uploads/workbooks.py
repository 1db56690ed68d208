"""Reader for Excel workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from elengine.core.errors import TooLarge, UnreadableFile
from service.uploads.isolation import MEMORY_LIMIT_MESSAGE, read_in_subprocess
from service.uploads.layout import HEAD_ROW_COUNT, drop_empty_and_footer_rows, find_header_index
from service.uploads.options import (
    MAX_HEADER_ROW,
    DetectedFormat,
    ReadOptions,
    UploadLimits,
    format_sheet_hint,
)
from service.uploads.raw import RawColumn, RawTable, build_raw_column

_CORRUPT_FILE_MESSAGE = (
    "The file is not an xlsx workbook, or is damaged or protected by a password."
)


def read_workbook(data: bytes, options: ReadOptions, limits: UploadLimits) -> RawTable:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            uncompressed_bytes = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        raise UnreadableFile(_CORRUPT_FILE_MESSAGE) from None
    limits.check_bytes(uncompressed_bytes)
    return read_in_subprocess(_read_sheet, data, options, limits, uncompressed_bytes)


def _read_sheet(data: bytes, options: ReadOptions, limits: UploadLimits) -> RawTable:
    try:
        sheet = _select_sheet(_open_workbook(data), options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        if "limit exceeded" in str(error):
            raise TooLarge(MEMORY_LIMIT_MESSAGE) from None
        raise UnreadableFile(_CORRUPT_FILE_MESSAGE) from None
    limits.check_shape(sheet.height - MAX_HEADER_ROW, sheet.width)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    merged_ranges = [
        (first_row, min(last_row, len(rows) - 1), column)
        for (first_row, column), (last_row, _) in sheet.merged_cell_ranges
        if first_row < min(last_row, len(rows)) and column < len(rows[0])
    ]
    limits.check_bytes(sum(last_row - first_row for first_row, last_row, _ in merged_ranges))
    for first_row, last_row, column in merged_ranges:  # only the first cell stores the value
        for row in rows[first_row + 1 : last_row + 1]:
            row[column] = rows[first_row][column]
    head_rows = [list(map(_format_header_cell, row)) for row in rows[:HEAD_ROW_COUNT]]
    header_index = find_header_index(head_rows, options.header_row)
    columns = list(
        map(
            _build_column,
            head_rows[header_index],
            zip(*rows[header_index + 1 :], strict=True),
            strict=True,
        )
    )
    detected_format = DetectedFormat(format="xlsx", sheet=sheet.name, header_row=header_index + 1)
    return drop_empty_and_footer_rows(RawTable(columns, detected_format), options.footer_rows)


def _open_workbook(data: bytes) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:
        # Some report writers leave a member's two headers inconsistent, which zipfile accepts.
        repacked = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(repacked, "w") as target:
            for name in source.namelist():
                target.writestr(name, source.read(name))
        repacked.seek(0)
        return CalamineWorkbook.from_filelike(repacked)


def _select_sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    """Return the sheet called `name`, or else the only sheet that contains a table."""
    if name in workbook.sheet_names:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    if name is None:
        non_empty_sheets = [sheet for sheet in _iter_visible_sheets(workbook) if sheet.height]
        candidate_sheets = list(filter(_has_numeric_column, non_empty_sheets)) or non_empty_sheets
        if len(candidate_sheets) == 1:
            return candidate_sheets[0]
        if not candidate_sheets:
            raise UnreadableFile("The workbook is empty.")
    message = "Several sheets hold tables" if name is None else f"There is no sheet '{name}'"
    raise UnreadableFile(f"{message}; {format_sheet_hint(workbook.sheet_names)}.")


def _iter_visible_sheets(workbook: CalamineWorkbook) -> Iterator[CalamineSheet]:
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            yield workbook.get_sheet_by_name(sheet.name, load_merged_cells=True)


def _has_numeric_column(sheet: CalamineSheet) -> bool:
    """Return whether a column has several cells that start with a digit, unlike a notes sheet."""
    columns = zip(*islice(sheet.iter_rows(), HEAD_ROW_COUNT), strict=False)
    return any(
        sum(str(cell).lstrip("-")[:1].isdigit() for cell in column) > 1 for column in columns
    )


def _format_header_cell(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def _build_column(name: str, cells: tuple[Any, ...]) -> RawColumn:
    """Build a raw column, keeping errors such as #DIV/0! as text.

    As a missing cell, an error would silently exclude its row.
    """
    return build_raw_column(
        name, [cell.value if isinstance(cell, CellError) else cell for cell in cells]
    )
