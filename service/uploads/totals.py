"""Detection of rows of totals and other summaries, and of the notes below them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns.cells import is_text, normalize_column, to_bool_array, to_numbers
from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.errors import UnreadableFile
from service.uploads.numbers import detect_decimal_mark, normalize_notation
from service.uploads.raw import RawColumn

# Labels of summaries are searched for in this many last rows, and in the first row.
TAIL_ROW_COUNT = 30
# The relative tolerance between a total and its column's sum.
TOTAL_RELATIVE_TOLERANCE = 1e-6
# Without an unmistakable label, sums of fewer cells than this may match by chance.
MIN_SUMMED_TERMS = 4
# A frequent label is a category if most of its rows among this many last ones are no subtotals.
CATEGORY_SAMPLE_SIZE = 5_000

_TOTAL_WORDS = (
    "(grand |sub-? ?)?totals?|totaal|totale|totalt|totaux|sum|summe|summa|suma|somme|gesamt"
    "|gesamtergebnis|insgesamt|zwischensumme|yhteensä|razem|celkem|toplam|итого|всего|σύνολο|合計|合计"
)
_STATISTIC_WORDS = "all|overall|mean|average|avg|median|mittelwert|moyenne|sd|std\\.? ?dev|count"
_PUNCTUATION = r"[ .:*=_-]*"
# Such a label is never assumed to be data unless it is repeated, or followed by more data.
_STRICT_LABEL_PATTERN = re.compile(
    rf"(?i){_PUNCTUATION}({_TOTAL_WORDS}|mean|average|median)( ?\(.*\))?{_PUNCTUATION}"
)
# Also "Ward A Total" and "Total gastrectomy", which only a matching sum makes a summary.
_LABEL_PATTERN = (
    rf"(?i)^{_PUNCTUATION}((.* )?({_TOTAL_WORDS})([ :(].*)?|({_STATISTIC_WORDS})( .*)?)"
    rf"{_PUNCTUATION}$"
)
_FOOTER_HINT = "Set the option footer_rows to the number of last rows to leave out, or to 0."


def find_summary_rows(columns: list[RawColumn], row_indices: IntArray) -> IntArray:
    """Return those of the non-empty `row_indices` that are totals, subtotals or closing notes.

    Raises `UnreadableFile` if a row seems to be a total, but the numbers do not confirm it.
    """
    if len(row_indices) < 2:
        return row_indices[:0]
    cells = [column.merge_cells() for column in columns]
    tail = [column[row_indices[-TAIL_ROW_COUNT:][0] :] for column in cells]
    tail_indices = row_indices[-TAIL_ROW_COUNT:] - row_indices[-TAIL_ROW_COUNT:][0]
    # One row of `sample` for the first row, and one for each of the last rows.
    sample = np.array(
        [
            [_format_cell(cell) for cell in (column[row_indices[0]].as_py(), *values.to_pylist())]
            for column, values in zip(cells, tail, strict=True)
        ],
        object,
    ).T[np.r_[0, tail_indices + 1]]
    has_label = to_bool_array(pc.match_substring_regex(pa.array(sample.ravel()), _LABEL_PATTERN))
    for column_index in has_label.reshape(sample.shape).any(axis=0).nonzero()[0].tolist():
        if is_text(cells[column_index]):
            is_summary = _find_labelled_rows(cells, column_index, row_indices, sample[1:])
            if is_summary.any():
                return row_indices[is_summary]
    return row_indices[len(row_indices) - _has_unlabelled_total(cells, row_indices, sample[1:]) :]


def _format_cell(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _parse_numbers(cells: pa.ChunkedArray) -> FloatArray:
    """Return `cells` as floats in their own notation, with NaN for other cells."""
    cells = normalize_column(cells)
    if is_text(cells):
        cells = normalize_notation(cells.cast(pa.string()), detect_decimal_mark(cells) or "point")
    return to_numbers(cells.combine_chunks()).values


def _is_close_nonzero(totals: FloatArray, expected: FloatArray | float) -> BoolArray:
    is_close = np.isclose(totals, expected, rtol=TOTAL_RELATIVE_TOLERANCE, atol=0)
    return np.asarray(is_close & (totals != 0))


def _find_labelled_rows(
    cells: list[pa.ChunkedArray], label_index: int, row_indices: IntArray, tail: np.ndarray
) -> BoolArray:
    """Return a mask over `row_indices` of the summaries labelled in column `label_index`."""
    labels = pc.utf8_trim_whitespace(cells[label_index].take(row_indices)).combine_chunks()
    encoded = labels.dictionary_encode()
    is_labelled = to_bool_array(
        pc.match_substring_regex(encoded.dictionary, _LABEL_PATTERN).take(encoded.indices)
    )
    is_footer = _find_footer(is_labelled, tail)
    is_subtotal_candidate, empty_mask = is_labelled & ~is_footer, np.zeros(len(labels), bool)
    # A repeated label is a category, such as a total gastrectomy.
    has_strict_footer = any(
        _STRICT_LABEL_PATTERN.fullmatch(label) and pc.sum(pc.equal(labels, label)).as_py() == 1
        for label in labels.filter(is_footer & is_labelled).unique().to_pylist()
    )
    if (
        not has_strict_footer
        and is_subtotal_candidate[-CATEGORY_SAMPLE_SIZE:].sum() > MIN_SUMMED_TERMS
    ):
        sample = slice(-CATEGORY_SAMPLE_SIZE, None)  # spares a long table the full sums
        _, matches_sum = _match_sums(
            cells, row_indices[sample], (is_subtotal_candidate | is_footer)[sample]
        )
        if (
            2 * matches_sum[is_subtotal_candidate[sample]].sum()
            <= is_subtotal_candidate[sample].sum()
        ):
            return empty_mask
    term_counts, matches_sum = _match_sums(cells, row_indices, is_subtotal_candidate | is_footer)
    is_footer_confirmed = (
        term_counts[is_footer & is_labelled].any()
        if has_strict_footer
        else matches_sum[is_footer & is_labelled].any()
    )
    has_evidence = has_strict_footer or term_counts[is_labelled].sum() >= MIN_SUMMED_TERMS
    if has_evidence and matches_sum[is_subtotal_candidate].all():
        if is_footer_confirmed or (
            is_subtotal_candidate[0] and not is_footer.any() and is_subtotal_candidate.sum() == 1
        ):
            return is_subtotal_candidate | is_footer
    elif (
        is_footer_confirmed
        and has_strict_footer
        and 2 * matches_sum[is_subtotal_candidate].sum() <= is_subtotal_candidate.sum()
    ):
        return is_footer
    is_strict = [
        bool(_STRICT_LABEL_PATTERN.fullmatch(label))
        for label in labels.filter(is_subtotal_candidate & matches_sum).to_pylist()
    ]
    min_terms = 2 if any(is_strict) else MIN_SUMMED_TERMS
    has_subtotals = (
        2 * (term_counts[is_subtotal_candidate & matches_sum] >= min_terms).sum()
        > is_subtotal_candidate.sum()
    )
    # Among unique ids, a last label such as "Total patients" is no category either.
    is_id_column = (
        len(encoded.dictionary) == len(labels) > MIN_SUMMED_TERMS
        and not is_subtotal_candidate.any()
    )
    if has_strict_footer or has_subtotals or (is_id_column and is_footer.any()):
        raise UnreadableFile(
            f"A row is labelled like a row of totals, but may be data. {_FOOTER_HINT} Remove any "
            "subtotals above them."
        )
    return empty_mask


def _find_footer(is_labelled: BoolArray, tail: np.ndarray) -> BoolArray:
    """Return a mask of the closing run of labelled rows and notes, from its first label on.

    A note leaves most of its cells in `tail` empty.
    """
    cell_counts = (tail != "").sum(axis=1)
    is_note = ((cell_counts == 1) & (cell_counts.max() > 1)) | (2 * cell_counts < cell_counts.max())
    is_data = ~(is_labelled[-len(tail) :] | is_note)
    footer_start = len(is_labelled) - len(tail) + max(is_data.nonzero()[0], default=-1) + 1
    return np.asarray(np.cumsum(is_labelled & (np.arange(len(is_labelled)) >= footer_start)) > 0)


def _match_sums(
    cells: list[pa.ChunkedArray], row_indices: IntArray, is_summary: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """Compare each row with the sums of all data rows, and of those since the last summary.

    Returns the number of terms in the sums that it matches, not counting sums of one term more
    than once, and whether at least half of its nonzero numbers match.
    """
    sections = np.cumsum(is_summary) - is_summary
    term_counts, net_match_count = np.zeros((2, len(row_indices)))
    for column in cells:
        values = np.nan_to_num(_parse_numbers(column.take(row_indices)), posinf=0, neginf=0)
        terms = np.where(is_summary, 0, values)
        with np.errstate(all="ignore"):
            is_subtotal = _is_close_nonzero(values, np.bincount(sections, terms)[sections])
            is_total = _is_close_nonzero(values, terms.sum())
        section_counts = np.bincount(sections, terms != 0)[sections]
        counts = np.where(is_total, np.count_nonzero(terms), is_subtotal * section_counts)
        term_counts = np.where(counts > 1, term_counts + counts, np.maximum(term_counts, counts))
        net_match_count += np.where(counts > 0, 1, -1) * (values != 0)
    return term_counts, (term_counts > 0) & (net_match_count >= 0)


def _has_unlabelled_total(
    cells: list[pa.ChunkedArray], row_indices: IntArray, tail: np.ndarray
) -> bool:
    """Return whether the last row, without a known label, is the sum of the rows above it."""
    if len(tail) <= MIN_SUMMED_TERMS:
        return False
    tail_values = _parse_numbers(pa.chunked_array([tail.ravel()], pa.string())).reshape(tail.shape)
    with np.errstate(all="ignore"):
        tail_sums = np.nansum(tail_values[:-1], axis=0) * (1 - TOTAL_RELATIVE_TOLERANCE)
    is_at_least_tail_sum = np.nan_to_num(tail_values[-1], nan=np.inf) >= tail_sums
    sum_count = 0
    for index in (is_at_least_tail_sum & (tail_sums > 0) & (tail[-1] != "")).nonzero()[0]:
        if tail[-1, index][0].isdigit():
            values = _parse_numbers(cells[index].take(row_indices))
            has_terms = (values[:-1] > 0).sum() >= MIN_SUMMED_TERMS
            sum_count += bool(
                has_terms and _is_close_nonzero(values[-1], float(np.nansum(values[:-1])))
            )
    has_empty_cell = ((tail[-1] == "") & (tail[:-1] != "").all(axis=0)).any()
    if sum_count and has_empty_cell:
        return True
    if sum_count > 1:
        raise UnreadableFile(f"The last row is the sum of the rows above it. {_FOOTER_HINT}")
    return False
