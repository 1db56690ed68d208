"""An accelerated failure time model under one method: its estimate, tests and intervals."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.inference.reference_distribution import (
    CHI_SQUARE,
    ReferenceDistribution,
    compute_leverage_df,
)
from elengine.models.aft import equations, estimates
from elengine.models.aft.censored_quantile import CensoredQuantileEquations
from elengine.models.aft.equations import CaseWeightedEquations, EstimatingEquations
from elengine.models.aft.region import CoefficientProfiles, ConfidenceRegion
from elengine.models.aft.regression import RegressionData
from elengine.models.aft.sandwich import SandwichEstimate, estimate_sandwich
from elengine.models.aft.smooth_profile import SmoothProfile
from elengine.models.aft.stochastic_search import (
    NonsmoothProfile,
    compute_proposal_count,
    find_feasible_point,
)

Method = Literal["gehan", "log_rank", "buckley_james", "least_squares", "quantile"]
ScoreForm = Literal["martingale", "redistributed"]
UndefinedReason = Literal["rows_fitted_exactly", "empty_region", "past_follow_up"]

RANK_METHODS = ("gehan", "log_rank")
CASE_WEIGHTED_METHODS = ("least_squares", "quantile")
# The fraction of `compute_profiles` progress allotted to the sandwich estimate.
SANDWICH_PROGRESS_FRACTION = 0.03
# The reach of the secants behind a Wald interval, in standard errors.
WALD_SECANT_RADIUS = 2.5


@dataclass(frozen=True)
class AftModel:
    """An accelerated failure time model of `data`, estimated by `method`.

    `has_short_follow_up` means that Kaplan–Meier weights are unreliable: `least_squares` then has
    no valid statistic, and `quantile` uses `CensoredQuantileEquations`.
    """

    data: RegressionData
    method: Method
    probability: float = 0.5
    score_form: ScoreForm = "martingale"
    has_short_follow_up: bool = False

    @property
    def has_valid_statistic(self) -> bool:
        return not (self.has_short_follow_up and self.method == "least_squares")

    @cached_property
    def equations(self) -> EstimatingEquations:
        if self.has_short_follow_up and self.method == "quantile":
            return CensoredQuantileEquations(self.data, self.probability)
        if self.method in CASE_WEIGHTED_METHODS:
            return CaseWeightedEquations(
                self.data, self.probability if self.method == "quantile" else None
            )
        constraint_builders = {
            "gehan": equations.build_gehan_constraints,
            "log_rank": equations.build_log_rank_constraints,
            "martingale": equations.build_martingale_constraints,
            "redistributed": equations.build_redistributed_constraints,
        }
        return partial(
            constraint_builders.get(self.method, constraint_builders[self.score_form]), self.data
        )

    def fit(self, progress: Progress) -> estimates.PointEstimate:
        """Return the point estimate, in working units."""
        if isinstance(self.equations, CaseWeightedEquations):
            return estimates.fit_case_weighted(self.equations)
        if isinstance(self.equations, CensoredQuantileEquations):
            return estimates.PointEstimate(self.equations.estimate)
        fit_functions = {
            "gehan": estimates.fit_gehan,
            "log_rank": estimates.fit_log_rank,
            "buckley_james": estimates.fit_buckley_james,
        }
        return fit_functions[self.method](self.data, progress)

    def compute_f_reference(self, estimate: FloatArray) -> ReferenceDistribution:
        """Return the F distribution for W, from the leverages of the equations' terms p̂ᵢGᵢ.

        With Kaplan–Meier weights a quantile's intervals are conservative, so they keep χ².
        """
        if self.method == "quantile" and not self.has_short_follow_up:
            return CHI_SQUARE
        constraints = self.equations(estimate)
        frequencies = constraints.sample.likelihood.exact_weights
        terms = constraints.values * (constraints.sample.masses / frequencies)
        return ReferenceDistribution(compute_leverage_df(terms.T, frequencies))

    def compute_statistic(self, coefficients: FloatArray) -> float:
        """Return W for the full vector of `coefficients`; infinite if it is infeasible.

        For `CensoredQuantileEquations`, W and the Wald statistic each reject too often in small
        samples, so the result is the smaller of the two.
        """
        if not self.has_valid_statistic:
            return math.nan
        point = self.data.point_transform @ coefficients
        statistic = self.equations(point).compute_statistic()[0]
        if not isinstance(self.equations, CensoredQuantileEquations):
            return statistic
        estimate = self.equations.estimate
        if (sandwich := self._estimate_sandwich(estimate, NULL_PROGRESS)) is None:
            return math.nan
        return min(
            statistic, float(np.square(np.linalg.solve(sandwich.axes, point - estimate)).sum())
        )

    def _estimate_sandwich(
        self, estimate: FloatArray, progress: Progress
    ) -> SandwichEstimate | None:
        # A search needs secants that span the whole confidence region.
        radius = WALD_SECANT_RADIUS if self.has_short_follow_up else 1 + math.sqrt(len(estimate))
        return estimate_sandwich(self.data, self.equations, estimate, progress, radius)

    def compute_profiles(
        self, estimate: FloatArray, critical_value: float, progress: Progress
    ) -> CoefficientProfiles | UndefinedReason:
        """Return each coefficient's extremes over {W ≤ `critical_value`}, or why there are none."""
        if not self.has_valid_statistic:
            return "past_follow_up"
        sandwich = self._estimate_sandwich(
            estimate, progress.create_stage(0, SANDWICH_PROGRESS_FRACTION)
        )
        if sandwich is None:
            return "past_follow_up" if self.has_short_follow_up else "rows_fitted_exactly"
        region = ConfidenceRegion(self.data, self.equations, estimate, sandwich, critical_value)
        if self.has_short_follow_up:
            return region.compute_wald_profiles()
        region.progress = progress = progress.create_stage(SANDWICH_PROGRESS_FRACTION, 1)
        feasible_start = None if self.method == "least_squares" else find_feasible_point(region)
        if feasible_start is None and self.method != "least_squares":
            return "empty_region"
        proposal_count = compute_proposal_count(
            self.data.event_count, len(estimate), self.method == "quantile"
        )
        searches = [(term, side) for term in range(len(estimate)) for side in (-1, 1)]
        for search_index, (term, side) in enumerate(searches):
            region.progress = progress.create_stage(search_index / len(searches), 1)
            profile: NonsmoothProfile | SmoothProfile
            if feasible_start is None:
                assert isinstance(self.equations, CaseWeightedEquations)
                profile = SmoothProfile(region, self.equations, side * region.directions[term])
            else:
                profile = NonsmoothProfile(region, feasible_start, term, side, proposal_count)
            profile.find_limit()
            if side == math.copysign(1, region.zero_offsets[term]):
                profile.compute_statistic(abs(region.zero_offsets[term]))
        return region.get_profiles()
