"""The negative Hessian T in the baseline levels, restricted to blocks of equal levels.

A row couples its two levels, which need not be adjacent, so T is banded, not tridiagonal. It is
solved by Cholesky or, if its band is large, by conjugate gradients preconditioned by its
tridiagonal part.
"""

import numpy as np
from scipy.linalg import lapack

from elengine.core.arrays import BoolArray, FloatArray, IntArray, sum_by_index
from elengine.core.jit import (
    INDICES,
    MATRIX,
    OUT_INDICES,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    compile_kernel,
)
from elengine.models.interval_regression.layout import LevelLayout
from elengine.models.interval_regression.row_terms import LikelihoodTerms
from elengine.solvers.tridiagonal import factor_tridiagonal

# Cholesky is the faster solver while blocks × bandwidth² is at most this many times the row count.
MAX_CHOLESKY_COST_PER_ROW = 2_500
MAX_CONJUGATE_GRADIENT_STEPS = 1_000
# Keeps T invertible where separation makes a level's curvature underflow.
MIN_CURVATURE = 1e-18


class BlockSystem:
    """T with the levels tied across each gap that is not `is_open`. Infinite levels stay fixed."""

    def __init__(self, layout: LevelLayout, terms: LikelihoodTerms, is_open: BoolArray) -> None:
        self.layout, self.terms = layout, terms
        self.first_levels = is_open.nonzero()[0]
        self.block_count = len(self.first_levels)
        # The block of each level.
        self.blocks = np.arange(self.block_count).repeat(
            np.diff(self.first_levels, append=len(is_open))
        )
        self.curvatures = self.sum_levels(terms.level_curvatures) + MIN_CURVATURE
        self.curvatures[layout.is_infinite[self.first_levels]] = 1.0

    def sum_levels(self, values: FloatArray) -> FloatArray:
        """Return the sum of the levels' `values` in each block."""
        return np.add.reduceat(values, self.first_levels)

    def solve(self, right_hand_sides: FloatArray, tolerance: float) -> FloatArray:
        """Return T⁻¹ `right_hand_sides`, a matrix with a row for each block.

        `tolerance` bounds the relative residual of conjugate gradients.
        """
        edges = self.blocks, self.layout.starts, self.layout.stops, self.terms.couplings
        bandwidth = _find_bandwidth(*edges)
        if self.block_count * bandwidth**2 <= MAX_CHOLESKY_COST_PER_ROW * len(self.layout.starts):
            band = np.zeros((self.block_count, bandwidth + 1))
            band[:, 0] = self.curvatures
            _add_couplings(*edges, band)
            _, solution, status = lapack.dpbsv(band.T, right_hand_sides, lower=1, overwrite_ab=True)
            if status == 0:  # else rounding lost a pivot, which the preconditioner's form avoids
                return np.ascontiguousarray(solution)
        return self._solve_iteratively(right_hand_sides, tolerance)

    def _solve_iteratively(self, right_hand_sides: FloatArray, tolerance: float) -> FloatArray:
        layout, count = self.layout, self.block_count
        starts, stops = np.empty((2, len(layout.starts) + count), np.int64)
        couplings, adjacent_couplings = np.empty(len(starts)), np.zeros(count)
        edge_count = _collect_edges(
            self.blocks,
            layout.starts,
            layout.stops,
            self.terms.couplings,
            starts,
            stops,
            couplings,
            adjacent_couplings,
        )
        distant = slice(edge_count - count + 1)
        diagonal = self.curvatures + sum(
            sum_by_index(ends[distant], couplings[distant], count) for ends in (starts, stops)
        )
        preconditioner = factor_tridiagonal(diagonal, adjacent_couplings, np.abs(diagonal))
        edges = starts[:edge_count], stops[:edge_count], couplings[:edge_count]
        solution, residuals = np.zeros(right_hand_sides.shape), right_hand_sides.copy()
        directions = preconditioner.solve(residuals)
        norms = np.einsum("ij,ij->j", residuals, directions)
        max_norms = tolerance**2 * norms
        for _ in range(MAX_CONJUGATE_GRADIENT_STEPS):
            if not (is_active := norms > max_norms).any():
                break
            products = multiply_hessian(self.curvatures, *edges, directions)
            step_sizes = np.where(is_active, norms / np.einsum("ij,ij->j", directions, products), 0)
            solution += step_sizes * directions
            residuals -= step_sizes * products
            preconditioned = preconditioner.solve(residuals)
            previous_norms, norms = norms, np.einsum("ij,ij->j", residuals, preconditioned)
            directions *= np.where(is_active, norms / previous_norms, 0)
            directions += preconditioned
        return solution


def multiply_hessian(
    curvatures: FloatArray,
    starts: IntArray,
    stops: IntArray,
    couplings: FloatArray,
    vectors: FloatArray,
) -> FloatArray:
    """Return T `vectors`, where x'Tx = Σ curvatures x² + Σ couplings (x[stops] − x[starts])²."""
    products = curvatures[:, None] * vectors
    _add_coupling_products(starts, stops, couplings, vectors, products)
    return products


@compile_kernel(INDICES, INDICES, VECTOR, MATRIX, OUT_MATRIX)
def _add_coupling_products(
    starts: IntArray,
    stops: IntArray,
    couplings: FloatArray,
    vectors: FloatArray,
    products: FloatArray,
) -> None:
    for edge in range(len(starts)):
        start, stop, coupling = starts[edge], stops[edge], couplings[edge]
        for column in range(vectors.shape[1]):
            product = coupling * (vectors[stop, column] - vectors[start, column])
            products[stop, column] += product
            products[start, column] -= product


@compile_kernel(INDICES, INDICES, INDICES, VECTOR)
def _find_bandwidth(
    blocks: IntArray, starts: IntArray, stops: IntArray, couplings: FloatArray
) -> int:
    """Return the largest distance between two blocks that a row couples."""
    bandwidth = 0
    for row in range(len(starts)):
        if couplings[row] != 0:
            bandwidth = max(bandwidth, blocks[stops[row]] - blocks[starts[row]])
    return bandwidth


@compile_kernel(INDICES, INDICES, INDICES, VECTOR, OUT_MATRIX)
def _add_couplings(
    blocks: IntArray, starts: IntArray, stops: IntArray, couplings: FloatArray, band: FloatArray
) -> None:
    """Add the rows' couplings to `band`, whose entry (i, k) is T[i + k, i]."""
    for row in range(len(starts)):
        start, stop, coupling = blocks[starts[row]], blocks[stops[row]], couplings[row]
        if start != stop and coupling != 0:
            band[start, 0] += coupling
            band[stop, 0] += coupling
            band[start, stop - start] -= coupling


@compile_kernel(INDICES, INDICES, INDICES, VECTOR, OUT_INDICES, OUT_INDICES, OUT_VECTOR, OUT_VECTOR)
def _collect_edges(
    blocks: IntArray,
    starts: IntArray,
    stops: IntArray,
    couplings: FloatArray,
    edge_starts: IntArray,
    edge_stops: IntArray,
    edge_couplings: FloatArray,
    adjacent_couplings: FloatArray,
) -> int:
    """List the couplings of distant blocks, then one for each adjacent pair; return their count."""
    count = 0
    for row in range(len(starts)):
        start, stop, coupling = blocks[starts[row]], blocks[stops[row]], couplings[row]
        if stop == start + 1:
            adjacent_couplings[stop] += coupling
        elif stop > start and coupling > 0:
            edge_starts[count], edge_stops[count], edge_couplings[count] = start, stop, coupling
            count += 1
    for stop in range(1, len(adjacent_couplings)):
        edge_starts[count], edge_stops[count] = stop - 1, stop
        edge_couplings[count] = adjacent_couplings[stop]
        count += 1
    return count
