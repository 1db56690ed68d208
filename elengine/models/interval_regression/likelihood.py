"""The profile log likelihood of the coefficients, with the baseline levels maximised out."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.products import add_weighted_rows, compute_gram_matrix, sum_rows_by_index
from elengine.core.samples import Sampling
from elengine.models.interval_regression.baseline_solver import maximize_baseline, move_levels
from elengine.models.interval_regression.block_system import BlockSystem
from elengine.models.interval_regression.layout import LevelLayout
from elengine.models.interval_regression.row_terms import RowLikelihood
from elengine.solvers.newton_raphson import DECREMENT_TOLERANCE
from elengine.solvers.objective import Derivatives, Objective

# A smaller gap that is not required is on the edge of the support, and counts as closed.
MIN_SUPPORT_GAP = 1e-6
# The relative residual of the iteratively solved sensitivity.
SENSITIVITY_TOLERANCE = 1e-8
# Above this many rows, the Newton tolerance grows in proportion to them.
TOLERANCE_ROW_COUNT = 200


@dataclass(frozen=True)
class IntervalModel:
    """The rows' levels and working covariates, with the link: proportional odds or Cox's."""

    layout: LevelLayout
    covariates: FloatArray
    is_odds: bool

    @property
    def tolerance(self) -> float:
        """The Newton decrement that gives the same absolute precision at any row count."""
        return DECREMENT_TOLERANCE * max(1, len(self.covariates) / TOLERANCE_ROW_COUNT)


class IntervalLikelihood(Objective):
    """The profile at `parameters`, solved from `initial_levels`. `value` is NaN if that fails."""

    def __init__(
        self, model: IntervalModel, parameters: FloatArray, initial_levels: FloatArray
    ) -> None:
        self.model, self.parameters = model, parameters
        self.sampling, self.value = Sampling(model.layout.weights), math.nan
        self.linear_predictor = model.covariates @ parameters
        likelihood = RowLikelihood(model.layout, self.linear_predictor, model.is_odds)
        if solution := maximize_baseline(likelihood, initial_levels, model.tolerance):
            self.value, self.levels, self.terms = solution.value, solution.levels, solution.terms

    @property
    def is_open_gap(self) -> BoolArray:
        """A mask of the gaps in which the fitted baseline has mass."""
        layout = self.model.layout
        return layout.is_required | (layout.compute_gaps(self.levels) > MIN_SUPPORT_GAP)

    @cached_property
    def _system(self) -> BlockSystem:
        return BlockSystem(self.model.layout, self.terms, self.is_open_gap)

    @cached_property
    def _cross_information(self) -> FloatArray:
        """The negative mixed derivatives B in the blocks' levels and the coefficients."""
        system, layout, terms = self._system, self.model.layout, self.terms
        start_sums, stop_sums = (
            sum_rows_by_index(
                system.blocks[levels], curvatures, self.model.covariates, system.block_count
            )
            for levels, curvatures in (
                (layout.starts, terms.start_curvatures),
                (layout.stops, terms.stop_curvatures),
            )
        )
        return start_sums + stop_sums

    @cached_property
    def _sensitivity(self) -> FloatArray:
        """Q = T⁻¹B, the negative derivative of each block's level in the coefficients."""
        return self._system.solve(self._cross_information, SENSITIVITY_TOLERANCE)

    @cached_property
    def derivatives(self) -> Derivatives:
        covariates, terms = self.model.covariates, self.terms
        gram_matrix = compute_gram_matrix(
            covariates, terms.start_curvatures + terms.stop_curvatures
        )
        information = gram_matrix - self._cross_information.T @ self._sensitivity
        gradient = (self.weights * terms.residuals) @ covariates
        gradient -= self._system.sum_levels(terms.level_gradient) @ self._sensitivity
        return Derivatives(gradient, (information + information.T) / 2, gram_matrix.diagonal())

    def move_parameters(self, change: FloatArray, nuisance_step: float = 0.0) -> IntervalLikelihood:
        layout = self.model.layout
        changes = -(self._sensitivity @ change)[self._system.blocks]
        levels = move_levels(
            layout, self.levels, changes, layout.compute_gaps(changes), np.ones(len(layout), bool)
        )
        return IntervalLikelihood(self.model, self.parameters + change, levels)

    def compute_scores(self) -> FloatArray:
        layout, blocks, terms = self.model.layout, self._system.blocks, self.terms
        scores = terms.residuals[:, None] * self.model.covariates
        add_weighted_rows(scores, blocks[layout.starts], terms.start_derivatives, self._sensitivity)
        add_weighted_rows(scores, blocks[layout.stops], -terms.stop_derivatives, self._sensitivity)
        return scores
