"""Gray's (1988) test that the groups have the same cumulative incidence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, compute_suffix_sums
from elengine.core.risk import RiskTable, compute_kaplan_meier
from elengine.core.samples import EVENT_OF_INTEREST
from elengine.inference.hazard_influence import HazardInfluence
from elengine.models.comparison.log_rank import PooledRiskSets

# A covariance is singular if its correlation matrix has a smaller eigenvalue.
SINGULAR_TOLERANCE = 1e-10
# An estimated number of rows below this is zero up to rounding.
COUNT_TOLERANCE = 1e-9


class GrayTest:
    """The test of `tables`, which have no entry. Matrices are by group and pooled event time.

    `subdistribution_at_risk` is Q = R(1 − F(t−)), where R = r/S(t−) estimates the number of rows
    that censoring has not yet removed.
    """

    def __init__(self, tables: Sequence[RiskTable]) -> None:
        self._risk_sets = risk_sets = PooledRiskSets.from_tables(tables, "log_rank")
        self.events = np.zeros_like(risk_sets.events)
        for row, table, indices in zip(self.events, tables, risk_sets.time_indices, strict=True):
            np.add.at(row, indices, table.get_event_counts(EVENT_OF_INTEREST))
        self._competing_events = np.maximum(risk_sets.events - self.events, 0.0)
        survival = np.ones((len(tables), len(risk_sets.times) + 1))
        fractions = np.maximum(1 - _divide_or_zero(risk_sets.events, risk_sets.at_risk), 0.0)
        np.cumprod(fractions, axis=1, out=survival[:, 1:])
        self._survival_before, self._survival = survival[:, :-1], survival[:, 1:]
        self._uncensored = _divide_or_zero(risk_sets.at_risk, self._survival_before)
        masses = _divide_or_zero(self.events, self._uncensored)
        self._remaining = np.maximum(1 - (masses.cumsum(axis=1) - masses), 0.0)
        self.subdistribution_at_risk = self._uncensored * self._remaining
        self._event_totals, self._uncensored_totals = (
            self.events.sum(axis=0),
            self._uncensored.sum(axis=0),
        )
        self._null_masses = self._event_totals / self._uncensored_totals
        hazards = _divide_or_zero(self._event_totals, self.subdistribution_at_risk.sum(axis=0))
        self.expected_events = self.subdistribution_at_risk @ hazards
        is_at_risk = self._uncensored > 0
        is_informative = (self._event_totals > 0) & (is_at_risk.sum(axis=0) > 1)
        # Whether each group is at risk beside another at an event of interest.
        self.is_compared: BoolArray = (is_at_risk & is_informative).any(axis=1)
        self.tested_indices = np.flatnonzero(self.is_compared)[1:]

    def compute_statistic(self, covariance: FloatArray) -> float:
        """Return U′V⁻¹U for the tested scores' `covariance` V, or NaN if that is singular."""
        if len(covariance) == 0 or not (covariance.diagonal() > 0).all():
            return math.nan
        scales = np.sqrt(covariance.diagonal())
        correlation = covariance / np.outer(scales, scales)
        if np.linalg.eigvalsh(correlation)[0] < SINGULAR_TOLERANCE:
            return math.nan
        scores = (self.events.sum(axis=1) - self.expected_events)[self.tested_indices] / scales
        return float(scores @ np.linalg.solve(correlation, scores))

    def compute_model_covariance(self) -> FloatArray:
        """Return Gray's covariance of the tested scores, for independent rows."""
        covariance = np.zeros((len(self.tested_indices),) * 2)
        for index, uncensored in enumerate(self._uncensored):
            event_weights, competing_weights = self._compute_residual_weights(index)
            competing_events = self._competing_events[index]
            at_risk = self._risk_sets.at_risk[index]
            other_counts = self._uncensored_totals * self._survival_before[index] - 1
            other_counts[np.abs(other_counts) < COUNT_TOLERANCE] = 0.0
            event_variances = _divide_or_zero(self._null_masses, uncensored) * (
                1 - _divide_or_zero(self._event_totals - 1, other_counts)
            )
            competing_variances = _divide_or_zero(competing_events, uncensored**2) * (
                1 - _divide_or_zero(competing_events - 1, at_risk - 1)
            )
            covariance += (event_weights * event_variances) @ event_weights.T
            covariance += (competing_weights * competing_variances) @ competing_weights.T
        return covariance

    def compute_sandwich_covariance(self, influences: Sequence[HazardInfluence]) -> FloatArray:
        """Return the sandwich covariance of the tested scores, from each group's influence.

        The residuals of the event of interest are taken from the pooled incidence.
        """
        units = influences[0].units
        totals = np.zeros((len(self.tested_indices), len(units.frequencies)))
        for index, influence in enumerate(influences):
            at_risk = self._risk_sets.at_risk[index]
            null_events = self._uncensored[index] * self._null_masses
            null_table = replace(
                self._risk_sets.pooled_table,
                at_risk_counts=np.where(at_risk > 0, at_risk, 1.0),
                cause_counts=np.array([null_events, self._competing_events[index]]),
            )
            pooled_influence = influence.reindex_rows(null_table)
            gradients = np.stack(self._compute_residual_weights(index), axis=1)
            for total, gradient in zip(totals, gradients, strict=True):
                total += pooled_influence.compute_unit_totals(
                    gradient * self._survival_before[index]
                )
        return units.compute_covariance(totals)

    def compute_permutation_risk_sets(self) -> FloatArray:
        """Return Q, continued after a group's last row fails at the pooled rate of censoring.

        Rows with a competing event stay in Q. Dropping them when the group's follow-up ends would
        understate a small group's expected events.
        """
        pooled_table = self._risk_sets.pooled_table
        uncensored = _divide_or_zero(
            pooled_table.at_risk_counts, np.append(1.0, compute_kaplan_meier(pooled_table))[:-1]
        )
        at_risk = self.subdistribution_at_risk.copy()
        for index, table in enumerate(self._risk_sets.tables):
            if not table.ends_censored:
                last = self._risk_sets.time_indices[index][-1]
                remaining_count = max(at_risk[index, last] - self.events[index, last], 0.0)
                at_risk[index, last + 1 :] = (
                    remaining_count * uncensored[last + 1 :] / uncensored[last]
                )
        return at_risk

    @cached_property
    def _null_remaining(self) -> FloatArray:
        """1 − F just after each time, for the pooled incidence F."""
        return 1 - self._null_masses.cumsum()

    @cached_property
    def _null_hazards(self) -> FloatArray:
        return _divide_or_zero(self._null_masses, np.append(1.0, self._null_remaining)[:-1])

    @cached_property
    def _tested_fractions(self) -> FloatArray:
        return np.asarray(self._uncensored[self.tested_indices] / self._uncensored_totals)

    def _compute_residual_weights(self, index: int) -> tuple[FloatArray, FloatArray]:
        """Return the weights, in each tested score, of group `index`'s two residuals over R."""
        direct_weights = self._uncensored[index] * (
            (self.tested_indices == index)[:, None] - self._tested_fractions
        )
        later_sums = compute_suffix_sums((direct_weights * self._null_hazards).T)[1:].T
        competing_weights = (
            -_divide_or_zero(self._null_remaining, self._survival[index]) * later_sums
        )
        return direct_weights + later_sums + competing_weights, competing_weights


def _divide_or_zero(numerators: FloatArray, denominators: FloatArray) -> FloatArray:
    """Return the quotients, with 0 where a denominator is 0."""
    return np.asarray(numerators / np.where(denominators == 0, np.inf, denominators))
