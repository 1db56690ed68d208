"""Risk sets over the jumps of L: the distinct event times of each stratum, concatenated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, compute_prefix_sums, sum_by_index
from elengine.core.jit import INDICES, INT, MASK, OUT_INDICES, OUT_VECTOR, VECTOR, compile_kernel
from elengine.core.samples import RightCensoredSample, Sampling
from elengine.core.sorting import sort_with_indices
from elengine.core.ties import count_at_or_before, mark_tie_starts
from elengine.inference.case_deletion import Cluster


@dataclass(frozen=True)
class BaselineJumps:
    """The time, stratum and weighted event count of each jump of L."""

    times: FloatArray
    strata: IntArray
    event_counts: FloatArray

    @cached_property
    def is_stratum_start(self) -> BoolArray:
        """A mask of each stratum's first jump."""
        is_start = np.ones(len(self.strata), bool)
        np.not_equal(self.strata[1:], self.strata[:-1], out=is_start[1:])
        return is_start

    def __len__(self) -> int:
        return len(self.times)

    def find_stratum_bounds(self, stratum: int) -> tuple[int, int]:
        """Return the index of the first jump of `stratum`, and the index after its last."""
        start, stop = self.strata.searchsorted([stratum, stratum + 1]).tolist()
        return start, stop


@dataclass(frozen=True)
class RiskSetData:
    """The rows at risk at some jump, sorted by `last_jump`.

    The other rows add nothing to a likelihood. A row is at risk from `first_jump` to `last_jump`,
    inclusive.
    """

    jumps: BaselineJumps
    sample_indices: IntArray
    first_jump: IntArray
    last_jump: IntArray
    event: BoolArray
    sampling: Sampling
    covariates: FloatArray
    scale_covariates: FloatArray

    def __len__(self) -> int:
        return len(self.sample_indices)

    @property
    def weights(self) -> FloatArray:
        return self.sampling.weights

    @cached_property
    def tie_sizes(self) -> FloatArray:
        """The number of observed events at each jump."""
        if self.sampling.weight_type == "frequency":
            return self.jumps.event_counts
        return sum_by_index(self.last_jump, self.event.astype(float), len(self.jumps))

    @cached_property
    def late_entry_rows(self) -> IntArray:
        """The rows that enter after a jump of their stratum, in order of entry."""
        if not self.first_jump.any():  # one stratum, and no entry
            return np.empty(0, np.int64)
        late_rows = (~self.jumps.is_stratum_start.take(self.first_jump)).nonzero()[0]
        return late_rows[sort_with_indices(self.first_jump[late_rows])[1]]

    @cached_property
    def event_weights(self) -> FloatArray:
        return self.weights * self.event

    def compute_at_risk(self, is_count: bool = False) -> FloatArray:
        """Return the total weight at risk at each jump, or with `is_count` the observations."""
        counts = self.sampling.observation_counts if is_count else self.weights
        entry_weights = sum_by_index(self.first_jump, counts, len(self.jumps))
        exit_weights = sum_by_index(self.last_jump, counts, len(self.jumps))
        return np.cumsum(entry_weights) - compute_prefix_sums(exit_weights)[:-1]

    def delete_cluster(self, cluster: Cluster) -> tuple[RiskSetData, FloatArray]:
        """Return the data without `cluster`, and the event count that remains at each old jump.

        A jump left with no events is dropped.
        """
        weights = cluster.subtract_from(self.weights)
        event_counts = np.zeros(len(self.jumps))
        rows, first_jump, last_jump = np.empty((3, len(weights)), np.int64)
        row_count = _renumber_jumps(
            self.first_jump,
            self.last_jump,
            self.event,
            weights,
            event_counts,
            rows,
            first_jump,
            last_jump,
        )
        kept_jumps = event_counts.nonzero()[0]
        jumps = BaselineJumps(
            self.jumps.times[kept_jumps], self.jumps.strata[kept_jumps], event_counts[kept_jumps]
        )
        risk_sets = self._take_rows(
            rows[:row_count], jumps, first_jump[:row_count], last_jump[:row_count], weights
        )
        return risk_sets, event_counts

    def select_rows(self, mask: BoolArray) -> RiskSetData:
        """Return the rows where `mask` is true, with the same jumps."""
        rows: IntArray | slice = slice(len(mask) - np.count_nonzero(mask), None)
        if not mask[rows].all():  # a slice copies nothing
            rows = mask.nonzero()[0]
        return self._take_rows(
            rows, self.jumps, self.first_jump[rows], self.last_jump[rows], self.weights
        )

    def _take_rows(
        self,
        rows: IntArray | slice,
        jumps: BaselineJumps,
        first_jump: IntArray,
        last_jump: IntArray,
        all_weights: FloatArray,
    ) -> RiskSetData:
        codes = self.sampling.cluster_codes
        return RiskSetData(
            jumps,
            self.sample_indices[rows],
            first_jump,
            last_jump,
            self.event[rows],
            Sampling(
                all_weights[rows], self.sampling.weight_type, None if codes is None else codes[rows]
            ),
            *(
                matrix[rows] if isinstance(rows, slice) else matrix.take(rows, axis=0)
                for matrix in (self.covariates, self.scale_covariates)
            ),
        )

    def to_sample_order(self, values: FloatArray, row_count: int) -> FloatArray:
        """Return per-row `values` at their indices in the sample, with zeros elsewhere."""
        sample_values = np.zeros((row_count, *values.shape[1:]))
        sample_values[self.sample_indices] = values
        return sample_values


@compile_kernel(INDICES, INDICES, MASK, VECTOR, OUT_VECTOR, OUT_INDICES, OUT_INDICES, OUT_INDICES)
def _renumber_jumps(
    first_jump: IntArray,
    last_jump: IntArray,
    event: BoolArray,
    weights: FloatArray,
    event_counts: FloatArray,
    rows: IntArray,
    new_first_jump: IntArray,
    new_last_jump: IntArray,
) -> int:
    """Recount `event_counts` with `weights`, and number only the jumps that keep an event.

    Fill in the `rows` still at risk at one of them, with their new jumps; return their number. A
    new sum is exactly zero where subtracting fractional weights would not be.
    """
    for row in range(len(weights)):
        event_counts[last_jump[row]] += weights[row] * event[row]
    new_indices = np.zeros(len(event_counts) + 1, np.int64)
    for jump in range(len(event_counts)):
        new_indices[jump + 1] = new_indices[jump] + (event_counts[jump] > 0)
    row_count = 0
    for row in range(len(weights)):
        first, last = new_indices[first_jump[row]], new_indices[last_jump[row] + 1] - 1
        if weights[row] > 0 and first <= last:
            rows[row_count], new_first_jump[row_count], new_last_jump[row_count] = row, first, last
            row_count += 1
    return row_count


def build_risk_sets(sample: RightCensoredSample, strata: IntArray | None) -> RiskSetData:
    """Sort the rows and find the jumps at which each is at risk. The result has no covariates."""
    sorted_times, order = sort_with_indices(sample.time)
    is_new_time = mark_tie_starts(sorted_times)
    times = sorted_times[is_new_time]
    # A key is the index of a distinct time, offset by stratum.
    keys = is_new_time.astype(np.int64).cumsum() - 1
    if strata is not None:
        stratum_codes = strata[order]
        # Short integers get a radix sort.
        stratum_order = np.argsort(
            stratum_codes.astype(np.min_scalar_type(stratum_codes.max())), kind="stable"
        )
        order, keys = order[stratum_order], (keys + stratum_codes * len(times))[stratum_order]
    event, sampling = sample.event[order], sample.sampling.select_rows(order)
    first_jump, last_jump, jump_keys, jump_strata = np.empty((4, len(order)), np.int64)
    event_counts = np.empty(len(order))
    jump_count = _find_jumps(
        keys,
        len(times),
        sampling.weights * event,
        first_jump,
        last_jump,
        jump_keys,
        jump_strata,
        event_counts,
    )
    jump_keys, jump_strata = jump_keys[:jump_count], jump_strata[:jump_count]
    if sample.entry is not None:
        # Binary searches are several times faster for sorted queries.
        entries, entry_order = sort_with_indices(sample.entry[order])
        exit_keys = keys[entry_order]
        entry_keys = exit_keys - exit_keys % len(times) + count_at_or_before(times, entries)
        # The minimum handles an entry within a run of tied times.
        first_jump[entry_order] = jump_keys.searchsorted(np.minimum(entry_keys, exit_keys))
    jumps = BaselineJumps(
        times[jump_keys - jump_strata * len(times)], jump_strata, event_counts[:jump_count]
    )
    empty_covariates = np.empty((len(order), 0))
    return RiskSetData(
        jumps, order, first_jump, last_jump, event, sampling, empty_covariates, empty_covariates
    ).select_rows(first_jump <= last_jump)


@compile_kernel(
    INDICES, INT, VECTOR, OUT_INDICES, OUT_INDICES, OUT_INDICES, OUT_INDICES, OUT_VECTOR
)
def _find_jumps(
    keys: IntArray,
    time_count: int,
    event_weights: FloatArray,
    first_jump: IntArray,
    last_jump: IntArray,
    jump_keys: IntArray,
    jump_strata: IntArray,
    event_counts: FloatArray,
) -> int:
    """Fill in the jumps, `first_jump` and `last_jump`; return the number of jumps."""
    jump_count, event_count, stratum_start, stratum = 0, 0.0, 0, 0
    for row in range(len(keys)):  # without a branch on ties or events, which are unpredictable
        if keys[row] >= (stratum + 1) * time_count:
            stratum_start, stratum = jump_count, keys[row] // time_count
        event_count += event_weights[row]
        jump_keys[jump_count], jump_strata[jump_count] = keys[row], stratum
        event_counts[jump_count] = event_count
        is_last_of_tie = row + 1 == len(keys) or keys[row + 1] != keys[row]
        jump_count += is_last_of_tie & (event_count > 0)
        event_count *= 1 - is_last_of_tie
        first_jump[row], last_jump[row] = stratum_start, jump_count - 1
    for row in range(len(keys) - 2, -1, -1):
        last_jump[row] = last_jump[row + (keys[row] == keys[row + 1])]
    return jump_count


@dataclass(frozen=True)
class BaselineEstimate:
    """H = log L at each jump, its `variances` with θ known, and its `sensitivity`, −∂H/∂θ."""

    log_baseline: FloatArray
    variances: FloatArray
    sensitivity: FloatArray
