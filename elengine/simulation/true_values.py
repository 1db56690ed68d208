"""The true value of each parameter: from the request, or else derived from the design."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elengine.contract.fields import EventCodes
from elengine.core.errors import InvalidSpecification
from elengine.families.estimands import Estimand
from elengine.registry import KINDS
from elengine.simulation.designs import LongitudinalDesign
from elengine.simulation.populations import LongitudinalPopulation, SurvivalPopulation
from elengine.simulation.request import Simulation


class TrueValueResolver:
    """Resolves the true values of the parameters of a simulation's analyses."""

    def __init__(self, spec: Simulation) -> None:
        self._spec = spec
        self._population = (
            LongitudinalPopulation(spec.design)
            if isinstance(spec.design, LongitudinalDesign)
            else SurvivalPopulation(spec.design)
        )

    def resolve_estimands(self, analysis_index: int, labels: Sequence[str]) -> list[Estimand]:
        """Return the estimands of `analyses[analysis_index]`, whose estimates have `labels`."""
        specified_values = self._spec.get_true_values(analysis_index) or [None] * len(labels)
        with np.errstate(all="ignore"):
            estimands = self._derive_estimands(self._spec.analyses[analysis_index], labels)
        if len(specified_values) != len(estimands):
            names = "; ".join(estimand.name for estimand in estimands) or "none"
            message = (
                f"truth gives {len(specified_values)} values, but analysis {analysis_index + 1} "
                f"has {len(estimands)} parameters ({names}). Give one list for each analysis, "
                "as in [[0.5], [1, 2]]."
            )
            raise InvalidSpecification.from_message(message, pointer="/truth")
        return [
            estimand
            if value is None
            else replace(estimand, value=value, compute_restricted_value=None)
            for estimand, value in zip(estimands, specified_values, strict=True)
        ]

    def _derive_estimands(self, analysis: Any, labels: Sequence[str]) -> list[Estimand]:
        true_values = KINDS[analysis.kind].true_values
        if isinstance(self._population, LongitudinalPopulation):
            response = "value"
            estimands = true_values.derive_longitudinal(analysis, self._population, labels)
        else:
            response = "time"
            estimands = true_values.derive_survival(analysis, self._population, labels)
        if (
            _uses_unmodified_response(analysis, response)
            and self._matches_causes(analysis)
            and not self._has_informative_weights(analysis)
        ):
            return estimands
        return [
            replace(estimand, value=math.nan, compute_restricted_value=None)
            for estimand in estimands
        ]

    def _has_informative_weights(self, analysis: Any) -> bool:
        """Return whether `sampling_weights` names anything but a covariate with no effect."""
        column = getattr(analysis, "sampling_weights", None)
        return column is not None and not any(
            covariate.name == column
            and covariate.coefficient == 0 == getattr(covariate, "competing_coefficient", 0)
            for covariate in self._spec.design.covariates
        )

    def _matches_causes(self, analysis: Any) -> bool:
        """Return whether the event codes of `analysis` are those of the design's causes."""
        has_competing_event = getattr(self._spec.design, "competing_event", None) is not None
        event = getattr(analysis.outcome, "event", "event")
        if not isinstance(event, EventCodes):
            return event == "event" and not has_competing_event
        return (
            event.column == "event"
            and event.event_values in ([1], ["1"])
            and (2 in (event.competing_values or []) or not has_competing_event)
        )


def _uses_unmodified_response(analysis: Any, response: str) -> bool:
    """Return whether `analysis` uses the design's `response`, with no filter, weights or offset."""
    outcome = vars(analysis.outcome)
    matches_response = (
        response in (outcome.get("time"), outcome.get("value")) or outcome.get("lower") == "lower"
    )
    is_modified = analysis.where or analysis.weights or getattr(analysis, "offset", None)
    return matches_response and not is_modified
