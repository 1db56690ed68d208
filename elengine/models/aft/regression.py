"""Censored regression data in working units, so that tolerances and steps are scale invariant."""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.errors import NotEstimable
from elengine.core.samples import RightCensoredSample, Sampling
from elengine.core.ties import find_distinct_times
from elengine.solvers.linalg import compute_qr_factor

# Residuals within this tolerance, relative to their terms, differ only by rounding.
RESIDUAL_TIE_TOLERANCE = 1e-11
# The response's scale is at least this fraction of its maximum, so that no square overflows.
MIN_RELATIVE_SCALE = 1e-30


@dataclass(frozen=True)
class RegressionData:
    """Distinct rows in order of time, with a unit-scale response and orthonormal columns.

    A *point* is a vector of coefficients on these columns. The likelihood ratio does not depend on
    the basis, but the solvers' accuracy would.
    """

    response: FloatArray
    event: BoolArray
    weights: FloatArray  # frequency weights
    columns: FloatArray  # the transposed design
    response_scale: float
    coefficient_transform: FloatArray
    point_transform: FloatArray
    # For each row of the sample, the index of the distinct row that holds it.
    row_indices: IntArray

    def compute_residuals(self, point: FloatArray) -> FloatArray:
        return self.response - point @ self.columns

    @property
    def event_count(self) -> float:
        return float(self.weights @ self.event)


def build_regression_data(
    sample: RightCensoredSample,
    design_matrix: FloatArray,
    log_response: bool,
    has_constant: bool,
    has_intercept: bool,
) -> RegressionData:
    """Convert `sample` and `design_matrix` to working units.

    With `has_constant` the model has a constant term: its first column if `has_intercept`,
    otherwise absorbed by centring.
    """
    column_scales = np.abs(design_matrix).max(axis=0)
    sample, columns, row_indices = _merge_duplicate_rows(
        sample, np.ascontiguousarray(design_matrix.T) / column_scales[:, None]
    )
    if len(sample.time) < len(columns):
        raise NotEstimable("There are fewer distinct rows than coefficients; remove some terms.")
    response = np.log(sample.time) if log_response else sample.time
    response_scale = (
        max(compute_robust_scale(response), MIN_RELATIVE_SCALE * float(np.abs(response).max()))
        or 1.0
    )
    normalized_weights = sample.weights / sample.weights.sum()
    means = columns @ normalized_weights * has_constant
    means[0] *= not has_intercept
    columns -= means[:, None]
    r_factor = compute_qr_factor((columns * np.sqrt(normalized_weights)).T)
    r_factor *= np.sign(r_factor.diagonal())[:, None]
    r_inverse = np.linalg.inv(r_factor)
    shift = np.zeros_like(r_factor)
    shift[0] = means * has_intercept
    identity = np.eye(len(means))
    return RegressionData(
        response / response_scale,
        sample.event,
        sample.weights,
        r_inverse.T @ columns,
        response_scale,
        (identity - shift) @ r_inverse * (response_scale / column_scales)[:, None],
        r_factor @ (identity + shift) * (column_scales / response_scale),
        row_indices,
    )


def estimate_rounding_error(point: FloatArray) -> float:
    """Return an approximate bound on the rounding error of the fitted values at `point`."""
    return RESIDUAL_TIE_TOLERANCE * float(np.abs(point).sum())


def compute_robust_scale(values: FloatArray) -> float:
    """Return the median of the nonzero absolute deviations from the median, or 0 if none."""
    deviations = np.abs(values - compute_lower_median(values))
    deviations = deviations[deviations > 0]
    return compute_lower_median(deviations) if len(deviations) else 0.0


def compute_lower_median(values: FloatArray) -> float:
    rank = (len(values) - 1) // 2
    return float(np.partition(values, rank)[rank])


def _merge_duplicate_rows(
    sample: RightCensoredSample, columns: FloatArray
) -> tuple[RightCensoredSample, FloatArray, IntArray]:
    """Sort and merge the rows, so that neither row order nor duplicates affect a search.

    The last value is the index of each row of `sample` among the merged rows.
    """
    frequency_weights = sample.sampling.require_frequency_weights()
    times, time_indices = find_distinct_times(sample.time)
    order: IntArray = np.empty_like(time_indices)
    if len(times) == len(time_indices):
        order[time_indices] = np.arange(len(order))
        return sample.select_rows(order), columns.take(order, axis=1), time_indices
    # Equal rows have equal hashes, so two sort keys make them adjacent for any column count.
    hash_weights = np.random.default_rng(0).random((len(columns), 1))
    keys = 2 * time_indices + ~sample.event
    order = np.lexsort(((hash_weights * columns).sum(axis=0), keys))
    keys, columns = keys[order], columns.take(order, axis=1)
    is_distinct = (keys[1:] != keys[:-1]) | (columns[:, 1:] != columns[:, :-1]).any(axis=0)
    first_indices = np.append(True, is_distinct).nonzero()[0]
    weights = np.add.reduceat(frequency_weights[order], first_indices)
    merged_sample = RightCensoredSample(
        times[keys[first_indices] // 2], sample.cause_codes[order[first_indices]], Sampling(weights)
    )
    row_indices = np.empty_like(order)
    row_indices[order] = np.append(0, is_distinct.cumsum())
    return merged_sample, np.take(columns, first_indices, axis=1), row_indices
