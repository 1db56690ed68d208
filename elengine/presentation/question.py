"""The question that an analysis asks, in words: its event, population and unit of time."""

from elengine.columns.outcomes import get_time_column
from elengine.contract.fields import (
    Analysis,
    BoundsOutcome,
    Condition,
    ElapsedTime,
    Range,
    TimeOutcome,
    ValueList,
)
from elengine.contract.results import Sample
from elengine.presentation.event_codes import describe_event_codes, format_codes
from elengine.presentation.labels import get_column_label
from elengine.presentation.samples import describe_exclusions
from elengine.presentation.sampling import describe_sampling


def describe_question(analysis: Analysis, sample: Sample) -> list[str]:
    """Return the sentences that open a report."""
    sentences, outcome = [], getattr(analysis, "outcome", None)
    if analysis.report and analysis.report.event_label:
        sentences.append(f"The event is {analysis.report.event_label}.")
    if value := getattr(outcome, "value", None):
        sentences.append(f"The outcome is “{value}”.")
    if isinstance(outcome, BoundsOutcome):
        lower, upper = get_time_column(outcome.lower), get_time_column(outcome.upper)
        sentences.append(f"The outcome is known to lie between “{lower}” and “{upper}”.")
    return [
        *sentences,
        *describe_event_codes(analysis),
        _describe_population(analysis),
        *describe_exclusions(sample),
        *describe_sampling(analysis, sample),
        *describe_time_unit(analysis),
    ]


def get_time_unit(analysis: Analysis) -> str | None:
    """Return `report.time_unit`, or else the unit of a time between dates, or None."""
    if analysis.report and analysis.report.time_unit:
        return analysis.report.time_unit
    time = _get_time_source(analysis)
    return time.unit if isinstance(time, ElapsedTime) else None


def describe_time_unit(analysis: Analysis) -> list[str]:
    time, unit = _get_time_source(analysis), get_time_unit(analysis)
    if isinstance(time, ElapsedTime):
        return [f"Times are in {unit} since “{time.start}”."]
    if unit:
        return [f"Times are in {unit}."]
    return [] if time is None else [f"Times are in the unit of the column “{time}”."]


def _get_time_source(analysis: Analysis) -> ElapsedTime | str | None:
    outcome = getattr(analysis, "outcome", None)
    if isinstance(outcome, BoundsOutcome) and isinstance(outcome.lower, ElapsedTime):
        return outcome.lower
    return outcome.time if isinstance(outcome, TimeOutcome) else getattr(analysis, "time", None)


def _describe_population(analysis: Analysis) -> str:
    if not analysis.where:
        return "The population is all the rows of the data."
    clauses = [
        f"{get_column_label(column)} is {_describe_condition(condition)}"
        for column, condition in analysis.where.items()
    ]
    return f"The population is the rows where {', and '.join(clauses)}."


def _describe_condition(condition: Condition) -> str:
    if isinstance(condition, ValueList):
        return format_codes(condition.values)
    if not isinstance(condition, Range):
        return format_codes(condition if isinstance(condition, list) else [condition])
    lower, upper = (
        f"{bound:.15g}" if isinstance(bound, float) else bound
        for bound in (condition.min, condition.max)
    )
    if lower and upper:
        return f"from {lower} to {upper}"
    return f"at least {lower}" if lower else f"at most {upper}" if upper else "filled in"
