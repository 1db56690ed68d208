"""Request schema for a `longitudinal_model` analysis."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from elengine.contract.fields import Formula
from elengine.contract.wire import Request
from elengine.families.longitudinal.request import LongitudinalAnalysis
from elengine.models.longitudinal.local_influence import PerturbationScheme, PerturbationUnit

MAX_RANDOM_EFFECTS = 10

PositiveFloat = Annotated[float, Field(gt=0, le=1e300)]
CovarianceRow = Annotated[
    list[Annotated[float, Field(ge=-1e300, le=1e300)]], Field(max_length=MAX_RANDOM_EFFECTS)
]


class SerialProcess(Request):
    """Deviations within a subject whose correlation fades with the time between visits."""

    type: Literal["ornstein_uhlenbeck"]
    variance_degree: int = Field(default=0, ge=0, le=2)
    """The degree in time of the logarithm of its variance."""


class FixedProcess(Request):
    log_variance: list[Annotated[float, Field(ge=-1e4, le=1e4)]] = Field(min_length=1, max_length=3)
    """Coefficients of 1, u and u², where u runs from 0 at the first time to 1 at the last."""
    decay: PositiveFloat
    """The correlation is exp(−decay × the time between visits)."""


class FixedVariance(Request):
    """Every variance component, shaped as in the result."""

    residual: PositiveFloat
    random_effects: list[CovarianceRow] | None = Field(default=None, max_length=MAX_RANDOM_EFFECTS)
    """The covariance matrix of the random effects, as a list of rows."""
    process: FixedProcess | None = None


class Perturbation(Request):
    scheme: PerturbationScheme
    unit: PerturbationUnit = "subject"

    @model_validator(mode="after")
    def _check_unit_matches_scheme(self) -> Self:
        if self.unit == "case" and self.scheme not in ("error_variance", "response"):
            raise ValueError('The unit "case" serves only the schemes error_variance and response')
        return self


class LongitudinalDiagnosticsRequest(Request):
    units: list[Literal["cases", "subjects"]] = Field(default=["cases", "subjects"], max_length=2)
    """What to delete, one at a time, and to test as an outlier."""
    local_influence: list[Perturbation] = Field(default=[], max_length=6)


class LongitudinalModelAnalysis(LongitudinalAnalysis):
    """Covariate effects and a smoothing spline in time, with correlation within subjects."""

    kind: Literal["longitudinal_model"]
    random_effects: Formula | None = None
    """A formula, not centred. The default is "1" with `subject`; null means none."""
    process: SerialProcess | None = None
    max_knots: int = Field(default=50, ge=3, le=1_000)
    """The knots are the distinct times or, if they are more, this many of their quantiles."""
    smoothing: PositiveFloat | None = None
    """Fixes λ, in the uploaded units. By default REML chooses it."""
    variance: FixedVariance | None = None
    """Fixes every variance component. By default REML estimates them."""
    covariance: Literal["adjusted", "model_based"] = "adjusted"
    """`model_based` is the textbook method, which takes the smoothing and variances as known."""
    diagnostics: LongitudinalDiagnosticsRequest | None = None
    """`{}` gives case and subject deletion, with outlier tests."""

    @model_validator(mode="before")
    @classmethod
    def _set_default_random_intercept(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("subject") is not None:
            return {"random_effects": "1"} | fields
        return fields

    @property
    def process_term_count(self) -> int:
        """The number of log-variance coefficients of `process`, or 0 without a process."""
        return self.process.variance_degree + 1 if self.process else 0

    @model_validator(mode="after")
    def _check_covariance_options(self) -> Self:
        if self.subject is None and (self.random_effects or self.process):
            raise ValueError('Random effects and a process need the "subject" column')
        if self.variance:
            fixed_process = self.variance.process
            if (len(fixed_process.log_variance) if fixed_process else 0) != self.process_term_count:
                raise ValueError(
                    'Give "variance.process" exactly when there is a "process", with '
                    "variance_degree + 1 coefficients in its log_variance"
                )
        return self
