"""Requests for case deletion that several kinds share."""

from pydantic import Field

from elengine.contract.wire import Request


class SensitivityRequest(Request):
    """A search for few units whose deletion changes the conclusion about one term."""

    term: str = Field(min_length=1, max_length=1_000)
    """A coefficient's name, or a contrast's group."""
    max_fraction: float = Field(0.05, gt=0, le=0.5)
    """The largest fraction of the units to delete."""


class OneStepDiagnosticsRequest(Request):
    """One-step deletion of every unit, with refits of the top ten. It has no options."""
