"""The two hazard likelihoods, one jump at a time.

Under a shift u, the multiplier times the jump's weight, the hazard is events / (at_risk + u).
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.jit import VECTOR, compile_kernel, compile_subroutine
from elengine.core.risk import RiskTable

HazardForm = Literal["poisson", "binomial"]


class HazardJumps(NamedTuple):
    """The event and at-risk counts of each hazard jump.

    A shift must stay above −`max_negative_shift`, which is the number of survivors if binomial and
    the number at risk if Poisson. The two likelihoods differ in nothing else.
    """

    events: FloatArray
    at_risk: FloatArray
    max_negative_shift: FloatArray

    def select_jumps(self, selection: BoolArray | slice) -> HazardJumps:
        return HazardJumps(
            self.events[selection], self.at_risk[selection], self.max_negative_shift[selection]
        )


def build_jumps(table: RiskTable, form: HazardForm) -> HazardJumps:
    """Return the jumps of `table` under the likelihood `form`."""
    max_negative_shift = (
        table.at_risk_counts if form == "poisson" else table.at_risk_counts - table.event_counts
    )
    return HazardJumps(table.event_counts, table.at_risk_counts, max_negative_shift)


def stack_jumps(samples: Sequence[HazardJumps]) -> HazardJumps:
    return HazardJumps(*map(np.concatenate, zip(*samples, strict=True)))


@compile_subroutine
def compute_log1p(value: float) -> float:
    """Return log(1 + value). Most arguments are small, where a short series is exact and faster."""
    if abs(value) > 0.05:
        return math.log1p(value)
    ratio = value / (2 + value)
    square = ratio * ratio
    return 2 * ratio * (1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9))))


@compile_subroutine
def evaluate_shifted_jump(
    events: float, at_risk: float, max_negative_shift: float, shift: float, slack: float
) -> tuple[float, float, float]:
    """Return the jump's term of W / 2, its ΔH, and −dΔH/du.

    `slack` is max_negative_shift + shift, passed separately to avoid cancellation.
    """
    if max_negative_shift == at_risk:
        hazard = events / slack
        log_ratio = (
            compute_log1p(shift / max_negative_shift)
            if slack > max_negative_shift / 2
            else math.log(slack / max_negative_shift)
        )
        return events * log_ratio - shift * hazard, hazard, hazard / slack
    shifted_at_risk = events + slack
    half_statistic = events * compute_log1p(shift / at_risk)
    if slack < max_negative_shift / 2:
        half_statistic -= max_negative_shift * math.log(
            slack * at_risk / (max_negative_shift * shifted_at_risk)
        )
    elif max_negative_shift > 0:
        half_statistic -= max_negative_shift * compute_log1p(
            shift * events / (max_negative_shift * shifted_at_risk)
        )
    return half_statistic, compute_log1p(events / slack), events / (shifted_at_risk * slack)


@compile_kernel(VECTOR, VECTOR, VECTOR, VECTOR)
def evaluate_shifted_jumps(
    events: FloatArray, at_risk: FloatArray, max_negative_shift: FloatArray, shifts: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each jump's term of W, and its ΔH. Both are infinite where its shift is infeasible."""
    statistic_terms, hazards = np.empty(len(events)), np.empty(len(events))
    for jump_index in range(len(events)):
        slack = max_negative_shift[jump_index] + shifts[jump_index]
        half_statistic = hazard = math.inf
        if slack > 0:
            half_statistic, hazard, _ = evaluate_shifted_jump(
                events[jump_index],
                at_risk[jump_index],
                max_negative_shift[jump_index],
                shifts[jump_index],
                slack,
            )
        statistic_terms[jump_index], hazards[jump_index] = 2 * half_statistic, hazard
    return statistic_terms, hazards


def compute_fitted_hazards(jumps: HazardJumps) -> FloatArray:
    """Return the fitted ΔH: Nelson–Aalen's if Poisson, and −log Kaplan–Meier's if binomial."""
    return evaluate_shifted_jumps(*jumps, np.zeros(len(jumps.events)))[1]


def compute_jump_variances(jumps: HazardJumps) -> FloatArray:
    """Return the variance of each fitted ΔH: Aalen's if Poisson, and Greenwood's if binomial."""
    return jumps.events / (jumps.at_risk * jumps.max_negative_shift)


def compute_hazard_log_likelihood(table: RiskTable, form: HazardForm) -> float:
    """Return the maximum of Σ d log h − r h (Poisson) or Σ d log h + s log(1 − h) (binomial)."""
    hazards, survivors = (
        table.event_counts / table.at_risk_counts,
        table.at_risk_counts - table.event_counts,
    )
    survival_terms = (
        -table.event_counts if form == "poisson" else special.xlog1py(survivors, -hazards)
    )
    return float(table.event_counts @ np.log(hazards) + survival_terms.sum())
