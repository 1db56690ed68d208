"""The likelihood ratio W of parameters that are linear in the hazard jumps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.risk import RiskTable
from elengine.inference.inversion import find_confidence_limit
from elengine.models.hazard.dual import compute_hazard_statistic
from elengine.models.hazard.jumps import (
    HazardForm,
    HazardJumps,
    build_jumps,
    compute_fitted_hazards,
    compute_jump_variances,
    evaluate_shifted_jumps,
    stack_jumps,
)

# The bound on the multiplier search, as a multiple of its initial step. The search doubles its
# step, and must reach this within its evaluation limit.
MAX_MULTIPLIER_RATIO = 1e40
# A null of this many times the largest weight needs hazards that floating point cannot hold.
MAX_HAZARD = 1e8


@dataclass(frozen=True)
class HazardSums:
    """Parameters offsets + weights @ ΔH, one per row, over the jumps that affect them."""

    jumps: HazardJumps
    weights: FloatArray
    offsets: FloatArray

    @classmethod
    def from_risk_table(cls, table: RiskTable, form: HazardForm, weights: FloatArray) -> HazardSums:
        """Build the sums. A saturated jump is fixed at 1 if Poisson, and omitted if binomial."""
        is_saturated = table.event_counts == table.at_risk_counts
        is_active = ~is_saturated & weights.any(axis=0)
        offsets = weights[:, is_saturated].sum(axis=1) * (form == "poisson")
        return cls(build_jumps(table, form).select_jumps(is_active), weights[:, is_active], offsets)

    @classmethod
    def from_independent_samples(cls, samples: Sequence[HazardSums]) -> HazardSums:
        """Return each parameter summed over the independent `samples`."""
        return cls(
            stack_jumps([sample.jumps for sample in samples]),
            np.concatenate([sample.weights for sample in samples], axis=1),
            np.sum([sample.offsets for sample in samples], axis=0),
        )

    @cached_property
    def estimates(self) -> FloatArray:
        return self.offsets + self.weights @ compute_fitted_hazards(self.jumps)

    def scale_parameters(self, factor: float) -> HazardSums:
        """Return the sums with every parameter multiplied by `factor`."""
        return HazardSums(self.jumps, factor * self.weights, factor * self.offsets)

    def recenter_estimates(self, estimates: FloatArray) -> HazardSums:
        """Return the sums with offsets adjusted so that the fitted values are `estimates`."""
        return HazardSums(self.jumps, self.weights, self.offsets + estimates - self.estimates)

    def compute_statistic(self, null: FloatArray) -> float:
        """Return W for the parameters equal to `null`; infinite if that is infeasible."""
        scales = np.abs(self.weights).max(axis=1, initial=0)
        targets = null - self.offsets
        if not (np.abs(targets) / MAX_HAZARD < scales).all():
            return math.inf
        return compute_hazard_statistic(
            self.jumps, self.weights / scales[:, None], targets / scales
        )[0]


@dataclass(frozen=True)
class HazardProfile:
    """W as a function of the one parameter in `sums`."""

    sums: HazardSums

    @property
    def estimate(self) -> float:
        return float(self.sums.estimates[0])

    @property
    def is_constant(self) -> bool:
        return self.sums.weights.size == 0

    @cached_property
    def bounds(self) -> tuple[float, float]:
        weights, offset = self.sums.weights, float(self.sums.offsets[0])
        return -math.inf if weights.min() < 0 else offset, math.inf if weights.max() > 0 else offset

    def compute_statistic(self, null: float) -> float:
        return self.sums.compute_statistic(np.array([null]))

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        return self._find_limit(1, critical_value), self._find_limit(-1, critical_value)

    def _find_limit(self, sign: int, critical_value: float) -> float:
        """Find one limit by searching the multiplier, in which W and the parameter are explicit."""
        jumps, weights = self.sums.jumps, self.sums.weights[0]
        scale = sign * float(np.abs(weights).max())
        direction = weights / scale

        def compute_statistic(multiplier: float) -> float:
            return float(evaluate_shifted_jumps(*jumps, multiplier * direction)[0].sum())

        step = math.sqrt(critical_value / (compute_jump_variances(jumps) @ direction**2))
        multiplier = find_confidence_limit(
            compute_statistic, 0.0, step, critical_value, MAX_MULTIPLIER_RATIO * step
        )
        assert multiplier is not None
        statistic_terms, hazards = evaluate_shifted_jumps(*jumps, multiplier * direction)
        # A large critical value can put the multiplier on its domain's boundary. W is then linear
        # in the parameter, with slope −2λ.
        linear_correction = (critical_value - statistic_terms.sum()) * scale / (2 * multiplier)
        return float(self.sums.offsets[0] + weights @ hazards - linear_correction)
