"""The designs that a simulation can draw its data from."""

from collections import Counter
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from elengine.analyses.transformation_model.request import MODELS_WITHOUT_PARAMETER, ModelName
from elengine.columns.cells import MISSING_MARKERS
from elengine.contract.fields import Expression, Probability
from elengine.contract.wire import Request
from elengine.core.arrays import IntArray
from elengine.simulation.distributions import (
    BoundedReal,
    Distribution,
    Normal,
    PositiveScale,
    TimeDistribution,
    Uniform,
)
from elengine.simulation.generators.survival import ExtremePosition

MAX_ROWS = 1_000_000

NonNegativeScale = Annotated[float, Field(ge=0, le=1e12)]
AlteredRows = Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1, max_length=100)]


class SimulatedCovariate(Request):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    values: Distribution = Normal(distribution="normal")
    coefficient: BoundedReal = 0.0


class SurvivalCovariate(SimulatedCovariate):
    unit: Literal["row", "cluster"] = "row"
    """Whether `values` is drawn for each row, or once for each cluster."""
    competing_coefficient: BoundedReal = 0.0
    """The log hazard ratio of the time to the competing event."""


class SimulatedClusters(Request):
    """Clusters of nearly equal size. A shared gamma frailty makes their event times dependent,
    and leaves each row's distribution as the design states it."""

    count: int = Field(ge=2, le=MAX_ROWS)
    kendall_tau: float = Field(0.0, ge=0, le=0.98)
    """The rank correlation of two event times in one cluster, given the covariates."""
    group_unit: Literal["row", "cluster"] = "row"
    """Whether each cluster has rows of every group, or belongs to one group."""

    def assign_rows(self, row_count: int) -> IntArray:
        """Return the cluster code of each of `row_count` rows, which are ordered by group."""
        rows = np.arange(row_count)
        return rows * self.count // row_count if self.group_unit == "cluster" else rows % self.count


class SimulatedGroup(Request):
    label: str = Field(pattern=r"^[A-Za-z]([A-Za-z0-9_ -]{0,38}[A-Za-z0-9])?$")
    share: float = Field(1.0, ge=1e-6, le=1e6)
    """The group's size, relative to the other groups'."""
    coefficient: BoundedReal = 0.0
    """Acts through the design's `model`, like a covariate's."""
    event: TimeDistribution | None = None
    """Overrides the design's distribution for this group."""
    censoring: TimeDistribution | None = None
    """Overrides the design's distribution for this group."""
    competing_event: TimeDistribution | None = None
    """Overrides the design's distribution for this group."""
    competing_coefficient: BoundedReal = 0.0
    """The log hazard ratio of the time to the competing event."""


class AlteredTimes(Request):
    """Rows that become events at the wrong time."""

    rows: AlteredRows
    to: ExtremePosition | PositiveScale = "opposite_extreme"
    """Before or after every other time; to whichever of these the row's covariates least predict;
    or, given a number, to that multiple of its time."""


class SurvivalDesign(Request):
    """Gives the columns `time` and `event`, and each covariate. Its options add `entry`, `group`,
    `cluster`, and `lower` with `upper`."""

    type: Literal["survival"] = "survival"
    size: int = Field(ge=2, le=MAX_ROWS)
    event: TimeDistribution
    """The time to the event when every covariate is 0."""
    competing_event: TimeDistribution | None = None
    """The time to a competing event when every covariate is 0. It is coded 2 in `event`."""
    censoring: TimeDistribution | None = None
    """The length of follow-up, counted from entry."""
    censored_proportion: Probability | None = None
    """Follow-up is stretched or shrunk so that this proportion is censored, on average."""
    entry: TimeDistribution | None = None
    """Whoever has the event before entry is never seen; `size` counts those who are."""
    ties: Literal["event", "censored"] = "event"
    """What an event at the very end of follow-up counts as."""
    inspection_gap: TimeDistribution | None = None
    """The time between a row's inspections, which give `lower` and `upper`."""
    groups: list[SimulatedGroup] = Field([], max_length=10)
    covariates: list[SurvivalCovariate] = Field([], max_length=20)
    clusters: SimulatedClusters | None = None
    model: ModelName | Literal["accelerated", "fine_gray"] = "cox"
    """How coefficients act: as in `transformation_model`, or by multiplying time by exp(β'z)."""
    model_parameter: float | None = Field(None, ge=0, le=100)
    """For `fine_gray`, the probability of the event of interest when every covariate is 0."""
    altered: AlteredTimes | None = None

    @property
    def row_count(self) -> int:
        return self.size

    @property
    def column_names(self) -> list[str]:
        optional_columns: list[tuple[str, object]] = [("entry", self.entry), ("group", self.groups)]
        optional_columns += [("cluster", self.clusters)]
        optional_columns += [("lower", self.inspection_gap), ("upper", self.inspection_gap)]
        enabled_columns = [name for name, option in optional_columns if option]
        return [
            "time",
            "event",
            *enabled_columns,
            *(covariate.name for covariate in self.covariates),
        ]

    @property
    def group_sizes(self) -> list[int]:
        cumulative_weights = np.cumsum(
            [0, *(group.share for group in self.groups)] if self.groups else [0, 1]
        )
        unit_count = self.size
        if self.clusters and self.clusters.group_unit == "cluster":
            unit_count = self.clusters.count
        unit_bounds = np.round(unit_count * cumulative_weights / cumulative_weights[-1]).astype(int)
        # Unit k starts at row ceil(k × size / unit_count), as in `SimulatedClusters.assign_rows`.
        return list(map(int, np.diff(-(-unit_bounds * self.size // unit_count))))

    @property
    def frailty_variance(self) -> float:
        """The variance b of the clusters' frailty, for which Kendall's τ is b / (b + 2)."""
        tau = self.clusters.kendall_tau if self.clusters else 0.0
        return 2 * tau / (1 - tau)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        _require_distinct(self.column_names, "columns")
        _require_distinct([group.label.casefold() for group in self.groups], "groups")
        _require_valid_rows(self.altered.rows if self.altered else [], self.size)
        if any(group.label in MISSING_MARKERS for group in self.groups):
            raise ValueError("A group's label would be read as a missing cell; rename it")
        if 0 in self.group_sizes:
            raise ValueError("A group would be empty; raise its share or the size")
        if self.entry and self.inspection_gap:
            raise ValueError("lower and upper take no delayed entry; drop entry or inspection_gap")
        return self

    @model_validator(mode="after")
    def _check_clusters(self) -> Self:
        if self.clusters is None:
            if any(covariate.unit == "cluster" for covariate in self.covariates):
                raise ValueError("A covariate with the unit cluster needs clusters")
        elif self.clusters.count > self.size:
            raise ValueError(f"clusters.count may be at most the size, {self.size:,}")
        elif self.entry:
            raise ValueError("clusters take no delayed entry; drop entry or clusters")
        return self

    @property
    def has_competing_effects(self) -> bool:
        """Whether the time to the competing event depends on a group or a covariate."""
        return any(
            group.competing_event or group.competing_coefficient for group in self.groups
        ) or any(covariate.competing_coefficient for covariate in self.covariates)

    @model_validator(mode="after")
    def _check_competing_event(self) -> Self:
        if self.competing_event is None:
            if self.has_competing_effects or self.model == "fine_gray":
                raise ValueError(
                    "The model fine_gray, a competing_coefficient or a group's competing_event "
                    "needs the design's competing_event"
                )
        elif self.inspection_gap:
            raise ValueError(
                "lower and upper take no competing events; drop competing_event or inspection_gap"
            )
        return self

    @model_validator(mode="after")
    def _check_model_parameter(self) -> Self:
        model, parameter = self.model, self.model_parameter
        if model == "accelerated" or model in MODELS_WITHOUT_PARAMETER:
            if parameter is not None:
                raise ValueError(f"The model {model} has no model_parameter; remove it")
        elif parameter is None:
            raise ValueError(f"The model {model} needs a model_parameter")
        elif model in ("positive_stable_frailty", "fine_gray") and not 0 < parameter <= 1:
            raise ValueError(f"The model {model} needs a model_parameter above 0 and at most 1")
        return self


class VisitCovariate(SimulatedCovariate):
    trend: Expression = "0"
    """An expression in t that is added to each value."""
    unit: Literal["visit", "subject"] = "visit"
    """Whether `values` is drawn for each visit, or once for each subject."""


class SimulatedProcess(Request):
    """A stationary Gaussian process with covariance variance × exp(−decay × |t − s|)."""

    variance: NonNegativeScale
    decay: NonNegativeScale


class Contamination(Request):
    """An outlier component: the `probability` of an error with another standard deviation."""

    probability: Probability
    sd: PositiveScale


class SimulatedErrors(Request):
    """Independent normal errors."""

    sd: NonNegativeScale = 1.0
    contamination: Contamination | None = None


class AlteredValues(Request):
    rows: AlteredRows
    shift: BoundedReal
    """What is added to their values."""


class LongitudinalDesign(Request):
    """Gives the columns `subject`, `time` and `value`, and each covariate."""

    type: Literal["longitudinal"]
    subjects: int = Field(ge=2, le=MAX_ROWS)
    visits: int = Field(ge=1, le=1_000)
    """For each subject."""
    time: Distribution = Uniform(distribution="uniform")
    curve: Expression = "0"
    """An expression in t."""
    covariates: list[VisitCovariate] = Field([], max_length=20)
    random_intercept_sd: NonNegativeScale = 0.0
    process: SimulatedProcess | None = None
    errors: SimulatedErrors = SimulatedErrors()
    altered: AlteredValues | None = None

    @property
    def row_count(self) -> int:
        return self.subjects * self.visits

    @property
    def column_names(self) -> list[str]:
        return ["subject", "time", "value", *(covariate.name for covariate in self.covariates)]

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.row_count > MAX_ROWS:
            raise ValueError(f"subjects × visits may be at most {MAX_ROWS:,}")
        _require_distinct(self.column_names, "columns")
        _require_valid_rows(self.altered.rows if self.altered else [], self.row_count)
        return self


def _require_distinct(names: list[str], noun: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"Two {noun} would be named '{name}'; rename one")


def _require_valid_rows(rows: list[int], row_count: int) -> None:
    if max(rows, default=0) > row_count or len(set(rows)) < len(rows):
        raise ValueError(f"The altered rows must be distinct, and from 1 to {row_count:,}")
