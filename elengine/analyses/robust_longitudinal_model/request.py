"""Request schema for a `robust_longitudinal_model` analysis."""

from typing import Literal, Self

from pydantic import Field, model_validator

from elengine.contract.methods import SandwichName
from elengine.contract.wire import Request
from elengine.families.deletion.request import OneStepDiagnosticsRequest
from elengine.families.longitudinal.request import LongitudinalAnalysis

MAX_INTERIOR_KNOTS = 200


class LeastSquaresLossRequest(Request):
    """Fits the mean."""

    type: Literal["least_squares"]


class HuberLossRequest(Request):
    """Squared error for small residuals and absolute error for large ones."""

    type: Literal["huber"]
    threshold: float = Field(default=1.345, ge=0.01, le=1e6)
    """Where the one gives way to the other, in units of the estimated scale."""


class MedianLossRequest(Request):
    """Fits the median."""

    type: Literal["median"]


class QuantileLossRequest(Request):
    """Fits a quantile."""

    type: Literal["quantile"]
    probability: float = Field(ge=1e-6, le=0.999999)


class RobustLongitudinalModelAnalysis(LongitudinalAnalysis):
    """Covariate effects and a B-spline in time, with no model of the correlation."""

    kind: Literal["robust_longitudinal_model"]
    loss: LeastSquaresLossRequest | HuberLossRequest | MedianLossRequest | QuantileLossRequest = (
        Field(default=MedianLossRequest(type="median"), discriminator="type")
    )
    degree: int = Field(default=3, ge=1, le=3)
    """The degree of the B-splines."""
    interior_knots: int | None = Field(default=None, ge=0, le=MAX_INTERIOR_KNOTS)
    """Fixes their number. By default the information criterion chooses it."""
    max_interior_knots: int = Field(default=10, ge=0, le=MAX_INTERIOR_KNOTS)
    empirical_likelihood: bool = False
    """Adds subject-level empirical likelihood intervals; for least squares and Huber only."""
    covariance: SandwichName = "corrected_sandwich"
    """`sandwich` is the textbook method, which has no small-sample correction."""
    diagnostics: OneStepDiagnosticsRequest | None = None

    @model_validator(mode="after")
    def _check_diagnostics(self) -> Self:
        if self.diagnostics and self.covariates in (None, "1"):
            raise ValueError('"diagnostics" describe the coefficients, so they need "covariates"')
        return self

    @model_validator(mode="after")
    def _check_loss_is_smooth(self) -> Self:
        if self.empirical_likelihood and self.loss.type in ("median", "quantile"):
            raise ValueError('"empirical_likelihood" needs the loss least_squares or huber')
        return self
