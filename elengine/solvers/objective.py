"""The interface between a model's log likelihood and the code that maximises and analyses it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from elengine.core.arrays import FloatArray
from elengine.core.samples import Sampling


@dataclass(frozen=True)
class Derivatives:
    """The derivatives of the profile likelihood."""

    gradient: FloatArray
    information: FloatArray
    # The information's diagonal before its terms cancel, which sets its rounding error.
    information_scale: FloatArray
    # Gradient × step of the nuisance parameters alone.
    nuisance_decrement: float = 0.0


class Objective(ABC):
    """A log likelihood evaluated at `parameters`. Covariates are scaled to at most 1."""

    parameters: FloatArray
    sampling: Sampling
    # Not finite outside the domain, where the other attributes are undefined.
    value: float
    # The range of the last parameter, if it has one.
    bounds: tuple[float, float] | None = None

    @property
    def weights(self) -> FloatArray:
        return self.sampling.weights

    @property
    @abstractmethod
    def derivatives(self) -> Derivatives: ...

    @abstractmethod
    def move_parameters(self, change: FloatArray, nuisance_step: float = 0.0) -> Objective:
        """Return the objective at `parameters + change`.

        The nuisance parameters take the fraction `nuisance_step` of their Newton step.
        """

    @abstractmethod
    def compute_scores(self) -> FloatArray:
        """Return each row's efficient score: the gradient's derivative in the row's weight."""

    def compute_bounded_parameters(self, change: FloatArray) -> FloatArray:
        """Return `parameters + change`, with the last parameter clipped to `bounds`."""
        parameters = self.parameters + change
        if self.bounds:
            parameters[-1] = min(max(parameters[-1], self.bounds[0]), self.bounds[1])
        return parameters
