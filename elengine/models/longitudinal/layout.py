"""The mixed model's data in standard units, split into blocks of complete subjects.

Time runs from 0 to 1, the response has unit variance about a straight line, and the columns of the
covariates and of the random effects are orthonormal. So the optimisation is invariant to the units.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotEstimable
from elengine.models.longitudinal.splines import SplineBasis, build_natural_spline_basis
from elengine.models.longitudinal.visits import Visits
from elengine.solvers.linalg import compute_whitening_matrix

# The design matrix is rebuilt block by block, so it fits the CPU cache and memory use stays small.
BLOCK_ROWS = 1_200
# Residuals this small, relative to the response, are rounding error.
EXACT_FIT_TOLERANCE = 1e-13


@dataclass(frozen=True)
class Block:
    """Complete subjects in ascending order of visit count, each with its visits in time order."""

    subject_codes: IntArray  # counted from 0 within the block
    visit_counts: IntArray
    continuation_mask: FloatArray  # 0 at a subject's first visit, else 1
    time: FloatArray
    time_gaps: FloatArray
    interval_indices: IntArray
    response: FloatArray
    covariates: FloatArray
    random_effects_design: FloatArray

    def __len__(self) -> int:
        return len(self.time)

    def build_design_matrix(self, basis: SplineBasis, coefficients: FloatArray) -> FloatArray:
        """Return [X, 1, t, φ], with the residuals from `coefficients` as a last column."""
        design = basis.build_design_matrix(
            self.covariates, self.time, self.interval_indices, extra_column_count=1
        )
        design[:, -1] = self.response - design[:, :-1] @ coefficients
        return design


@dataclass(frozen=True)
class Standardization:
    """The centre, scales and transforms that map standard units to the uploaded ones."""

    center: float
    response_scale: float
    time_span: float
    covariate_transform: FloatArray
    effect_transform: FloatArray


@dataclass(frozen=True)
class Layout:
    blocks: list[Block]
    time: FloatArray
    basis: SplineBasis
    standardization: Standardization
    # The least squares coefficients of a straight time course, with a zero for each φ.
    linear_coefficients: FloatArray
    # For each uploaded row and subject, its index in the concatenated blocks.
    row_indices: IntArray
    subject_indices: IntArray

    def __len__(self) -> int:
        return len(self.row_indices)

    @property
    def covariate_count(self) -> int:
        return len(self.standardization.covariate_transform)

    @property
    def unpenalized_count(self) -> int:
        return self.covariate_count + 2


def build_layout(visits: Visits, random_effects_design: FloatArray, knots: FloatArray) -> Layout:
    """Standardise `visits`, sort the rows by subject and time, and split them into blocks."""
    visit_counts = np.bincount(visits.subject_codes)
    subject_order = np.argsort(visit_counts, kind="stable")
    subject_indices = _invert_permutation(subject_order)
    subject_codes = subject_indices[visits.subject_codes]
    order = np.argsort(subject_codes * len(visits.distinct_times) + visits.time_indices)
    time = visits.normalize_times(visits.distinct_times)[visits.time_indices[order]]
    covariate_transform = compute_whitening_matrix(visits.covariates)
    effect_transform = compute_whitening_matrix(random_effects_design)
    covariates = visits.covariates.take(order, axis=0) @ covariate_transform
    center = float(visits.response.mean())
    response = visits.response[order] - center
    linear_coefficients, response_scale = _fit_linear_trend(covariates, time, response, center)
    basis = build_natural_spline_basis(visits.normalize_times(knots))
    random_effects_design = random_effects_design.take(order, axis=0) @ effect_transform
    return Layout(
        _split_into_blocks(
            visit_counts[subject_order],
            basis,
            time,
            response / response_scale,
            covariates,
            random_effects_design,
        ),
        time,
        basis,
        Standardization(
            center, response_scale, visits.time_span, covariate_transform, effect_transform
        ),
        np.concatenate([linear_coefficients / response_scale, np.zeros(len(knots) - 2)]),
        _invert_permutation(order),
        subject_indices,
    )


def _invert_permutation(order: IntArray) -> IntArray:
    indices = np.empty_like(order)
    indices[order] = np.arange(len(order))
    return indices


def _fit_linear_trend(
    covariates: FloatArray, time: FloatArray, response: FloatArray, center: float
) -> tuple[FloatArray, float]:
    """Return the least squares coefficients on [X, 1, t − ½], and the RMS of the residuals."""
    design = np.column_stack([covariates, np.ones(len(time)), time - 0.5])
    inverse_gram = np.linalg.inv(design.T @ design)
    linear_coefficients = inverse_gram @ (response @ design)
    # One step of iterative refinement recovers the precision that the normal equations lose.
    linear_coefficients += inverse_gram @ ((response - design @ linear_coefficients) @ design)
    residuals = response - design @ linear_coefficients
    response_scale = math.sqrt(residuals @ residuals / len(response))
    if response_scale <= EXACT_FIT_TOLERANCE * (abs(center) + np.abs(response).max()):
        raise NotEstimable(
            "The covariates and a straight time course give every value exactly, so there is no "
            "variation to model."
        )
    return linear_coefficients, response_scale


def _split_into_blocks(
    visit_counts: IntArray,
    basis: SplineBasis,
    time: FloatArray,
    response: FloatArray,
    covariates: FloatArray,
    random_effects_design: FloatArray,
) -> list[Block]:
    row_offsets = np.concatenate([[0], np.cumsum(visit_counts)])
    continuation_mask = np.ones(len(time))
    continuation_mask[row_offsets[:-1]] = 0
    time_gaps = np.diff(time, prepend=0.0) * continuation_mask
    columns = (
        continuation_mask,
        time,
        time_gaps,
        basis.find_intervals(time),
        response,
        covariates,
        random_effects_design,
    )
    edges = np.linspace(0, len(time), 1 + math.ceil(len(time) / BLOCK_ROWS))
    return [
        Block(
            np.arange(stop - start).repeat(visit_counts[start:stop]),
            visit_counts[start:stop],
            *(column[row_offsets[start] : row_offsets[stop]] for column in columns),  # type: ignore[arg-type]
        )
        for start, stop in itertools.pairwise(row_offsets.searchsorted(edges).tolist())
        if stop > start
    ]
