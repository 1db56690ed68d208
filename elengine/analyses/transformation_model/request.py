"""Request schema for a `transformation_model` analysis."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Discriminator, Field, Tag, ValidationInfo, model_validator

from elengine.analyses.transformation_model.subgroup_schemas import SubgroupEffectsRequest
from elengine.contract.disclosure import CellValues
from elengine.contract.fields import (
    STORED_CONTEXT,
    BoundedFloat,
    BoundsOutcome,
    Cell,
    Column,
    Formula,
    Outcome,
    Probability,
    TimeOutcome,
    is_bounds_outcome,
)
from elengine.contract.methods import CalibrationName, CovarianceName
from elengine.contract.wire import Request
from elengine.families.regression.request import RegressionAnalysis, RegressionDiagnosticsRequest
from elengine.models.transformation.fitting import COX_MODELS
from elengine.models.transformation.proportional_hazards import TimeTransform

ModelName = Literal[
    "cox",
    "proportional_odds",
    "gamma_frailty",
    "inverse_gaussian_frailty",
    "box_cox",
    "probit",
    "positive_stable_frailty",
]
SHARED_FRAILTY = "shared_gamma_frailty"
CAUSE_SPECIFIC_COX, FINE_GRAY = COMPETING_RISK_MODELS = ("cause_specific_cox", "fine_gray")
MODELS_WITHOUT_PARAMETER = ("cox", "proportional_odds", "probit")
PARTIAL_LIKELIHOOD_TEXT = (
    "Cox's partial likelihood: the model cox, with no scale_covariates and the estimator "
    "maximum_likelihood"
)
Strata = Annotated[
    Annotated[Column, Tag("as_text")]
    | Annotated[list[Column], Field(min_length=1, max_length=20), Tag("as_list")],
    Discriminator(lambda strata: "as_list" if isinstance(strata, list) else "as_text"),
]


class PredictionRequest(Request):
    """Survival, or with competing risks the incidence, at chosen times for chosen covariates."""

    times: list[BoundedFloat] = Field(min_length=1, max_length=1_000)
    rows: Annotated[list[dict[str, Cell]], CellValues()] = Field(
        min_length=1, max_length=1_000, fail_fast=True
    )
    """Each gives a value for every column of the formulas, and for `strata`."""


class BaselineConstraint(Request):
    """Survival that is known exactly for one covariate profile, as from a large registry."""

    row: Annotated[dict[str, Cell], CellValues()]
    """A value for every column of the formula, and for `strata`."""
    times: list[BoundedFloat] = Field(min_length=1, max_length=100)
    survival: list[Probability] = Field(min_length=1, max_length=100)
    start_time: BoundedFloat | None = None
    """`survival` is conditional on reaching this time; by default, the earliest entry."""

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        if len(self.times) != len(self.survival):
            raise ValueError("In baseline_constraints, times and survival must have equal lengths")
        if any(later <= earlier for earlier, later in pairwise(self.times)):
            raise ValueError("In baseline_constraints, times must increase strictly")
        if any(later >= earlier for earlier, later in pairwise(self.survival)):
            raise ValueError("In baseline_constraints, survival must decrease strictly")
        if self.start_time is not None and self.start_time >= self.times[0]:
            raise ValueError("In baseline_constraints, start_time must be before the first time")
        return self


class TransformationDiagnosticsRequest(RegressionDiagnosticsRequest):
    """Options for case-deletion influence diagnostics."""

    deletion: Literal["exact", "one_step"] | None = "exact"  # type: ignore[assignment]
    """`one_step` is faster, but can greatly underestimate an outlier's influence. Null, the default
    for a lower/upper outcome, is `one_step` with left- or interval-censored rows, and otherwise
    `exact`."""


class ProportionalHazardsRequest(Request):
    """The test that no coefficient has a linear trend in a function g of time."""

    transform: TimeTransform = "km"
    """g: one minus the Kaplan–Meier curve, time itself, or its logarithm."""


class TransformationModelAnalysis(RegressionAnalysis):
    """S(t | z) = exp(−G({exp(β'z) L(t)}^s)), with L unknown. A positive β raises the risk."""

    supports_competing_risks: ClassVar[bool] = True

    kind: Literal["transformation_model"]
    outcome: Outcome
    """Left- or interval-censored rows need the model `cox` or `proportional_odds`."""
    diagnostics: TransformationDiagnosticsRequest | None = None
    model: Literal[ModelName, "shared_gamma_frailty", "cause_specific_cox", "fine_gray"] = "cox"
    """With `competing_values` it must be `cause_specific_cox` or `fine_gray`."""
    model_parameter: Annotated[float, Field(ge=0, le=100)] | Literal["estimate"] | None = None
    """The frailty's variance, the Box–Cox power, or the positive stable index."""
    scale_covariates: Formula | None = None
    """The terms w of s = exp(γ'w), which lets survival curves cross."""
    strata: Strata | None = None
    """A column, or several. Each level, or combination of levels, has its own L."""
    ties: Literal["efron", "breslow"] = "efron"
    """Efron's method, the default, serves only Cox's partial likelihood; all else is Breslow's."""
    estimator: Literal["maximum_likelihood", "modified_profile"] = "maximum_likelihood"
    smoothing_span: int | None = Field(None, ge=1, le=10**9)
    """For `modified_profile`: event times between knots. By default, the root of their number."""
    inference: Literal["wald", "likelihood_ratio", "empirical_likelihood"] = "wald"
    """The source of each coefficient's interval, statistic and p-value."""
    covariance: CovarianceName | None = None
    """The source of the standard errors. The default is `corrected_sandwich` with `cluster`,
    `sampling_weights` or a subject with several events, and otherwise `model_based`, or for
    `fine_gray` `sandwich`."""
    calibration: CalibrationName = "f"
    """The distribution of the empirical likelihood ratio, and for `fine_gray` of Wald statistics
    too. `chi_square` is the textbook one."""
    predict: PredictionRequest | None = None
    baseline_constraints: list[BaselineConstraint] | None = Field(
        None, min_length=1, max_length=1_000, fail_fast=True
    )
    """For Cox's partial likelihood, at most one for each stratum. They give `constrained_fit`."""
    proportional_hazards_test: ProportionalHazardsRequest | None = ProportionalHazardsRequest()
    """For Cox's partial likelihood. The default is null for other models, for a lower/upper
    outcome, and in simulations."""
    subgroup_effects: SubgroupEffectsRequest | None = None
    concordance: bool = False
    """Whether to give Harrell's concordance of the linear predictor."""

    @property
    def allows_efron(self) -> bool:
        return _supports_efron_ties(vars(self))

    @property
    def is_plain_cox(self) -> bool:
        """Whether the model is `cox`, fitted by its partial likelihood."""
        return self.model == "cox" and self.allows_efron

    @property
    def strata_columns(self) -> list[str]:
        columns = self.strata if isinstance(self.strata, list) else [self.strata]
        return list(dict.fromkeys(filter(None, columns)))

    def has_prediction_limits(self, covariance: str) -> bool:
        """Return whether predictions have limits under `covariance`."""
        return covariance == ("sandwich" if self.model == FINE_GRAY else "model_based")

    def resolve_deletion(self, is_interval_censored: bool) -> Self:
        """Return the request with a null `diagnostics.deletion` replaced by its default."""
        if self.diagnostics is None or self.diagnostics.deletion is not None:
            return self
        update = {"deletion": "one_step" if is_interval_censored else "exact"}
        return self.model_copy(update={"diagnostics": self.diagnostics.model_copy(update=update)})

    @model_validator(mode="before")
    @classmethod
    def _set_model_defaults(cls, fields: Any, info: ValidationInfo) -> Any:
        if not isinstance(fields, dict):
            return fields
        defaults: dict[str, Any] = {} if _supports_efron_ties(fields) else {"ties": "breslow"}
        # A stored analysis has every default filled in, so one that lacks the test did not run it.
        is_cox = fields.get("model", "cox") in ("cox", CAUSE_SPECIFIC_COX)
        has_bounds = is_bounds_outcome(fields.get("outcome"))
        if has_bounds and isinstance(fields.get("diagnostics"), dict):
            fields = fields | {"diagnostics": {"deletion": None} | fields["diagnostics"]}
        if defaults or has_bounds or not is_cox or info.context == STORED_CONTEXT:
            defaults["proportional_hazards_test"] = None
        if fields.get("model") == SHARED_FRAILTY:
            defaults["model_parameter"] = "estimate"
        return defaults | fields

    @model_validator(mode="after")
    def _check_bounds_outcome(self) -> Self:
        if isinstance(self.outcome, BoundsOutcome) and self.sampling_fields:
            raise ValueError(f"{self.sampling_fields[0]} cannot be used with a lower/upper outcome")
        return self

    @model_validator(mode="after")
    def _check_baseline_constraints(self) -> Self:
        if self.baseline_constraints is None:
            return self
        options = self.sampling_fields + ["competing_values"] * self.has_competing_risks
        options += ["a sandwich covariance"] * (self.covariance not in (None, "model_based"))
        if options:
            raise ValueError(f"baseline_constraints cannot be used with {' or '.join(options)}")
        if not self.is_plain_cox:
            raise ValueError(f"baseline_constraints needs {PARTIAL_LIKELIHOOD_TEXT}")
        return self

    @model_validator(mode="after")
    def _check_competing_risk_model(self) -> Self:
        if self.has_competing_risks and self.model not in COMPETING_RISK_MODELS:
            raise ValueError(
                f"With competing_values, set model to {CAUSE_SPECIFIC_COX}, for the rate of the "
                f"event among patients who are still event-free, or to {FINE_GRAY}, for the share "
                "of patients who have the event"
            )
        if self.model in COMPETING_RISK_MODELS and not self.has_competing_risks:
            raise ValueError(f"The model {self.model} needs outcome.event.competing_values")
        if self.model == CAUSE_SPECIFIC_COX and self.predict and self.scale_covariates:
            raise ValueError(
                f"The model {CAUSE_SPECIFIC_COX} takes predict or scale_covariates, but not both"
            )
        return self

    @model_validator(mode="after")
    def _check_fine_gray(self) -> Self:
        if self.model != FINE_GRAY:
            return self
        field_names = ["strata", "scale_covariates", "goodness_of_fit"]
        field_names += ["proportional_hazards_test", "concordance"]
        unsupported_options = {name: getattr(self, name) for name in field_names} | {
            "entry": isinstance(self.outcome, TimeOutcome) and self.outcome.entry,
            "the modified_profile estimator": self.estimator == "modified_profile",
            "likelihood_ratio inference": self.inference == "likelihood_ratio",
            "likelihood_distances": self.diagnostics and self.diagnostics.likelihood_distances,
            "masked_outliers": self.diagnostics and self.diagnostics.masked_outliers,
            "the model_based covariance": self.covariance == "model_based",
        }
        if options := [name for name, is_requested in unsupported_options.items() if is_requested]:
            raise ValueError(
                f"The model {FINE_GRAY} does not support {', '.join(options)}; "
                f"{CAUSE_SPECIFIC_COX} does"
            )
        return self

    @model_validator(mode="after")
    def _check_model_checks(self) -> Self:
        if self.proportional_hazards_test and not self.allows_efron:
            raise ValueError(
                f"proportional_hazards_test needs {PARTIAL_LIKELIHOOD_TEXT}; set it to null"
            )
        if self.concordance and self.scale_covariates:
            raise ValueError(
                "concordance needs one order of risk at all times; remove it or scale_covariates"
            )
        return self

    @model_validator(mode="after")
    def _check_shared_frailty(self) -> Self:
        if self.model != SHARED_FRAILTY:
            return self
        if not (self.cluster or self.subject):
            raise ValueError(f"The model {SHARED_FRAILTY} needs cluster or subject")
        diagnostics = self.diagnostics
        has_deletion = diagnostics and (
            diagnostics.deletion != "exact" or diagnostics.units not in (None, ["clusters"])
        )
        field_names = ["weights", "sampling_weights", "covariance", "scale_covariates"]
        field_names += ["goodness_of_fit", "predict", "concordance"]
        unsupported_options = {name: getattr(self, name) for name in field_names} | {
            "the modified_profile estimator": self.estimator == "modified_profile",
            "inference other than wald": self.inference != "wald",
            "deletion diagnostics": has_deletion,
            "diagnostics.sensitivity": diagnostics and diagnostics.sensitivity,
        }
        if options := [name for name, is_requested in unsupported_options.items() if is_requested]:
            raise ValueError(f"The model {SHARED_FRAILTY} does not support {', '.join(options)}")
        return self

    @model_validator(mode="after")
    def _check_parameter(self) -> Self:
        model, value = self.model, self.model_parameter
        if model in MODELS_WITHOUT_PARAMETER + COMPETING_RISK_MODELS:
            if value is not None:
                raise ValueError(f"The model {model} has no model_parameter; remove it")
        elif model == "positive_stable_frailty":
            if not (isinstance(value, float) and 1e-6 <= value <= 1):
                raise ValueError(
                    f"The model {model} needs a model_parameter above 0 and at most 1; "
                    "it is not identifiable, so it cannot be estimated"
                )
        elif value is None or (value == 0 and model != "box_cox"):
            lower_bound_text = "from 0" if model == "box_cox" else "above 0"
            raise ValueError(
                f"The model {model} needs a model_parameter: "
                f'a number {lower_bound_text}, or "estimate"'
            )
        return self

    @model_validator(mode="after")
    def _check_sampling(self) -> Self:
        options = self.sampling_fields + ["corrected_sandwich"] * (
            self.covariance == "corrected_sandwich"
        )
        if options and not self.allows_efron and self.model not in (SHARED_FRAILTY, FINE_GRAY):
            raise ValueError(f"{options[0]} needs {PARTIAL_LIKELIHOOD_TEXT}")
        if self.sampling_weights and self.covariance == "model_based":
            raise ValueError(
                "The covariance model_based is not valid with sampling_weights; "
                "use sandwich or corrected_sandwich"
            )
        return self

    @model_validator(mode="after")
    def _check_estimator(self) -> Self:
        if self.estimator != "modified_profile":
            if self.smoothing_span is not None:
                raise ValueError("smoothing_span belongs to the modified_profile estimator")
            return self
        unsupported_options = {
            "an estimated model_parameter": self.model_parameter == "estimate",
            "Efron's ties": self.ties == "efron",
            "strata": self.strata,
            "entry": isinstance(self.outcome, TimeOutcome) and self.outcome.entry,
            "scale_covariates": self.scale_covariates,
            "null": self.null,
            "inference other than wald": self.inference != "wald",
            "diagnostics": self.diagnostics,
            "goodness_of_fit": self.goodness_of_fit,
        }
        if requested_options := [
            name for name, is_requested in unsupported_options.items() if is_requested
        ]:
            raise ValueError(
                f"The modified_profile estimator does not support {', '.join(requested_options)}; "
                "use maximum_likelihood"
            )
        return self


def _supports_efron_ties(fields: dict[str, Any]) -> bool:
    """Return whether the request `fields` select Cox's partial likelihood, as Efron's ties need."""
    is_standard_likelihood = fields.get("estimator") != "modified_profile" and not fields.get(
        "scale_covariates"
    )
    model = fields.get("model", "cox")
    return is_standard_likelihood and model in COX_MODELS and model != FINE_GRAY
