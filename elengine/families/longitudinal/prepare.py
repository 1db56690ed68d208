"""Reading of repeated measurements and their subject labels."""

from dataclasses import dataclass

import numpy as np

from elengine.columns.cells import Labels
from elengine.columns.clusters import order_by_first_appearance
from elengine.columns.design import (
    Covariates,
    Design,
    center_columns,
    get_reference_levels,
    read_column_or_expression,
    read_covariates,
    require_full_rank,
)
from elengine.columns.elapsed import read_elapsed
from elengine.columns.outcomes import get_time_column
from elengine.columns.rows import MAX_MAGNITUDE, Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.results import NumbersAtRisk, Sample
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import InvalidData, NotEstimable
from elengine.core.ties import add_tie_tolerance, find_distinct_times
from elengine.families.longitudinal.request import LongitudinalAnalysis
from elengine.families.longitudinal.result import Traces
from elengine.families.regression.terms import Term, list_terms
from elengine.families.ticks import compute_round_times
from elengine.models.longitudinal.visits import Visits

# The number of times at which a report plots the curve.
GRID_POINT_COUNT = 121
# Traces are only plotted: about this many subjects, with at most this many points each.
TRACE_SUBJECT_COUNT, MAX_TRACE_VISITS = 100, 50
# With few visits per subject, more subjects are sampled, up to about this many points.
TRACE_POINT_COUNT = 1_000


@dataclass(frozen=True)
class Measurements:
    """Visits, with the covariate names and subject labels that a result reports."""

    visits: Visits
    used_rows: UsedRows
    covariate_names: list[str]
    # In order of first appearance; None if each row is a subject.
    subject_labels: list[str] | None
    reference_levels: dict[str, str]
    terms: list[Term]

    @property
    def sample(self) -> Sample:
        return self.used_rows.summarize_sample()

    @property
    def time_grid(self) -> FloatArray:
        return np.linspace(
            self.visits.distinct_times[0], self.visits.distinct_times[-1], GRID_POINT_COUNT
        )

    def get_subject_names(self, subject_indices: IntArray) -> list[str]:
        """Return the name of each subject in `subject_indices`.

        Without a subject column, the name is the row's id, or else its row number.
        """
        if labels := self.subject_labels or self.used_rows.get_ids():
            return [labels[subject_index] for subject_index in subject_indices.tolist()]
        return list(map(str, self.used_rows.get_row_numbers()[subject_indices].tolist()))

    def count_remaining_subjects(self) -> NumbersAtRisk | None:
        """Return the subjects with a visit at or after each of a few round times."""
        if self.subject_labels is None:
            return None
        visits, times = self.visits, self.visits.distinct_times
        last_indices = np.zeros(visits.subject_count, np.int64)
        np.maximum.at(last_indices, visits.subject_codes, visits.time_indices)
        ticks = compute_round_times(float(times[0]), float(times[-1]))
        last_times = np.sort(add_tie_tolerance(times[last_indices]))
        return NumbersAtRisk(time=ticks, count=len(last_times) - last_times.searchsorted(ticks))

    def sample_traces(self) -> Traces:
        """Return a seeded sample of the subjects, each with evenly thinned visits."""
        visits = self.visits
        subject_count = max(
            TRACE_SUBJECT_COUNT, TRACE_POINT_COUNT * visits.subject_count // len(visits)
        )
        is_sampled = np.full(visits.subject_count, subject_count >= visits.subject_count)
        if subject_count < visits.subject_count:
            rng = np.random.default_rng(0)
            is_sampled[rng.choice(visits.subject_count, subject_count, replace=False)] = True
        row_indices = np.flatnonzero(is_sampled[visits.subject_codes])
        row_indices = row_indices[
            np.lexsort((visits.time_indices[row_indices], visits.subject_codes[row_indices]))
        ]
        subject_indices = visits.subject_codes[row_indices]
        strides = -(-np.bincount(subject_indices)[subject_indices] // MAX_TRACE_VISITS)
        visit_indices = np.arange(len(row_indices)) - subject_indices.searchsorted(subject_indices)
        row_indices = row_indices[visit_indices % strides == 0]
        return Traces(
            subject=self.get_subject_names(visits.subject_codes[row_indices]),
            time=visits.distinct_times[visits.time_indices[row_indices]],
            value=visits.response[row_indices],
        )


def read_measurements(
    rows: Rows, spec: LongitudinalAnalysis, min_distinct_times: int, hint: str = ""
) -> Measurements:
    """Read the shared longitudinal fields and finalize `rows`.

    Read any other column before calling this. `hint` is appended to the error raised for fewer than
    `min_distinct_times` times.
    """
    values = read_column_or_expression(rows, spec.outcome.value)
    time_source, time_name = spec.time, get_time_column(spec.time)
    row_times = (
        rows.read_required_numbers(time_source)
        if isinstance(time_source, str)
        else read_elapsed(rows, time_source)
    )
    rows.read_subjects()
    covariates = None if spec.covariates is None else read_covariates(rows, spec.covariates)
    used_rows = rows.finalize_rows()
    values = used_rows.take(values)
    times, time_indices = find_distinct_times(used_rows.take(row_times))
    if len(times) < min_distinct_times:
        raise NotEstimable.from_message(
            f"This time course needs at least {min_distinct_times} distinct times, but column "
            f"'{time_name}' gives {len(times)}.{hint}",
            column=time_name,
        )
    covariate_names, design_matrix, design = build_optional_design(
        covariates, used_rows, intercept=False, trend=times[time_indices]
    )
    centered_columns = center_columns(
        np.column_stack([times[time_indices], design_matrix]), used_rows.weights
    )[0]
    require_safe_magnitudes([spec.outcome.value], (values - values[0])[:, None])
    require_safe_magnitudes([time_name, *covariate_names], centered_columns)
    require_full_rank(
        [time_name, *covariate_names], centered_columns, " (the curve takes up a level and a trend)"
    )
    subject_indices, subject_labels = _encode_by_first_appearance(
        used_rows.subjects, len(used_rows)
    )
    visits = Visits(
        values,
        np.ascontiguousarray(centered_columns[:, 1:]),
        subject_indices,
        round(used_rows.sampling.unit_count),
        times,
        time_indices,
    )
    reference_levels, terms = (
        (get_reference_levels(design), list_terms(design)) if design else ({}, [])
    )
    return Measurements(visits, used_rows, covariate_names, subject_labels, reference_levels, terms)


def build_optional_design(
    covariates: Covariates | None,
    used_rows: UsedRows,
    intercept: bool,
    trend: FloatArray | None = None,
) -> tuple[list[str], FloatArray, Design | None]:
    """Return the column names, matrix and design; empty if `covariates` is None."""
    if covariates is None:
        return [], np.empty((len(used_rows), 0)), None
    design = covariates.build_design(used_rows, intercept, trend)
    return design.names, design.matrix, design


def require_safe_magnitudes(names: list[str], columns: FloatArray) -> None:
    """Reject columns whose variances, or variance ratios, would overflow or underflow."""
    for name, column in zip(names, columns.T, strict=True):
        magnitude = max(column.max(), -column.min())
        if magnitude and not 1 / MAX_MAGNITUDE <= magnitude <= 2 * MAX_MAGNITUDE:
            message = (
                f"'{name}' must vary by between {1 / MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}; "
                "give it in another unit."
            )
            raise InvalidData.from_message(message, column=name)


def _encode_by_first_appearance(
    labels: Labels | None, row_count: int
) -> tuple[IntArray, list[str] | None]:
    """Return subject indices and labels, numbered in order of first appearance."""
    if labels is None:
        return np.arange(row_count), None
    order = order_by_first_appearance(labels.codes)
    return np.argsort(order)[labels.codes], [labels.levels[code] for code in order.tolist()]
