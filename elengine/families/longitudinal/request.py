"""Request fields that both longitudinal kinds share."""

from typing import Annotated, override

from pydantic import Field, field_validator

from elengine.contract.arithmetic import ColumnOrArithmetic
from elengine.contract.fields import Analysis, BoundedFloat, Column, Formula, Time
from elengine.contract.wire import Request


class MeasurementOutcome(Request):
    """A value that is measured at each visit."""

    value: ColumnOrArithmetic
    """A column, or else an expression in columns, such as log(bilirubin)."""


class LongitudinalAnalysis(Analysis):
    """One row a visit, in any order."""

    outcome: MeasurementOutcome
    time: Time
    """When the value was measured. It may be negative, and times may tie."""
    subject: Column | None = None
    """The subject id column. Without it, each row is a subject."""
    covariates: Formula | None = None
    """Each column is centred at its mean over the rows, so the curve describes an average row."""
    curve_at: Annotated[list[BoundedFloat], Field(min_length=1, max_length=10_000)] | None = None
    """The times at which to give the curve."""

    @property
    @override
    def subject_column(self) -> str | None:
        return self.subject

    @field_validator("weights")
    @classmethod
    def _reject_weights(cls, weights: str | None) -> None:
        if weights is not None:
            raise ValueError("Repeated measurements take no weights; give one row for each visit")
