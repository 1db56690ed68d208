"""Reading of an analysis's columns, recording every row that is excluded."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from elengine.columns.cells import Labels, to_bool_array
from elengine.columns.durations import reject_durations
from elengine.columns.frame import Frame
from elengine.columns.group_sizes import compute_smallest_group_size, encode_term_cells
from elengine.columns.row_errors import build_error_detail, build_exclusion
from elengine.columns.used_rows import UsedRows, check_sampling_units
from elengine.contract.clustered import ClusteredAnalysis
from elengine.contract.fields import Analysis
from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.errors import InvalidData, NotEstimable, Refusal
from elengine.core.samples import Sampling, WeightType

# Fourth powers of a cell, as in a variance's variance, must not overflow.
MAX_MAGNITUDE = 1e70
# Totals of weights stay exact in floating point.
MAX_WEIGHT = 1e9
# Above this fraction of the rows, undeclared event codes are a different coding, not stray cells.
MAX_UNDECLARED_FRACTION = 0.05


class Rows:
    """A column reader that records invalid and excluded rows.

    Read each column for all rows, then call `finalize_rows` to reject or drop the unusable ones.
    Messages name a column and what to change, never a cell's value.
    """

    def __init__(self, frame: Frame, analysis: Analysis) -> None:
        self.frame = frame
        self._analysis = analysis
        self._invalid_masks: list[tuple[BoolArray, str, str | None]] = []
        self._excluded_masks: list[tuple[BoolArray, str]] = []
        self._coding_error: Refusal | None = None
        self._group_codes: dict[str, IntArray] = {}
        self._terms: list[Sequence[FloatArray | Labels]] = []
        self._variable_columns: set[str] = set()
        self._subjects: Labels | None = None
        frame.group_sizes.add(len(frame))
        self._clusters: Labels | None = None
        self._clustered_analysis: ClusteredAnalysis | None = None
        self._weight_type: WeightType = "frequency"
        self._weights = self._read_weights(analysis.weights)
        if isinstance(analysis, ClusteredAnalysis) and analysis.sampling_fields:
            self._read_sampling_fields(analysis)

    def mark_invalid(self, row_mask: BoolArray, message: str, column: str | None = None) -> None:
        """Mark the rows in `row_mask` as invalid. `message` is a sentence without its full stop."""
        if row_mask.any():
            self._invalid_masks.append((row_mask, message, column))

    def mark_undeclared(
        self, row_mask: BoolArray, has_both_statuses: bool, message: str, column: str
    ) -> None:
        """Mark the rows with an undeclared event code as invalid.

        They are never excluded if they exceed `MAX_UNDECLARED_FRACTION`, or if the other rows lack
        events or censoring: the undeclared code is then likely to be a status.
        """
        self.mark_invalid(row_mask, message, column)
        counts = np.fmax(self._weights, 0) if self._analysis.weights else np.ones(len(row_mask))
        undeclared_count = counts[row_mask].sum()
        if undeclared_count > MAX_UNDECLARED_FRACTION * counts.sum():
            cause = f"are in more than {MAX_UNDECLARED_FRACTION:.0%} of the rows"
        elif undeclared_count and not has_both_statuses:
            cause = "take the place of either events or censoring"
        else:
            return
        detail = build_error_detail(self.frame, row_mask & (counts > 0), message, column)
        advice = f"The undeclared codes {cause}, so those rows cannot be left out."
        self._coding_error = InvalidData.from_details([detail], advice)

    def require_declared_coding(self) -> None:
        """Raise `InvalidData` for event codes or fractional weights that cannot be excluded."""
        if self._coding_error is not None:
            raise self._coding_error

    def mark_excluded(self, row_mask: BoolArray, reason: str) -> None:
        """Exclude the rows in `row_mask`, counted under the snake_case `reason`."""
        if row_mask.any():
            self._excluded_masks.append((row_mask, reason))

    def read_numbers_with_mask(
        self, column: str, allow_infinite: bool = False
    ) -> tuple[FloatArray, BoolArray]:
        """Return the values of `column` and a mask of its missing cells.

        A text cell makes its row invalid; its value is NaN, like a missing cell's.
        """
        cells = self.frame.get_numbers(column)
        self._variable_columns.add(column)
        values, is_missing = cells.values, np.isnan(cells.values)
        if cells.text_mask is not None:
            reject_durations(self.frame, column)
            message = f"Column '{column}' holds text where a number is needed"
            self.mark_invalid(cells.text_mask, message, column)
            is_missing &= ~cells.text_mask
        is_too_large = np.abs(values) > MAX_MAGNITUDE
        if is_too_large.any():
            is_too_large &= ~(np.isinf(values) & allow_infinite)
            message = f"Column '{column}' is infinite or beyond ±{MAX_MAGNITUDE:g}"
            self.mark_invalid(is_too_large, message, column)
            values = np.where(is_too_large, np.nan, values)
        return values, is_missing

    def read_numbers(self, column: str) -> FloatArray:
        """Read a covariate or value column. A missing cell excludes its row."""
        values, is_missing = self.read_numbers_with_mask(column)
        self.mark_excluded(is_missing, f"missing:{column}")
        return values

    def read_required_numbers(self, column: str) -> FloatArray:
        """Read a time or weight column.

        A missing cell makes its row invalid, because dropping the row would bias the result.
        """
        values, is_missing = self.read_numbers_with_mask(column)
        self.mark_invalid(is_missing, f"Column '{column}' is missing", column)
        return values

    def read_labels(self, column: str) -> Labels:
        """Read a group, stratum or factor column. A missing cell excludes its row."""
        labels = self._read_optional_labels(column)
        self._group_codes[column] = labels.codes
        self._variable_columns.add(column)
        return labels

    def add_term(self, factors: Sequence[FloatArray | Labels]) -> None:
        """Count the cells of a model term, given its `factors`' values, in `smallest_group`."""
        if len(factors) > 1 or not isinstance(factors[0], Labels):  # `read_labels` counts those
            self._terms.append(factors)

    def read_crossed_labels(self, columns: Sequence[str]) -> Labels:
        """Read the combinations of `columns` that occur, named as by `format_combination`."""
        factors = [self.read_labels(column) for column in columns]
        if len(factors) == 1:
            return factors[0]
        rows = np.flatnonzero(np.all([factor.codes >= 0 for factor in factors], axis=0))
        codes, first_indices = np.full(len(self.frame), -1), np.empty(0, np.int64)
        for factor in factors:  # renumbering after each factor keeps the codes from overflowing
            _, first_indices, codes[rows] = np.unique(
                codes[rows] * len(factor.levels) + factor.codes[rows],
                return_index=True,
                return_inverse=True,
            )
        self._group_codes[", ".join(columns)] = codes
        levels = [
            format_combination(columns, [factor.levels[factor.codes[row]] for factor in factors])
            for row in rows[first_indices].tolist()
        ]
        return Labels(codes, levels)

    def read_subjects(self) -> None:
        """Read the analysis's `subject_column`, if any, for `UsedRows.subjects`.

        `finalize_rows` does so last; an earlier call gives a missing subject precedence over the
        exclusion reasons of the columns read afterwards.
        """
        if self._subjects is None and (column := self._analysis.subject_column) is not None:
            self._subjects = self._read_optional_labels(column)

    def finalize_rows(self) -> UsedRows:
        """Return the used rows.

        Invalid rows raise `InvalidData` unless the analysis excludes them.
        """
        self.read_subjects()
        has_zero_weight = self._weights == 0
        self._check_ids(~has_zero_weight)
        invalid_masks = [
            (row_mask & ~has_zero_weight, message, column)
            for row_mask, message, column in self._invalid_masks
        ]
        error_details = [
            build_error_detail(self.frame, *item) for item in invalid_masks if item[0].any()
        ]
        if error_details and self._analysis.invalid_rows == "refuse":
            advice = 'Correct these rows, or set "invalid_rows": "exclude".'
            raise InvalidData.from_details(error_details, "" if self._coding_error else advice)
        self.require_declared_coding()
        invalid_reasons = [(row_mask, f"invalid:{column}") for row_mask, _, column in invalid_masks]
        used_rows = self._drop_rows(
            [(has_zero_weight, "zero_weight"), *invalid_reasons, *self._excluded_masks]
        )
        if len(used_rows) == 0:
            exclusion_summary = ", ".join(
                f"{item.count} {item.reason}" for item in used_rows.exclusions
            )
            raise NotEstimable(
                f"No row is left to analyse ({exclusion_summary or 'the table is empty'})."
            )
        if self._clustered_analysis is not None:
            check_sampling_units(used_rows, self._clustered_analysis)
        return used_rows

    def _drop_rows(self, reasons: list[tuple[BoolArray, str]]) -> UsedRows:
        """Drop rows, counting each under the first of `reasons` that applies to it."""
        masks_by_reason: dict[str, BoolArray] = {}
        for row_mask, reason in reasons:
            masks_by_reason[reason] = masks_by_reason.get(reason, False) | row_mask
        keep_mask = np.ones(len(self.frame), bool)
        exclusions = []
        for reason, row_mask in masks_by_reason.items():
            if (drop_mask := row_mask & keep_mask).any():
                exclusions.append(build_exclusion(self.frame, drop_mask, reason))
                keep_mask &= ~drop_mask
        indices = keep_mask.nonzero()[0] if exclusions else None
        weights = self._weights if indices is None else self._weights[indices]
        smallest_group_size = self._compute_smallest_group_size(keep_mask) if len(weights) else 0
        self.frame.group_sizes.add(smallest_group_size or len(self.frame))
        subjects, clusters = (
            labels if labels is None or indices is None else labels.take(indices)
            for labels in (self._subjects, self._clusters)
        )
        clusters = clusters or subjects
        sampling = Sampling(
            weights, self._weight_type, None if clusters is None else clusters.codes
        )
        return UsedRows(
            self.frame,
            indices,
            sampling,
            subjects,
            self._analysis.id,
            exclusions,
            smallest_group_size,
            clusters,
            self._clustered_analysis,
        )

    def _compute_smallest_group_size(self, keep_mask: BoolArray) -> int:
        id_columns = filter(None, (self._analysis.id, self._analysis.subject_column))
        resolve_name = self.frame.resolve_name
        if set(map(resolve_name, id_columns)) & set(map(resolve_name, self._variable_columns)):
            return 1  # each value of an id is one subject
        subject_codes = None if self._subjects is None else self._subjects.codes[keep_mask]
        rows_per_subject = keep_mask if subject_codes is None else np.bincount(subject_codes)
        group_sizes = [
            compute_smallest_group_size(codes, subject_codes)
            for codes in chain(
                (codes[keep_mask] for codes in self._group_codes.values()),
                (encode_term_cells(factors, keep_mask) for factors in self._terms),
            )
            if codes is not None
        ]
        return min([int(np.count_nonzero(rows_per_subject)), *group_sizes])

    def _read_weights(self, column: str | None) -> FloatArray:
        if column is None:
            return np.ones(len(self.frame))
        weights = self.read_required_numbers(column)
        is_fractional = weights > np.floor(weights)
        message = (
            f"Column '{column}' must hold whole-number counts from 0 to {MAX_WEIGHT:,.0f}; "
            + (
                'give other weights as "sampling_weights"'
                if isinstance(self._analysis, ClusteredAnalysis)
                else 'this kind takes no "sampling_weights"'
            )
        )
        self.mark_invalid((weights < 0) | is_fractional | (weights > MAX_WEIGHT), message, column)
        # So many fractions are another type of weight; excluding their rows would bias the result.
        if is_fractional.sum() > max(1, MAX_UNDECLARED_FRACTION * len(weights)):
            self._coding_error = InvalidData.from_details(
                [build_error_detail(self.frame, is_fractional, message, column)]
            )
        return weights

    def _read_sampling_fields(self, analysis: ClusteredAnalysis) -> None:
        """Read `subject`, `cluster` and `sampling_weights`. A missing cell makes a row invalid."""
        self._clustered_analysis = analysis
        if analysis.subject is not None:
            self._subjects = self._read_unit_labels(analysis.subject)
            self.frame.group_sizes.add(len(self._subjects.levels) or len(self.frame))
        if analysis.cluster is not None:
            self._clusters = self._read_unit_labels(analysis.cluster)
        if (column := analysis.sampling_weights) is not None:
            weights = self.read_required_numbers(column)
            self.mark_invalid(weights <= 0, f"Column '{column}' must be positive", column)
            self._weights, self._weight_type = np.where(weights > 0, weights, np.nan), "sampling"

    def _read_optional_labels(self, column: str) -> Labels:
        labels = self.frame.get_labels(column)
        self.mark_excluded(labels.codes < 0, f"missing:{column}")
        return labels

    def _read_unit_labels(self, column: str) -> Labels:
        labels = self.frame.get_labels(column)
        self.mark_invalid(labels.codes < 0, f"Column '{column}' is missing", column)
        return labels

    def _check_ids(self, has_weight: BoolArray) -> None:
        column = self._analysis.id
        if column is None:
            return
        ids = self.frame.get_text(column)
        is_missing = to_bool_array(ids.is_null())
        self.mark_invalid(is_missing, f"Column '{column}' names the rows, but is missing", column)
        codes = pc.dictionary_encode(ids).indices.fill_null(0).to_numpy()
        has_id = has_weight & ~is_missing
        is_duplicate = has_id & (np.bincount(codes[has_id], minlength=len(ids))[codes] > 1)
        if is_duplicate.any():
            # Duplicate ids are never excluded: there is no way to choose among a patient's rows.
            advice = 'keep one row for each with "where"'
            if self._analysis.subject_column is not None:
                advice = '"id" must differ between the rows of one subject'
            elif "subject" in type(self._analysis).model_fields:
                advice = f'if a patient has several rows, name the column as "subject", or {advice}'
            message = f"Column '{column}' repeats an id; {advice}"
            raise InvalidData.from_details(
                [build_error_detail(self.frame, is_duplicate, message, column)]
            )


def format_combination(columns: Sequence[str], levels: Sequence[str]) -> str:
    """Return a label such as "sex=F, site=A" for `levels` of `columns`; one level is its own."""
    if len(levels) == 1:
        return levels[0]
    return ", ".join(f"{column}={level}" for column, level in zip(columns, levels, strict=True))
