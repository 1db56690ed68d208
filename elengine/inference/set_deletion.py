"""The search for a small set of units whose deletion reverses a test or the sign of an effect.

Units are ranked by their first-order change in effect − z × standard error.
Every set is then refitted, so only the ranking is approximate. A step deletes
half of the units that still seem necessary, so the refits grow with the log of the set's size.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import Progress

# Refits × rows for each set that a step extends, and the limits on those refits.
CANDIDATE_ROW_BUDGET, MAX_CANDIDATES = 40_000, 8
# Up to this many rows, each step keeps `BEAM_WIDTH` sets instead of one.
MAX_BEAM_ROWS, BEAM_WIDTH = 100, 4
# The smallest step doubles after this many steps, which bounds their number.
STEPS_PER_DOUBLING = 20
# Restoring is tried for every unit of a set up to this size, and else for the least influential.
MAX_FULLY_PRUNED_COUNT, RESTORED_CANDIDATES = 32, 3
MAX_PRUNING_ROUNDS = 64


@dataclass(frozen=True)
class UnitChanges:
    """The first-order changes in an estimate, and in its standard error, on deleting each unit."""

    estimate: FloatArray
    std_error_changes: FloatArray
    std_error: float


@dataclass(frozen=True)
class TermFit:
    """The inference on one term. `effect` is `estimate` minus its null value."""

    estimate: float
    effect: float
    limits: tuple[float | None, float | None] | None
    p_value: float
    statistic: float
    # None if the fit gives none; the search then keeps those of the previous step.
    changes: UnitChanges | None = None

    @property
    def z_score(self) -> float:
        """The signed normal quantile of `p_value`, or the root of `statistic` if it is 0."""
        size = -special.ndtri(self.p_value / 2) if self.p_value != 0 else math.sqrt(self.statistic)
        return math.copysign(size, self.effect)


@dataclass(frozen=True)
class DeletedSet:
    """A fit without `units`, in which a unit is repeated for each deleted copy."""

    units: IntArray
    fit: TermFit
    parent: DeletedSet | None = None

    @property
    def changes(self) -> UnitChanges:
        """The changes of the latest step that has any."""
        return next(item.fit.changes for item in self.iter_steps() if item.fit.changes)

    def iter_steps(self) -> Iterator[DeletedSet]:
        """Yield this set, then each earlier step back to the empty set."""
        step: DeletedSet | None = self
        while step is not None:
            yield step
            step = step.parent


@dataclass(frozen=True)
class Target:
    """A conclusion to reach by moving the effect in `direction`, which is 1 or −1.

    With `alpha`, the p-value must end below it if `ends_significant`, and else at or above it.
    Without `alpha`, the effect must end with the sign `direction`.
    """

    direction: float
    alpha: float | None = None
    ends_significant: bool = False

    @property
    def z_boundary(self) -> float:
        """The value that `direction` × z must exceed."""
        if self.alpha is None:
            return 0.0
        return float(special.ndtri(self.alpha / 2)) * (-1 if self.ends_significant else 1)

    def is_reached(self, fit: TermFit) -> bool:
        if self.alpha is None:
            return self.direction * fit.effect > 0
        return fit.p_value < self.alpha if self.ends_significant else fit.p_value >= self.alpha

    def compute_distance(self, fit: TermFit, std_error: float) -> float:
        """Return how far the effect must still move; NaN if `fit` has no p-value that is needed."""
        if self.alpha is None:
            return -self.direction * fit.effect
        return (self.z_boundary - self.direction * fit.z_score) * std_error

    def compute_gains(self, changes: UnitChanges) -> FloatArray:
        """Return the predicted decrease in the distance on deleting each unit."""
        gains = self.direction * changes.estimate - self.z_boundary * changes.std_error_changes
        return np.asarray(np.nan_to_num(gains, nan=-np.inf))


@dataclass(frozen=True)
class SetSearch:
    """A search over units of which `frequencies` copies exist, in a sample of `row_count` rows.

    `refit` is picklable, and returns None if no fit exists without the given units.
    """

    refit: Callable[[IntArray], TermFit | None]
    full_fit: TermFit
    frequencies: IntArray
    row_count: int

    def find_significance_set(
        self, alpha: float, max_count: int, progress: Progress
    ) -> tuple[DeletedSet, bool]:
        """Return `find_set` for moving the p-value across `alpha`, on either side of the null."""
        sign = math.copysign(1, self.full_fit.effect)
        if self.full_fit.p_value < alpha:
            return self.find_set(Target(-sign, alpha), max_count, progress)
        nearer_set, is_reached = self.find_set(
            Target(sign, alpha, True), max_count, progress.create_stage(0, 0.6)
        )
        opposite_result = self.find_set(
            Target(-sign, alpha, True),
            len(nearer_set.units) - 1 if is_reached else max_count,
            progress.create_stage(0.6, 1),
        )
        return opposite_result if opposite_result[1] else (nearer_set, is_reached)

    def find_set(
        self, target: Target, max_count: int, progress: Progress
    ) -> tuple[DeletedSet, bool]:
        """Return a set of at most `max_count` units, and whether it reaches `target`."""
        beam = [DeletedSet(np.empty(0, np.int64), self.full_fit)]
        beam_width = BEAM_WIDTH if self.row_count <= MAX_BEAM_ROWS else 1
        max_step_size, excluded_units = max_count, set[int]()
        for step in range(STEPS_PER_DOUBLING * (max_count.bit_length() + 2)):
            fraction = 0.9 * step / (step + 8)
            step_sizes = (min(2 ** (step // STEPS_PER_DOUBLING), max_step_size), max_step_size)
            proposals = {
                np.sort(units).tobytes(): (units, parent)
                for parent in beam
                for units in self._extend_set(parent, target, max_count, step_sizes, excluded_units)
            }.values()
            if not proposals:
                break
            children = self._refit_sets(list(proposals), progress.create_stage(fraction, fraction))
            if reaching_sets := [child for child in children if target.is_reached(child.fit)]:
                smallest_set = min(reaching_sets, key=lambda child: len(child.units))
                return self._prune_set(smallest_set, target, progress.create_stage(0.9, 1)), True
            # A negative distance has passed through the non-significant range.
            children = [item for item in children if target.compute_distance(item.fit, 1) >= 0]
            if children:
                children.sort(key=lambda child: target.compute_distance(child.fit, 1))
                beam, max_step_size = children[:beam_width], min(2 * max_step_size, max_count)
            elif (size := max(len(units) - len(parent.units) for units, parent in proposals)) > 1:
                max_step_size = size // 2
            else:
                excluded_units.update(int(units[-1]) for units, _ in proposals)
        return beam[0], False

    def _extend_set(
        self,
        parent: DeletedSet,
        target: Target,
        max_count: int,
        step_sizes: tuple[int, int],
        excluded_units: set[int],
    ) -> list[IntArray]:
        """Return the sets to refit next: `parent` with one batch, or with each of a few units."""
        changes, remaining_count = parent.changes, max_count - len(parent.units)
        gains = target.compute_gains(changes)
        copies = self.frequencies - np.bincount(parent.units, minlength=len(gains))
        copies[list(excluded_units)] = 0
        order = np.flatnonzero(copies)
        if remaining_count <= 0 or len(order) == 0:
            return []
        if len(order) > (ranked_count := max(remaining_count, MAX_CANDIDATES)):
            order = np.sort(order[np.argpartition(-gains[order], ranked_count - 1)[:ranked_count]])
        order = order[np.argsort(-gains[order], kind="stable")]
        copy_totals = np.minimum(copies[order].cumsum(), remaining_count)
        ranked_units = order.repeat(np.diff(copy_totals, prepend=0))
        total_gains = np.maximum(gains[ranked_units], 0).cumsum()
        distance = target.compute_distance(parent.fit, changes.std_error)
        needed_count = min(int(total_gains.searchsorted(distance)) + 1, len(ranked_units))
        candidate_count = min(max(CANDIDATE_ROW_BUDGET // self.row_count, 1), MAX_CANDIDATES)
        step_size = 1 if needed_count <= candidate_count else (needed_count + 1) // 2
        is_out_of_reach = 2 * total_gains[-1] < distance and remaining_count <= len(parent.units)
        if is_out_of_reach and self.row_count > MAX_BEAM_ROWS:
            step_size = remaining_count
        if (step_size := min(max(step_size, step_sizes[0]), step_sizes[1])) > 1:
            return [np.append(parent.units, ranked_units[:step_size])]
        return [np.append(parent.units, unit) for unit in order[:candidate_count]]

    def _refit_sets(
        self, proposals: list[tuple[IntArray, DeletedSet]], progress: Progress
    ) -> list[DeletedSet]:
        """Refit each pair of units and parent in `proposals`, omitting those with no fit."""
        fits = progress.map(self.refit, [units for units, _ in proposals])
        return [
            DeletedSet(units, fit, parent)
            for (units, parent), fit in zip(proposals, fits, strict=True)
            if fit is not None
        ]

    def _prune_set(self, deleted_set: DeletedSet, target: Target, progress: Progress) -> DeletedSet:
        """Restore the units that `deleted_set` does not need to reach `target`."""
        gains = np.zeros(len(self.frequencies))
        for step in deleted_set.iter_steps():  # each unit's gain at the step that deleted it
            if step.parent:
                step_units = step.units[len(step.parent.units) :]
                gains[step_units] = target.compute_gains(step.parent.changes)[step_units]
        restored_count = 1
        for _ in range(MAX_PRUNING_ROUNDS):
            units = deleted_set.units[np.argsort(gains[deleted_set.units], kind="stable")]
            indices = np.sort(np.unique(units, return_index=True)[1])
            if len(indices) > MAX_FULLY_PRUNED_COUNT:
                indices = indices[:RESTORED_CANDIDATES]
            subsets = [np.delete(units, index) for index in indices if len(units) > 1]
            if restored_count > 1:
                subsets = [units[restored_count:]]
            refitted_sets = self._refit_sets(
                [(subset, deleted_set) for subset in subsets], progress.create_stage(1, 1)
            )
            smaller_set = next((s for s in refitted_sets if target.is_reached(s.fit)), None)
            if smaller_set is None and restored_count == 1:
                break
            if smaller_set is None:
                restored_count //= 2
            else:
                deleted_set = replace(smaller_set, parent=deleted_set.parent)
                restored_count = max(min(2 * restored_count, len(deleted_set.units) // 2), 1)
        return deleted_set
