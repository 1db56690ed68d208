"""The distributions that a design can name."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from elengine.contract.fields import Probability
from elengine.contract.wire import Request
from elengine.simulation.generators import distributions
from elengine.simulation.generators.distributions import InverseHazard

BoundedReal = Annotated[float, Field(ge=-1e12, le=1e12)]
PositiveScale = Annotated[float, Field(ge=1e-12, le=1e12)]


class Exponential(Request):
    distribution: Literal["exponential"]
    rate: PositiveScale = 1.0

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_weibull(1, 1 / self.rate)


class Weibull(Request):
    """S(t) = exp(−(t / scale)^shape)."""

    distribution: Literal["weibull"]
    shape: float = Field(ge=0.05, le=1_000)
    scale: PositiveScale = 1.0

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_weibull(self.shape, self.scale)


class Lognormal(Request):
    distribution: Literal["lognormal"]
    log_mean: float = Field(0.0, ge=-30, le=30)
    log_sd: float = Field(1.0, gt=0, le=10)

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_lognormal(self.log_mean, self.log_sd)


class Uniform(Request):
    distribution: Literal["uniform"]
    min: BoundedReal = 0.0
    max: BoundedReal = 1.0

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be below max")
        return self

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_uniform(self.min, self.max)


class Poisson(Request):
    distribution: Literal["poisson"]
    mean: float = Field(gt=0, le=1e6)

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_poisson(self.mean)


class Constant(Request):
    """Always the same value, such as a fixed length of follow-up."""

    distribution: Literal["constant"]
    value: BoundedReal

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_uniform(self.value, self.value)


class Normal(Request):
    distribution: Literal["normal"]
    mean: BoundedReal = 0.0
    sd: PositiveScale = 1.0

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_normal(self.mean, self.sd)


class Bernoulli(Request):
    distribution: Literal["bernoulli"]
    probability: Probability = 0.5

    def to_inverse_hazard(self) -> InverseHazard:
        return distributions.build_bernoulli(self.probability)


DurationDistribution = Exponential | Weibull | Lognormal | Uniform | Poisson | Constant


def _check_non_negative(distribution: DurationDistribution) -> DurationDistribution:
    if getattr(distribution, "min", 0) < 0 or getattr(distribution, "value", 0) < 0:
        raise ValueError("A time cannot be negative")
    return distribution


TimeDistribution = Annotated[
    DurationDistribution,
    Field(discriminator="distribution"),
    AfterValidator(_check_non_negative),
]
Distribution = Annotated[
    DurationDistribution | Normal | Bernoulli, Field(discriminator="distribution")
]
