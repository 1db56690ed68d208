"""Detection of a table's header and footer among titles, empty rows and totals."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns.cells import MISSING_MARKERS, is_text, to_bool_array
from elengine.columns.dates import parse_dates
from elengine.core.arrays import BoolArray, IntArray
from elengine.core.errors import UnreadableFile
from service.uploads.options import MAX_HEADER_ROW
from service.uploads.raw import RawColumn, RawTable
from service.uploads.totals import TAIL_ROW_COUNT, find_summary_rows

# Enough rows to include data rows below the last allowed header row.
HEAD_ROW_COUNT = 2 * MAX_HEADER_ROW
# A header is compared with this many rows below it.
BODY_SAMPLE_ROW_COUNT = 30

_NUMERIC_CELL_PATTERN = re.compile(r"[-+−<>]?[.,]?\d[-+\d.,:/ eETZ]*")
_DATA_CELL_PATTERN = re.compile(r"[-+−<>]?[.,]?\d|\w+\.? \d\d?,? \d{4}")
_QUANTITY_PATTERN = f"^{_NUMERIC_CELL_PATTERN.pattern}$"
_RULE_CHARACTERS = "-=_─═+:| "
_RULE_PATTERN = re.compile(r"[-=_─═]{2}")


def find_header_index(head_rows: Sequence[Sequence[str]], header_row: int | None) -> int:
    """Return the 0-based index of the header in `head_rows`.

    The 1-based `header_row`, if given, overrides detection.
    """
    rows = {
        index: cells
        for index, row in enumerate(head_rows)
        if (cells := _get_non_empty_cells(row)) and not is_rule("".join(cells))
    }
    if not rows:
        raise UnreadableFile("The file is empty.")
    if header_row is not None:
        if header_row - 1 not in rows:
            raise UnreadableFile(f"Row {header_row} is empty; correct the option header_row.")
        return header_row - 1
    median_cell_count = median_high(map(len, rows.values()))
    header_index, *later_indices = [
        index for index, cells in rows.items() if 2 * len(cells) > median_cell_count
    ]
    for index in takewhile(lambda index: not _is_numeric_row(rows[index]), later_indices):
        if _is_better_header(rows, index, header_index):
            header_index = index
    body = [head_rows[index] for index in later_indices if index > header_index]
    if _is_numeric_row(rows[header_index]) or _resembles_body(head_rows[header_index], body):
        raise UnreadableFile(
            f"Row {header_index + 1} should name the columns, "
            "but holds numbers or values like those below it. Add a row of names, "
            "or set the option header_row or separator."
        )
    return header_index


def is_rule(text: str) -> bool:
    """Return whether `text` is a line drawn with dashes or the like, as SQL clients print."""
    return not text.strip(_RULE_CHARACTERS) and bool(_RULE_PATTERN.search(text[:100]))


def drop_empty_and_footer_rows(table: RawTable, footer_rows: int | None) -> RawTable:
    """Return `table` without its empty rows, rules, repeated headers, totals and notes."""
    keep_mask = np.zeros(len(table), bool)
    for column in table.columns:
        if not keep_mask.all():
            keep_mask |= _get_non_empty_mask(column)
    if table.columns:
        keep_mask[_find_rules_and_headers(table.columns)] = False
    non_empty_indices = keep_mask.nonzero()[0]
    if footer_rows is None:
        summary_indices = find_summary_rows(table.columns, non_empty_indices)
    else:
        summary_indices = non_empty_indices[max(len(non_empty_indices) - footer_rows, 0) :]
    keep_mask[summary_indices] = False
    columns = (
        table.columns
        if keep_mask.all()
        else [raw_column.filter_rows(keep_mask) for raw_column in table.columns]
    )
    return RawTable(columns, table.detected_format).update_format(
        empty_rows=len(keep_mask) - len(non_empty_indices),
        footer_rows=table.detected_format.footer_rows + len(summary_indices),
    )


def _find_rules_and_headers(columns: list[RawColumn]) -> IntArray:
    """Return the indices of the rows that are rules, or that repeat the header."""
    first_column = next((column for column in columns if column.name.strip()), columns[0])
    if not is_text(first_column.cells):
        return np.zeros(0, np.int64)
    # A rule in a long table's middle is missed, and leaves invalid cells.
    edge_cells = [*first_column.cells[:2], *first_column.cells[-TAIL_ROW_COUNT:]]
    rules = {text for cell in edge_cells if is_rule(2 * (text := cell.as_py() or ""))}
    marker_masks = (pc.equal(first_column.cells, text) for text in (first_column.name, *rules))
    indices = to_bool_array(reduce(pc.or_, marker_masks)).nonzero()[0]
    is_header, is_rule_row = np.full(len(indices), len(columns) > 1), np.ones(len(indices), bool)
    for column in columns:
        if not (is_header.any() or is_rule_row.any()):
            break
        cells = column.merge_cells().take(indices).cast(pa.string()).fill_null("")
        is_header &= to_bool_array(pc.equal(cells, column.name))
        is_rule_row &= to_bool_array(pc.equal(pc.utf8_trim(cells, _RULE_CHARACTERS), ""))
    is_rule_row &= len(columns) > 1 or any(map(is_rule, rules))
    return np.asarray(indices[is_header | is_rule_row])


def _resembles_body(header: Sequence[str], body: list[Sequence[str]]) -> bool:
    """Return whether the cells of `header` look like values of their columns, not like names."""
    body = [
        row for row in body[:BODY_SAMPLE_ROW_COUNT] if len(row) == len(header) and row != header
    ]
    # Most headers are settled here, without compiling the date patterns.
    if not body or not any(
        _DATA_CELL_PATTERN.match(name.strip()) or name in values
        for name, *values in zip(header, *body, strict=True)
    ):
        return False
    cells = pc.utf8_trim_whitespace(pa.array([cell for row in (header, *body) for cell in row]))
    dates = parse_dates(cells)
    is_quantity = to_bool_array(pc.match_substring_regex(cells, _QUANTITY_PATTERN))
    is_quantity |= ~(np.isnat(dates.day_first) & np.isnat(dates.month_first))
    is_quantity = is_quantity.reshape(-1, len(header))
    is_present = ~to_bool_array(pc.is_in(cells, pa.array(MISSING_MARKERS))).reshape(-1, len(header))
    codes = cells.dictionary_encode().indices.to_numpy().reshape(-1, len(header))
    holds_quantities = 2 * is_quantity[1:].sum(axis=0) > is_present[1:].sum(axis=0)
    is_value = np.where(holds_quantities, is_quantity[0], (codes[1:] == codes[0]).any(axis=0))
    is_name = holds_quantities & ~is_quantity[0]
    return bool((is_value & is_present[0]).sum() > 2 * (is_name & is_present[0]).sum())


def _get_non_empty_cells(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _is_header_text(cell: str) -> bool:
    return cell not in MISSING_MARKERS and not _DATA_CELL_PATTERN.match(cell)


def _is_numeric_row(cells: list[str]) -> bool:
    return 2 * sum(bool(_NUMERIC_CELL_PATTERN.fullmatch(cell)) for cell in cells) > len(cells)


def _is_better_header(rows: dict[int, list[str]], index: int, earlier_index: int) -> bool:
    """Return whether row `index` is a better header than row `earlier_index`.

    The earlier row may contain only column group labels or export metadata.
    """
    names, earlier_names = set(rows[index]), set(filter(_is_header_text, rows[earlier_index]))
    follows_empty_row = index - 1 not in rows
    if len(names) + follows_empty_row <= len(earlier_names) or names == earlier_names:
        return False
    rows_below = [cells for other_index, cells in rows.items() if other_index > index]
    return (
        bool(rows_below)
        and all(map(_is_header_text, names))
        and all(map(names.isdisjoint, rows_below))
    )


def _get_non_empty_mask(column: RawColumn) -> BoolArray:
    cells = column.merge_cells()
    if not is_text(cells):
        return to_bool_array(cells.is_valid())
    return to_bool_array(pc.and_not(pc.not_equal(cells, ""), pc.utf8_is_space(cells)))
