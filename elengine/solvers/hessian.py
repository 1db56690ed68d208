"""Linear solves with the negative Hessian of a `Likelihood`, in O(points).

In the survival values it is tridiagonal, plus one coupling for each span. The elimination is
written as a Kalman smoother over the changes in mass, which never subtracts large numbers: the
curvature of a vanishing mass can exceed its neighbour's by thirty orders of magnitude.
"""

from typing import NamedTuple

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import compile_subroutine
from elengine.solvers.likelihood import (
    Likelihood,
    compute_dot_product,
    fill_tail_masses,
    sum_values,
)

MAX_CONJUGATE_GRADIENT_ITERATIONS = 2_000


class HessianWorkspace(NamedTuple):
    """Work arrays for the Hessian, with one element per point unless noted otherwise."""

    variances: FloatArray  # 1 / the curvature in the point's own mass
    tail_curvatures: FloatArray  # the curvature in the mass from the point on
    gains: FloatArray  # the fraction of a change in that mass assigned to the point
    gain_complements: FloatArray  # the fraction assigned to later points
    damping: FloatArray
    span_curvatures: FloatArray  # one element per span
    em_variances: FloatArray  # the variances of the EM preconditioner
    has_tail_terms: bool  # whether any term but the exact ones exists
    has_span_coupling: bool  # whether a span couples two survival values


@compile_subroutine
def allocate_hessian(likelihood: Likelihood) -> HessianWorkspace:
    point_count, span_count = len(likelihood.exact_weights), len(likelihood.span_starts)
    has_tail_terms, has_span_coupling = span_count > 0, False
    for weight in likelihood.tail_weights:
        has_tail_terms |= weight != 0
    for start in likelihood.span_starts:
        has_span_coupling |= start > 0
    buffers = np.empty((4, point_count * has_tail_terms))
    return HessianWorkspace(
        np.empty(point_count),
        buffers[0],
        buffers[1],
        buffers[2],
        buffers[3],
        np.empty(span_count),
        np.empty(point_count * has_span_coupling),
        has_tail_terms,
        has_span_coupling,
    )


@compile_subroutine
def factor_hessian(
    likelihood: Likelihood, tails: FloatArray, hessian: HessianWorkspace, entry_fraction: float
) -> int:
    """Eliminate from the right, given `hessian.variances`; return the negative pivot count.

    Delayed entry contributes curvature of the wrong sign; only `entry_fraction` of it is used.
    """
    if not hessian.has_tail_terms:
        return 0
    for point in range(len(tails)):
        weight = likelihood.tail_weights[point]
        hessian.tail_curvatures[point] = (
            weight if weight > 0 else entry_fraction * weight
        ) / tails[point] ** 2
    for span in range(len(likelihood.span_starts)):
        start, stop = likelihood.span_starts[span], likelihood.span_stops[span]
        hessian.span_curvatures[span] = (
            likelihood.span_weights[span] / (tails[start] - tails[stop]) ** 2
        )
        hessian.tail_curvatures[start] += hessian.span_curvatures[span]
        hessian.tail_curvatures[stop] += hessian.span_curvatures[span]
    negative_pivot_count = 0
    for block in range(len(likelihood.block_offsets) - 1):
        # The variance of the later points' total is stored as a numerator and a denominator, which
        # keeps divisions off the recursion's critical path.
        tail_variance, scale = 0.0, 1.0
        for point in range(
            likelihood.block_offsets[block + 1] - 1, likelihood.block_offsets[block] - 1, -1
        ):
            point_variance = hessian.variances[point] * scale
            total_variance = tail_variance + point_variance
            negative_pivot_count += tail_variance * scale < 0 < total_variance * scale
            next_scale, precision = (
                scale + hessian.tail_curvatures[point] * total_variance,
                1 / total_variance,
            )
            hessian.gains[point], hessian.gain_complements[point] = (
                point_variance * precision,
                tail_variance * precision,
            )
            hessian.damping[point] = scale / next_scale
            tail_variance, scale = total_variance, next_scale
            if not 1e-20 < abs(scale) < 1e20:
                tail_variance, scale = tail_variance / scale, 1.0
    return negative_pivot_count


@compile_subroutine
def solve_hessian(
    likelihood: Likelihood,
    hessian: HessianWorkspace,
    gradient: FloatArray,
    step: FloatArray,
    tolerance: float,
) -> None:
    """Write to `step` the Newton step for `gradient`; it sums to zero in each sample."""
    if hessian.has_span_coupling:
        _solve_conjugate_gradient(likelihood, hessian, gradient, step, tolerance)
    elif hessian.has_tail_terms:
        _solve_tridiagonal(likelihood.block_offsets, hessian, gradient, step)
    else:
        for block in range(len(likelihood.block_offsets) - 1):
            start, stop = likelihood.block_offsets[block], likelihood.block_offsets[block + 1]
            _solve_diagonal(hessian.variances[start:stop], gradient[start:stop], step[start:stop])


@compile_subroutine
def _solve_diagonal(variances: FloatArray, gradient: FloatArray, step: FloatArray) -> None:
    # Centre twice, since a point with a huge variance magnifies rounding error in the first mean.
    total = sum_values(variances)
    mean = compute_dot_product(variances, gradient) / total
    for point in range(len(step)):
        step[point] = variances[point] * (gradient[point] - mean)
    mean = sum_values(step) / total
    for point in range(len(step)):
        step[point] -= variances[point] * mean


@compile_subroutine
def _solve_tridiagonal(
    block_offsets: IntArray, hessian: HessianWorkspace, gradient: FloatArray, step: FloatArray
) -> None:
    for block in range(len(block_offsets) - 1):
        tail_step = 0.0  # the unconstrained change in the later points' total
        for point in range(block_offsets[block + 1] - 1, block_offsets[block] - 1, -1):
            point_step = hessian.variances[point] * gradient[point]
            step[point] = (
                hessian.gain_complements[point] * point_step - hessian.gains[point] * tail_step
            )
            tail_step = (tail_step + point_step) * hessian.damping[point]
        remaining_change = 0.0  # the change left for this point and the later ones
        for point in range(block_offsets[block], block_offsets[block + 1]):
            offset = step[point]
            step[point] = hessian.gains[point] * remaining_change + offset
            remaining_change = hessian.gain_complements[point] * remaining_change - offset


@compile_subroutine
def _solve_conjugate_gradient(
    likelihood: Likelihood,
    hessian: HessianWorkspace,
    gradient: FloatArray,
    step: FloatArray,
    tolerance: float,
) -> None:
    """Solve for `step` by preconditioned conjugate gradients.

    The preconditioner adds the tridiagonal part, which suits wide spans, and the EM step, which
    suits narrow ones.
    """
    point_count = len(step)
    buffers = np.zeros((5, point_count))
    residual, tridiagonal_step, em_step, direction, hessian_product = (
        buffers[0],
        buffers[1],
        buffers[2],
        buffers[3],
        buffers[4],
    )
    for point in range(point_count):
        residual[point], step[point] = gradient[point], 0.0
    initial_error = previous_error = 0.0
    for _ in range(MAX_CONJUGATE_GRADIENT_ITERATIONS):
        # A constant gradient gives a zero step, but its rounding error would not.
        mean_residual = compute_dot_product(hessian.em_variances, residual) / sum_values(
            hessian.em_variances
        )
        for point in range(point_count):
            residual[point] -= mean_residual
        _solve_tridiagonal(likelihood.block_offsets, hessian, residual, tridiagonal_step)
        _solve_diagonal(hessian.em_variances, residual, em_step)
        error = compute_dot_product(residual, tridiagonal_step) + compute_dot_product(
            residual, em_step
        )
        initial_error = initial_error or error
        if error <= tolerance**2 * initial_error:
            return
        beta = error / previous_error if previous_error else 0.0
        for point in range(point_count):
            direction[point] = tridiagonal_step[point] + em_step[point] + beta * direction[point]
        _multiply_hessian(likelihood, hessian, direction, tridiagonal_step, hessian_product)
        step_size, previous_error = error / compute_dot_product(direction, hessian_product), error
        for point in range(point_count):
            step[point] += step_size * direction[point]
            residual[point] -= step_size * hessian_product[point]


@compile_subroutine
def _multiply_hessian(
    likelihood: Likelihood,
    hessian: HessianWorkspace,
    changes: FloatArray,
    tails: FloatArray,
    product: FloatArray,
) -> None:
    """Write the negative Hessian times `changes` to `product`, using `tails` as a buffer."""
    fill_tail_masses(likelihood.block_offsets, changes, tails)
    for point in range(len(changes)):
        product[point] = hessian.tail_curvatures[point] * tails[point]
    for span in range(len(likelihood.span_starts)):
        start, stop = likelihood.span_starts[span], likelihood.span_stops[span]
        product[start] -= hessian.span_curvatures[span] * tails[stop]
        product[stop] -= hessian.span_curvatures[span] * tails[start]
    total = 0.0
    for point in range(len(changes)):
        total += product[point]
        product[point] = total + changes[point] / hessian.variances[point]
