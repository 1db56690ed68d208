"""CSV export of a table, escaped against spreadsheet formula injection."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from elengine.presentation.types import Cells, Table

# A spreadsheet set to another separator ignores our quotes, and starts a new cell after a
# semicolon, a tab or a line break. Some also read the full-width signs as their plain forms.
FORMULA_START_PATTERN = r'((?:^|[;\t\r\n])[\s\pZ\pC"]*)([=+\-@＝＋－＠])'
NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Formatting numbers takes most of the time and releases the GIL, so threads write slices of rows.
CELLS_PER_SLICE, MAX_THREAD_COUNT = 100_000, 4


def render_csv(table: Table) -> bytes:
    """Return `table` as UTF-8 CSV at full precision, with formulas escaped."""
    headers = _escape_formulas(pa.array(list(table.columns), pa.string())).to_pylist()
    columns = [_to_arrow_column(cells) for cells in table.columns.values()]
    arrow_table = pa.table(columns, names=headers)
    slice_length = CELLS_PER_SLICE // max(len(columns), 1) + 1

    def write_slice(start: int) -> pa.Buffer:
        sink, options = pa.BufferOutputStream(), pyarrow.csv.WriteOptions(include_header=start == 0)
        pyarrow.csv.write_csv(arrow_table.slice(start, slice_length), sink, options)
        return sink.getvalue()

    if len(arrow_table) <= slice_length:
        return bytes(write_slice(0))
    with ThreadPoolExecutor(min(pa.cpu_count(), MAX_THREAD_COUNT)) as executor:
        return b"".join(executor.map(write_slice, range(0, len(arrow_table), slice_length)))


def _to_arrow_column(cells: Cells) -> pa.Array:
    try:
        column = pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:  # mixed text and numbers
        column = None
    if column is None or pa.types.is_nested(column.type):
        column = pa.array([None if cell is None or cell != cell else str(cell) for cell in cells])
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None)
    return _escape_formulas(column) if pa.types.is_string(column.type) else column


def _escape_formulas(text: pa.Array) -> pa.Array:
    """Insert an apostrophe before each formula prefix in `text`, except in plain numbers."""
    if not pc.any(pc.match_substring_regex(text, FORMULA_START_PATTERN)).as_py():
        return text
    escaped = pc.replace_substring_regex(text, FORMULA_START_PATTERN, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(text, NUMBER_PATTERN), text, escaped)
