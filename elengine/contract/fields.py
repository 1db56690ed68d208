"""The request fields that the kinds share."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Discriminator,
    FailFast,
    Field,
    StrictBool,
    StrictInt,
    Tag,
    ValidationInfo,
    model_validator,
)

from elengine.contract.disclosure import CellValues
from elengine.contract.report_options import ReportOptions
from elengine.contract.wire import Request

MIN_CONFIDENCE = 0.5
# The validation context of a stored result's specification, which was accepted when it ran.
STORED_CONTEXT = {"is_stored": True}
# The end of each refusal of a method that is undefined with competing events.
COMPETING_RISKS_ADVICE = (
    "Use the parameter cumulative_incidence, the test gray or the model fine_gray; or, for a "
    "cause-specific hazard, list the competing codes in censored_values"
)


class ColumnName(str):
    """Text that must name a column."""


class FormulaText(str):
    """The right-hand side of a model formula."""


class ExpressionText(str):
    """An arithmetic expression in t."""


# `find_references` finds fields of these types, so they are validated against the table.
Column = Annotated[str, AfterValidator(ColumnName)]
Formula = Annotated[str, Field(min_length=1), AfterValidator(FormulaText)]
Expression = Annotated[str, Field(min_length=1), AfterValidator(ExpressionText)]

Columns = Annotated[
    list[Column],
    Field(min_length=1, max_length=20),
    BeforeValidator(
        lambda names: [names] if isinstance(names, str) else names,
        json_schema_input_type=list[str] | str,
    ),
]
BoundedFloat = Annotated[float, Field(ge=-1e70, le=1e70)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Cell = StrictBool | Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)] | float | str
# Each invalid cell gives four errors, so validation stops at the first.
Cells = Annotated[list[Cell], FailFast()]
DateOrder = Literal["day_first", "month_first", "year_first"]


def _check_confidence(confidence: float, info: ValidationInfo) -> float:
    if confidence < MIN_CONFIDENCE and info.context != STORED_CONTEXT:
        raise ValueError(
            f"confidence must be at least {MIN_CONFIDENCE}. It is the coverage of an interval: "
            "for a significance level of 0.05, write 0.95"
        )
    return confidence


Confidence = Annotated[
    float,
    Field(le=0.999999, json_schema_extra={"minimum": MIN_CONFIDENCE}),
    AfterValidator(_check_confidence),
]


def _get_text_or_object_tag(value: Any) -> str:
    return "as_text" if isinstance(value, str) else "as_object"


class EventCodes(Request):
    """A status column with its codes declared. They match ignoring case and outer spaces."""

    column: Column
    event_values: list[Cell] = Field(max_length=1_000)
    censored_values: list[Cell] = Field(max_length=1_000)
    competing_values: list[Cell] | None = Field(None, max_length=1_000)
    """Events that rule out the event of interest. Any list, even an empty one, selects the
    methods for competing risks."""


class ElapsedTime(Request):
    """The time between two date columns."""

    start: Column
    end: Columns
    """The first filled one counts."""
    unit: Literal["days", "weeks", "months", "years"] = "days"
    date_order: DateOrder | None = None
    """Needed only where the dates leave it open."""


Time = Annotated[
    Annotated[Column, Tag("as_text")] | Annotated[ElapsedTime, Tag("as_object")],
    Discriminator(_get_text_or_object_tag),
]
Event = Annotated[
    Annotated[Column, Tag("as_text")] | Annotated[EventCodes, Tag("as_object")],
    Discriminator(_get_text_or_object_tag),
]


class TimeOutcome(Request):
    """A row is at risk while entry < t ≤ time."""

    time: Time
    event: Event
    entry: Time | None = None

    @property
    def has_competing_risks(self) -> bool:
        return isinstance(self.event, EventCodes) and self.event.competing_values is not None


class BoundsOutcome(Request):
    """The value lies in (lower, upper]. An empty bound is open; equal bounds are exact."""

    lower: Time
    """With dates, its `end` is the last visit without the event."""
    upper: Time
    """With dates, its `end` is the first visit with the event."""

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        bounds = (self.lower, self.upper)
        if len({bound.unit for bound in bounds if isinstance(bound, ElapsedTime)}) > 1:
            raise ValueError("lower and upper must have the same unit; the default is days")
        return self


class ValueOutcome(Request):
    """An uncensored value."""

    value: Column


def _get_outcome_tag(outcome: Any) -> str:
    fields = dict(outcome) if isinstance(outcome, dict | BaseModel) else {}
    if "value" in fields:
        return "as_value"
    return "as_bounds" if "lower" in fields or "upper" in fields else "as_time"


Outcome = Annotated[
    Annotated[TimeOutcome, Tag("as_time")]
    | Annotated[BoundsOutcome, Tag("as_bounds")]
    | Annotated[ValueOutcome, Tag("as_value")],
    Discriminator(_get_outcome_tag),
]


def is_bounds_outcome(outcome: Any) -> bool:
    """Return whether `outcome`, validated or not, has the form {lower, upper}."""
    return _get_outcome_tag(outcome) == "as_bounds"


def _reject_bounds_outcome(outcome: Any) -> Any:
    if is_bounds_outcome(outcome):
        raise ValueError("This kind takes a time and event, or a value, not lower and upper")
    return outcome


DurationOutcome = Annotated[
    Annotated[TimeOutcome, Tag("as_time")] | Annotated[ValueOutcome, Tag("as_value")],
    Discriminator(_get_outcome_tag),
    BeforeValidator(_reject_bounds_outcome),
]


class Range(Request):
    """Numbers, or dates as YYYY-MM-DD, from `min` to `max` inclusive."""

    min: float | str | None = None
    max: float | str | None = None


class ValueList(Request):
    """The values to keep."""

    values: Cells
    allow_absent: bool = False
    """Permit a value that matches no row."""


def _get_condition_tag(condition: Any) -> str:
    if isinstance(condition, dict | BaseModel):
        has_values = dict(condition).keys() & ValueList.model_fields.keys()
        return "as_values" if has_values else "as_range"
    return "as_list" if isinstance(condition, list | tuple) else "as_cell"


Condition = Annotated[
    Annotated[Cells, Tag("as_list")]
    | Annotated[Cell, Tag("as_cell")]
    | Annotated[ValueList, Tag("as_values")]
    | Annotated[Range, Tag("as_range")],
    Discriminator(_get_condition_tag),
]


class Analysis(Request):
    """What every analysis of a dataset may say."""

    # Whether the kind accepts `outcome.event.competing_values`.
    supports_competing_risks: ClassVar[bool] = False

    kind: str
    weights: Column | None = None
    """Whole-number counts, equal in every way to repeated rows."""
    id: Column | None = None
    """A column of unique ids, which label the rows in diagnostics."""
    where: Annotated[Annotated[dict[Column, Condition], FailFast()] | None, CellValues()] = None
    """The rows to keep: for each column, a value, a list of values or a range."""
    by: Columns | None = None
    """Columns to split by: one result for each subgroup."""
    case_sensitive: dict[Column, bool] | None = None
    """For each listed column, whether levels that differ only by case stay apart. By default they
    are one level, except in genotypes."""
    invalid_rows: Literal["refuse", "exclude"] = "refuse"
    confidence: Confidence = 0.95
    report: ReportOptions | None = None
    """Wording for the report. It changes no number, JSON name or CSV column."""

    @property
    def subject_column(self) -> str | None:
        """The column that names each row's subject. Kinds with repeated rows override this."""
        return None

    @property
    def has_competing_risks(self) -> bool:
        """Whether `outcome.event.competing_values` is set."""
        outcome = getattr(self, "outcome", None)
        return isinstance(outcome, TimeOutcome) and outcome.has_competing_risks

    @model_validator(mode="after")
    def _check_competing_risks(self) -> Self:
        if self.has_competing_risks and not self.supports_competing_risks:
            raise ValueError(
                f"The kind {self.kind} takes no competing_values. {COMPETING_RISKS_ADVICE}"
            )
        return self


def find_references(value: Any, pointer: str = "") -> Iterator[tuple[str, str]]:
    """Yield (JSON pointer, text) for each column name, formula and expression in `value`."""
    if isinstance(value, ColumnName | FormulaText | ExpressionText):
        yield pointer, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_references(item, f"{pointer}/{index}")
    elif isinstance(value, BaseModel | dict):
        for name, item in (value if isinstance(value, dict) else vars(value)).items():
            if isinstance(name, ColumnName):
                yield pointer, name
            elif item is not None:
                yield from find_references(item, f"{pointer}/{name}")
