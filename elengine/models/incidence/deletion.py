"""Exact case deletion for functionals of the cumulative incidence, every row in O(n) together."""

from dataclasses import replace

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.risk import RiskTable, build_risk_table
from elengine.core.samples import RightCensoredSample, to_cause_codes
from elengine.models.distribution.deletion import CaseDeletion, count_event_times
from elengine.models.distribution.functionals import Functional

# The positions within one time: each of the two causes, then censorings and entries.
POSITION_COUNT = 3


class IncidenceDeletion:
    """With a time of its own for each cause, the Aalen–Johansen masses are Kaplan–Meier's."""

    def __init__(self, sample: RightCensoredSample, table: RiskTable) -> None:
        def to_ranks(times: FloatArray) -> FloatArray:
            return np.asarray(POSITION_COUNT * count_event_times(table, times), float)

        ranked_sample = replace(
            sample,
            time=to_ranks(sample.time) + (sample.cause_codes - 1) % POSITION_COUNT,
            entry=None if sample.entry is None else to_ranks(sample.entry) + POSITION_COUNT - 1,
            cause_codes=to_cause_codes(sample.event),
        )
        ranked_table = build_risk_table(ranked_sample)
        ranks, positions = np.divmod(ranked_table.times.astype(np.int64), POSITION_COUNT)
        self._times, self._cause_codes = table.times[ranks - 1], positions + 1
        self._deletion = CaseDeletion(ranked_sample, ranked_table)

    def compute_dfbeta(self, functional: Functional) -> FloatArray:
        """Return the estimate minus the estimate without each row."""
        is_counted = self._cause_codes == functional.cause_code
        values = functional.compute_values(self._times) * is_counted
        return self._deletion.compute_changes(np.append(values, 0.0))
