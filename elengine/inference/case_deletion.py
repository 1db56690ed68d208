"""The optional protocol of an objective that can be refitted without one independent unit."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import Progress
from elengine.core.samples import Sampling
from elengine.inference.variance import has_frequency_units
from elengine.solvers.objective import Objective


@dataclass(frozen=True)
class Cluster:
    """One independent unit: its distinct `rows`, and the weight that it has in each."""

    rows: IntArray
    weights: FloatArray

    def subtract_from(self, weights: FloatArray) -> FloatArray:
        """Return a copy of the sample's `weights` without this cluster; a deleted row has 0."""
        remaining_weights = weights.copy()
        remaining_weights[self.rows] -= self.weights
        return remaining_weights


def select_cluster(sampling: Sampling, unit_index: int) -> Cluster:
    """Return the cluster with code `unit_index`, or else one observation of that row."""
    if sampling.cluster_codes is None:
        weight = 1.0 if sampling.weight_type == "frequency" else sampling.weights[unit_index]
        return Cluster(np.array([unit_index]), np.array([weight]))
    rows = np.flatnonzero(sampling.cluster_codes == unit_index)
    return Cluster(rows, sampling.weights[rows])


@dataclass(frozen=True)
class RemainderModel:
    """The terms of the deletion expansion that are not linear in the units' weights."""

    # Maps the objective, at any parameters, to each unit's deletion remainder.
    compute_remainders: Callable[[Any], FloatArray]
    # The size of each unit's third-order term.
    nuisance_leverages: FloatArray | float = 0.0
    # Maps it to each row's score, or to a more exact change in the gradient on deleting the row.
    compute_scores: Callable[[Any], FloatArray] = field(default=methodcaller("compute_scores"))


# Maps cluster codes, their initial changes and a tolerance in standard errors to their exact
# changes. A cluster that needs an ordinary refit gets NaN.
type BatchRefitter = Callable[[IntArray, FloatArray, float, Progress], FloatArray]


class DeletableObjective(Objective):
    """An `Objective` that supports exact case deletion."""

    @abstractmethod
    def delete_cluster(self, cluster: Cluster, change: FloatArray) -> Objective | None:
        """Return the objective at `parameters + change` without `cluster`.

        Return None if no data remain.
        """

    @abstractmethod
    def compute_deletion_remainders(self) -> FloatArray:
        """Return the change in `value` on deleting one copy of each row, beyond the first order.

        Unless `build_remainder_model` is overridden, it is used only for frequency weights.
        """

    def compute_nuisance_leverages(self) -> FloatArray:
        """Estimate the size of the third-order term that `compute_deletion_remainders` omits."""
        return np.zeros(len(self.weights))

    def build_batch_refitter(self, units: Sampling) -> BatchRefitter | None:
        """Return a function that refits many of `units` at once, if the model has one."""
        return None

    def build_remainder_model(self, units: Sampling) -> RemainderModel | None:
        """Return the model for deleting each of `units`, or None if they must be refitted."""
        if not has_frequency_units(units):
            return None
        return RemainderModel(
            type(self).compute_deletion_remainders, self.compute_nuisance_leverages()
        )
