"""Sentences on how a report's status codes were counted."""

from collections.abc import Sequence

from elengine.contract.fields import Analysis, Cell, EventCodes, TimeOutcome

MAX_LISTED_CODES = 10


def describe_event_codes(analysis: Analysis) -> list[str]:
    """Return the findings that name the codes of each event type and of censoring."""
    outcome = getattr(analysis, "outcome", None)
    if not isinstance(outcome, TimeOutcome):
        return []
    codes = outcome.event
    if isinstance(codes, str):
        codes = EventCodes(column=codes, event_values=[1], censored_values=[0])
    roles = {"the event": codes.event_values}
    if codes.competing_values is not None:
        roles = {
            "the event of interest": codes.event_values,
            "a competing event": codes.competing_values,
        }
    roles["censored"] = codes.censored_values
    clauses = [f"{format_codes(values)} counts as {role}" for role, values in roles.items()]
    sentence = f"In the column “{codes.column}”, {'; '.join(clauses)}."
    if codes.censored_values:
        sentence += (
            " Censored patients are assumed to remain at risk, like those who are still followed."
        )
    return [sentence]


def format_codes(values: Sequence[Cell]) -> str:
    texts = [f"“{str(value).lower() if isinstance(value, bool) else value}”" for value in values]
    if len(texts) > MAX_LISTED_CODES:
        texts[MAX_LISTED_CODES:] = [f"any of {len(texts) - MAX_LISTED_CODES:,} more"]
    return " or ".join(texts) or "no code"
