"""Efron's tail correction: the rows at the largest value count as events, each with a mass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, compute_suffix_sums
from elengine.core.jit import FLOAT, INDICES, MASK, MATRIX, VECTOR, compile_kernel
from elengine.models.aft.regression import (
    RESIDUAL_TIE_TOLERANCE,
    RegressionData,
    estimate_rounding_error,
)
from elengine.solvers.likelihood import (
    Likelihood,
    build_one_sample_likelihood,
    compute_log_likelihood,
)


@dataclass(frozen=True)
class TailCorrectedSample:
    """The events in ascending order. Tied events are consecutive and precede tied censorings."""

    event_rows: IntArray
    masses: FloatArray  # Kaplan–Meier masses
    likelihood: Likelihood
    cumulative_event_counts: IntArray  # per row: events at or before its value

    @cached_property
    def log_likelihood(self) -> float:
        return compute_log_likelihood(self.likelihood, self.masses)

    @cached_property
    def tail_masses(self) -> FloatArray:
        """The total mass from each event onward, with a trailing zero."""
        return compute_suffix_sums(self.masses)

    def compute_conditional_means(self, residuals: FloatArray) -> FloatArray:
        """Return Ê[e | e > eᵢ] for every row; at the largest residual, return that residual."""
        event_residuals = residuals[self.event_rows]
        means = compute_suffix_sums(self.masses * event_residuals)
        means[:-1] /= self.tail_masses[:-1]
        means[-1] = event_residuals[-1]
        return means[self.cumulative_event_counts]

    def get_censored_mask(self) -> BoolArray:
        """Return a mask of the rows that remain censored after closing."""
        is_censored = np.ones(len(self.cumulative_event_counts), bool)
        is_censored[self.event_rows] = False
        return is_censored


def tail_correct_responses(data: RegressionData) -> TailCorrectedSample:
    """Return the tail-corrected sample of the responses in `data`."""
    return _build_tail_corrected_sample(
        data, data.response, np.arange(len(data.response)), 0.0, 0.0
    )


def tail_correct_residuals(
    data: RegressionData, point: FloatArray
) -> tuple[TailCorrectedSample, FloatArray]:
    """Return the tail-corrected sample of the residuals at `point`, and those residuals."""
    residuals = data.compute_residuals(point)
    return _build_tail_corrected_sample(
        data, residuals, residuals.argsort(), estimate_rounding_error(point), RESIDUAL_TIE_TOLERANCE
    ), residuals


def _build_tail_corrected_sample(
    data: RegressionData,
    values: FloatArray,
    order: IntArray,
    absolute_tolerance: float,
    relative_tolerance: float,
) -> TailCorrectedSample:
    event_rows, masses, exact_weights, censored_weights, cumulative_event_counts = (
        _compute_product_limit(
            values, order, data.event, data.weights, absolute_tolerance, relative_tolerance
        )
    )
    return TailCorrectedSample(
        event_rows,
        masses,
        build_one_sample_likelihood(exact_weights, censored_weights),
        cumulative_event_counts,
    )


@compile_kernel(VECTOR, INDICES, MASK, VECTOR, FLOAT, FLOAT)
def _compute_product_limit(
    values: FloatArray,
    order: IntArray,
    event: BoolArray,
    weights: FloatArray,
    absolute_tolerance: float,
    relative_tolerance: float,
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray, IntArray]:
    row_count, at_risk = len(order), 0.0
    event_rows, cumulative_event_counts = (
        np.empty(row_count, np.int64),
        np.empty(row_count, np.int64),
    )
    masses, exact_weights, censored_weights = (
        np.empty(row_count),
        np.empty(row_count),
        np.zeros(row_count + 1),
    )
    for weight in weights:
        at_risk += weight
    event_count, start, unit_mass = 0, 0, 1 / at_risk  # equal for every subject at risk
    for stop in range(1, row_count + 1):
        last_value = values[order[stop - 1]]
        if stop < row_count and values[
            order[stop]
        ] - last_value <= absolute_tolerance + relative_tolerance * abs(last_value):
            continue
        tied_censored_weight = 0.0
        for index in range(start, stop):
            row = order[index]
            is_event = event[row] | (stop == row_count)
            event_rows[event_count], exact_weights[event_count], masses[event_count] = (
                row,
                weights[row],
                unit_mass * weights[row],
            )
            event_count += is_event
            tied_censored_weight += 0.0 if is_event else weights[row]
            at_risk -= weights[row]
        for index in range(start, stop):
            cumulative_event_counts[order[index]] = event_count
        censored_weights[event_count] += tied_censored_weight
        unit_mass *= 1 + tied_censored_weight / at_risk
        start = stop
    return (
        event_rows[:event_count],
        masses[:event_count],
        exact_weights[:event_count],
        censored_weights[:event_count],
        cumulative_event_counts,
    )


@compile_kernel(INDICES, INDICES, VECTOR, MATRIX)
def compute_risk_set_contrasts(
    event_rows: IntArray,
    cumulative_event_counts: IntArray,
    weights: FloatArray,
    columns: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return each event's covariates minus their risk-set mean, and each risk set's weight."""
    event_count = len(event_rows)
    at_risk, contrasts = np.zeros(event_count + 1), np.empty((len(columns), event_count))
    for row in range(len(cumulative_event_counts)):
        at_risk[cumulative_event_counts[row]] += weights[row]
    for index in range(event_count - 1, 0, -1):
        at_risk[index] += at_risk[index + 1]
    for term_index in range(len(columns)):
        column, exit_sums, risk_set_sum = columns[term_index], np.zeros(event_count + 1), 0.0
        for row in range(len(cumulative_event_counts)):
            exit_sums[cumulative_event_counts[row]] += weights[row] * column[row]
        for index in range(event_count - 1, -1, -1):
            risk_set_sum += exit_sums[index + 1]
            contrasts[term_index, index] = (
                column[event_rows[index]] - risk_set_sum / at_risk[index + 1]
            )
    return contrasts, at_risk[1:]
