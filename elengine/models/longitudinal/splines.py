"""Spline bases for the time course, stored as combinations of B-splines."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import lapack

from elengine.core.arrays import FloatArray, IntArray, compute_prefix_sums
from elengine.core.jit import (
    ARRAY_3D,
    INDICES,
    MATRIX,
    OUT_MATRIX,
    VECTOR,
    compile_kernel,
    inline_subroutine,
)

# The powers of a cubic, and the most B-splines that are nonzero between two knots.
PIECE_SIZE = 4


@dataclass(frozen=True)
class SplineBasis:
    """The functions whose B-spline coefficients are the columns of `weights`.

    `pieces[interval, k, power]` multiplies (time − `origins[interval]`)^power in the B-spline
    `first_splines[interval]` + k. `breakpoints` separate the intervals, so the first and the last
    are unbounded.
    """

    breakpoints: FloatArray
    origins: FloatArray
    pieces: FloatArray
    first_splines: IntArray
    weights: FloatArray

    def __len__(self) -> int:
        return int(self.weights.shape[1])

    def find_intervals(self, times: FloatArray) -> IntArray:
        """Return the index of the interval that contains each of `times`."""
        return self.breakpoints.searchsorted(times, "right")

    def transform(self, weights: FloatArray) -> SplineBasis:
        """Return the basis whose functions are the linear combinations in `weights`' columns."""
        return replace(self, weights=self.weights @ weights)

    def evaluate(self, times: FloatArray) -> FloatArray:
        """Return the value of each basis function at `times`, one function per column."""
        return self.build_design_matrix(
            np.empty((len(times), 0)), times, self.find_intervals(times)
        )

    def build_design_matrix(
        self,
        covariates: FloatArray,
        times: FloatArray,
        interval_indices: IntArray,
        extra_column_count: int = 0,
    ) -> FloatArray:
        """Return [`covariates`, the basis at `times`, `extra_column_count` columns of zeros]."""
        design_matrix = np.empty((len(times), covariates.shape[1] + len(self) + extra_column_count))
        _fill_design_matrix(
            covariates,
            times - self.origins[interval_indices],
            interval_indices,
            self.pieces,
            self.first_splines,
            self.weights,
            design_matrix,
        )
        return design_matrix

    def add_b_spline_products(
        self, times: FloatArray, interval_indices: IntArray, columns: FloatArray, totals: FloatArray
    ) -> None:
        """Add B' @ `columns` to `totals`, for the B-splines B at `times`, in O(size of `columns`).

        `weights`' @ `totals` then has the products with the basis functions.
        """
        offsets = times - self.origins[interval_indices]
        _add_products(offsets, interval_indices, self.pieces, self.first_splines, columns, totals)


@inline_subroutine
def _evaluate_piece(pieces: FloatArray, interval: int, spline: int, offset: float) -> float:
    value = 0.0
    for power in range(PIECE_SIZE - 1, -1, -1):
        value = value * offset + pieces[interval, spline, power]
    return value


@compile_kernel(MATRIX, VECTOR, INDICES, ARRAY_3D, INDICES, MATRIX, OUT_MATRIX, reassociate=True)
def _fill_design_matrix(
    covariates: FloatArray,
    offsets: FloatArray,
    interval_indices: IntArray,
    pieces: FloatArray,
    first_splines: IntArray,
    weights: FloatArray,
    design_matrix: FloatArray,
) -> None:
    covariate_count, basis_size = covariates.shape[1], weights.shape[1]
    for row in range(len(offsets)):
        for column in range(covariate_count):
            design_matrix[row, column] = covariates[row, column]
        interval, values = interval_indices[row], design_matrix[row, covariate_count:]
        local_weights = weights[first_splines[interval] :]
        first = _evaluate_piece(pieces, interval, 0, offsets[row])
        second = _evaluate_piece(pieces, interval, 1, offsets[row])
        third = _evaluate_piece(pieces, interval, 2, offsets[row])
        fourth = _evaluate_piece(pieces, interval, 3, offsets[row])
        for column in range(basis_size):
            values[column] = (
                first * local_weights[0, column]
                + second * local_weights[1, column]
                + third * local_weights[2, column]
                + fourth * local_weights[3, column]
            )
        for column in range(basis_size, len(values)):
            values[column] = 0.0


@compile_kernel(VECTOR, INDICES, ARRAY_3D, INDICES, MATRIX, OUT_MATRIX, reassociate=True)
def _add_products(
    offsets: FloatArray,
    interval_indices: IntArray,
    pieces: FloatArray,
    first_splines: IntArray,
    columns: FloatArray,
    totals: FloatArray,
) -> None:
    for row in range(len(offsets)):
        interval = interval_indices[row]
        for spline in range(PIECE_SIZE):
            value = _evaluate_piece(pieces, interval, spline, offsets[row])
            total_row = np.uint64(first_splines[interval] + spline)
            for column in range(columns.shape[1]):
                totals[total_row, column] += value * columns[row, column]


def build_natural_spline_basis(knots: FloatArray) -> SplineBasis:
    """Return 1, t − ½ and natural cubic splines φ on `knots` in [0, 1], with ∫(Σaφ)″² = a'a.

    The φ come from integrating their second derivatives, which is stable however close the knots.
    """
    knot_spacings = np.diff(knots)[:, None]
    second_derivatives = _compute_orthonormal_second_derivatives(knot_spacings[:, 0])
    first_derivatives = compute_prefix_sums(
        knot_spacings * (second_derivatives[:-1] + second_derivatives[1:]) / 2
    )
    values = compute_prefix_sums(
        knot_spacings
        * (
            first_derivatives[:-1]
            + knot_spacings * (second_derivatives[:-1] / 3 + second_derivatives[1:] / 6)
        )
    )
    # Without their linear trends, and orthogonal over the knots, the φ are well conditioned.
    centered_knots = knots - knots.mean()
    trend = centered_knots @ values / (centered_knots @ centered_knots)
    values -= values.mean(axis=0) + np.outer(centered_knots, trend)
    rotation = np.linalg.eigh(values.T @ values)[1][:, ::-1]
    # A B-spline's coefficient is the polar form at its three inner knots; the ends are repeated.
    centers = np.r_[0, : len(knots), -1]
    gaps = np.pad(knot_spacings, [(2, 2), (0, 0)])
    shifts = (gaps[1:] - gaps[:-1]) / 3
    curve_weights = (
        values[centers]
        + shifts * (first_derivatives - trend)[centers]
        - gaps[1:] * gaps[:-1] / 6 * second_derivatives[centers]
    )
    line_weights = knots[centers, None] + shifts - 0.5
    weights = np.hstack([np.ones_like(line_weights), line_weights, curve_weights @ rotation])
    return replace(_extend_linearly(build_b_spline_basis(knots, 3), knots), weights=weights)


def _extend_linearly(basis: SplineBasis, knots: FloatArray) -> SplineBasis:
    """Return the cubic B-spline `basis` on `knots`, continued beyond them as straight lines."""
    outer_pieces = np.zeros((2, PIECE_SIZE, PIECE_SIZE))
    start_slope, end_slope = 3 / np.diff(knots)[[0, -1]]
    outer_pieces[0, :2, :2] = [[1, -start_slope], [0, start_slope]]
    outer_pieces[1, 2:, :2] = [[0, -end_slope], [1, end_slope]]
    return SplineBasis(
        knots,
        np.concatenate([knots[:1], knots]),
        np.concatenate([outer_pieces[:1], basis.pieces, outer_pieces[1:]]),
        np.pad(basis.first_splines, 1, "edge"),
        basis.weights,
    )


def _compute_orthonormal_second_derivatives(knot_spacings: FloatArray) -> FloatArray:
    """Return the knot values of orthonormal piecewise linear functions, zero at both ends."""
    gram_matrix = np.diag((knot_spacings[:-1] + knot_spacings[1:]) / 3) + np.diag(
        knot_spacings[1:-1] / 6, 1
    )
    second_derivatives = np.zeros((len(knot_spacings) + 1, len(knot_spacings) - 1))
    second_derivatives[1:-1] = lapack.dtrtri(lapack.dpotrf(gram_matrix)[0])[0]
    return second_derivatives


def build_b_spline_basis(knots: FloatArray, degree: int) -> SplineBasis:
    """Return the B-spline basis on distinct `knots`, ends included (de Boor's 1972 recursion)."""
    origins, first_splines = knots[:-1], np.arange(len(knots) - 1)
    # Row i has the knots of the B-splines that are nonzero in interval i, relative to its origin.
    local_knots = sliding_window_view(np.pad(knots, degree, "edge"), 2 * degree + 2)
    local_knots = (local_knots - origins[:, None])[:, :, None]
    pieces = np.zeros((len(origins), 2 * degree + 1, PIECE_SIZE))
    pieces[:, degree, 0] = 1
    for order in range(1, degree + 1):
        widths = local_knots[:, order:] - local_knots[:, :-order]
        scaled = pieces / np.where(widths > 0, widths, np.inf)
        left_terms = -local_knots[:, :-order] * scaled
        left_terms[:, :, 1:] += scaled[:, :, :-1]
        pieces = left_terms[:, :-1] + (pieces - left_terms)[:, 1:]
    pieces = np.pad(pieces, [(0, 0), (0, PIECE_SIZE - 1 - degree), (0, 0)])
    weights = np.eye(len(origins) + PIECE_SIZE - 1, len(origins) + degree)
    return SplineBasis(knots[1:-1], origins, pieces, first_splines, weights)
