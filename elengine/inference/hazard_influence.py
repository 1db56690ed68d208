"""The independent units' influence on any function of a sample's hazard jumps.

For a parameter θ with c = ∂θ/∂h at each jump h = d/r, a row's influence is w Σ c (dN − Y h)/r. Its
sum over each unit gives the sandwich variance. A `gradient` holds c, with a row for each cause of
event and a column for each event time. A single row is for the hazard of any event.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, compute_prefix_sums, sum_by_index
from elengine.core.jit import INDICES, VECTOR, compile_kernel
from elengine.core.risk import RiskTable
from elengine.core.samples import RightCensoredSample
from elengine.core.ties import count_at_or_before


@dataclass(frozen=True)
class SamplingUnits:
    """The units of a whole sample, of which each group has some.

    `frequencies` is the number of identical units that each unit code stands for. With
    `is_corrected`, influence values have the jackknife's correction for few units.
    """

    frequencies: FloatArray
    is_corrected: bool

    @property
    def count(self) -> float:
        return float(self.frequencies.sum())

    def compute_covariance(self, totals: FloatArray) -> FloatArray:
        """Return the sandwich covariance of the parameters whose unit `totals` are the rows."""
        return (totals * self.frequencies) @ totals.T


@dataclass(frozen=True)
class HazardInfluence:
    """One group's rows. Each is at risk at the event times `entry_indices` … `exit_indices` − 1.

    `row_weights` multiply the rows' residuals, and include any correction.
    """

    units: SamplingUnits
    table: RiskTable
    sample: RightCensoredSample
    unit_codes: IntArray
    row_weights: FloatArray
    unit_count: float

    @classmethod
    def from_sample(
        cls,
        sample: RightCensoredSample,
        table: RiskTable,
        units: SamplingUnits,
        unit_codes: IntArray,
        subject_weights: FloatArray,
    ) -> HazardInfluence:
        """Build the influence of `sample`, whose risk table is `table`.

        `subject_weights` is the weight of one row of each subject, and 0 for its others.
        """
        frequencies = units.frequencies[unit_codes]
        row_weights = sample.weights / frequencies
        unit_weights = sum_by_index(
            unit_codes, subject_weights / frequencies, len(units.frequencies)
        )
        if units.is_corrected:
            fractions = unit_weights[unit_codes] / subject_weights.sum()
            row_weights *= math.sqrt(1 - 1 / units.count) / np.where(
                fractions < 1, 1 - fractions, 1
            )
        return cls(
            units,
            table,
            sample,
            np.ascontiguousarray(unit_codes),
            row_weights,
            float(units.frequencies[unit_weights > 0].sum()),
        )

    @cached_property
    def entry_indices(self) -> IntArray:
        if self.sample.entry is None:
            return np.zeros(len(self.unit_codes), np.int64)
        return count_at_or_before(self.table.times, self.sample.entry)

    @cached_property
    def exit_indices(self) -> IntArray:
        return count_at_or_before(self.table.times, self.sample.time)

    def reindex_rows(self, table: RiskTable) -> HazardInfluence:
        """Return the rows' influence on `table`, which pools them with other groups."""
        return replace(self, table=table)

    def compute_row_residuals(self, gradient: FloatArray) -> FloatArray:
        """Return each row's influence, per unit of weight, on the parameter of `gradient`."""
        event_terms, drifts = self._split_residuals(gradient)
        cumulative_drifts = compute_prefix_sums(drifts)
        exposures = cumulative_drifts[self.exit_indices] - cumulative_drifts[self.entry_indices]
        return np.asarray(event_terms - exposures)

    def compute_unit_totals(self, gradient: FloatArray) -> FloatArray:
        """Return each unit's influence on the parameter with this `gradient`."""
        influences = self.row_weights * self.compute_row_residuals(gradient)
        return sum_by_index(self.unit_codes, influences, len(self.units.frequencies))

    def compute_running_variances(self, gradient: FloatArray) -> FloatArray:
        """Return, at each event time, the variance of the parameter that stops at that time."""
        event_terms, drifts = self._split_residuals(gradient)
        return _sweep_variances(
            self.unit_codes,
            self.entry_indices,
            self.exit_indices,
            self.row_weights,
            event_terms,
            drifts,
            self.units.frequencies,
        )

    def compute_centered_variances(
        self, first: FloatArray, second: FloatArray, values: FloatArray
    ) -> FloatArray:
        """Return the variance at each time t of a parameter with gradient first − θ(t) second.

        θ is `values`. The covariance of the two running sums is found by polarization.
        """
        first_variances, second_variances, sum_variances = (
            self.compute_running_variances(gradient)[: len(values)]
            for gradient in (first, second, first + second)
        )
        twice_covariances = sum_variances - first_variances - second_variances
        variances = first_variances - values * (twice_covariances - values * second_variances)
        return np.asarray(np.maximum(variances, 0.0))

    def _split_residuals(self, gradient: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each row's c/r at its event, or 0, and Σ c h/r over the causes at each time.

        Times that `gradient` lacks have c = 0.
        """
        if len(gradient) == 1 and self.table.cause_counts is not None:
            gradient = gradient.repeat(len(self.table.cause_counts), axis=0)
        table, (cause_count, time_count) = self.table, gradient.shape
        terms = np.zeros(
            (max(cause_count, int(self.sample.cause_codes.max())) + 1, len(table.times) + 1)
        )
        terms[1 : cause_count + 1, 1 : time_count + 1] = (
            gradient / table.at_risk_counts[:time_count]
        )
        drifts = sum(
            terms[code, 1:] * table.get_event_counts(code) for code in range(1, cause_count + 1)
        )
        return terms[self.sample.cause_codes, self.exit_indices], drifts / table.at_risk_counts


@compile_kernel(INDICES, INDICES, INDICES, VECTOR, VECTOR, VECTOR, VECTOR)
def _sweep_variances(
    unit_codes: IntArray,
    entry_indices: IntArray,
    exit_indices: IntArray,
    row_weights: FloatArray,
    event_terms: FloatArray,
    drifts: FloatArray,
    frequencies: FloatArray,
) -> FloatArray:
    """Return ΣU² at each time, in time linear in the rows.

    Between its own entries and exits, a unit's total is U = a − Y × the cumulative drift, where Y
    is its weight at risk. So it suffices to carry ΣU², ΣUY and ΣY².
    """
    row_count, time_count = len(unit_codes), len(drifts)
    # A counting sort of the changes by time: change i is row i's entry, and change row_count + i
    # is its exit. Those before time t are changes[offsets[t] : offsets[t + 1]].
    offsets, changes = np.zeros(time_count + 2, np.int64), np.empty(2 * row_count, np.int64)
    for row in range(row_count):
        if entry_indices[row] < exit_indices[row]:
            offsets[entry_indices[row]] += 1
            offsets[exit_indices[row]] += 1
    for time_index in range(time_count + 1):
        offsets[time_index + 1] += offsets[time_index]
    for row in range(row_count):
        if entry_indices[row] < exit_indices[row]:
            offsets[entry_indices[row]] -= 1
            changes[offsets[entry_indices[row]]] = row
            offsets[exit_indices[row]] -= 1
            changes[offsets[exit_indices[row]]] = row_count + row
    intercepts, at_risk = np.zeros(len(frequencies)), np.zeros(len(frequencies))
    variances = np.zeros(time_count)
    total_squares = cross_products = at_risk_squares = cumulative_drift = 0.0
    for time_index in range(time_count + 1):
        for position in range(offsets[time_index], offsets[time_index + 1]):
            change = changes[position]
            is_exit = change >= row_count
            row = change - row_count * is_exit
            unit, weight = unit_codes[row], row_weights[row]
            old_at_risk = at_risk[unit]
            old_total = intercepts[unit] - old_at_risk * cumulative_drift
            new_at_risk = old_at_risk - weight if is_exit else old_at_risk + weight
            new_total = old_total + weight * event_terms[row] * is_exit
            total_squares += frequencies[unit] * (new_total**2 - old_total**2)
            cross_products += frequencies[unit] * (
                new_total * new_at_risk - old_total * old_at_risk
            )
            at_risk_squares += frequencies[unit] * (new_at_risk**2 - old_at_risk**2)
            at_risk[unit], intercepts[unit] = (
                new_at_risk,
                new_total + new_at_risk * cumulative_drift,
            )
        if time_index > 0:
            variances[time_index - 1] = max(total_squares, 0.0)
        if time_index < time_count:
            drift = drifts[time_index]
            total_squares += drift * (drift * at_risk_squares - 2 * cross_products)
            cross_products -= drift * at_risk_squares
            cumulative_drift += drift
    return variances
