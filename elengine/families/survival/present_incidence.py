"""The plot and sentences of a report with competing risks."""

from collections.abc import Mapping

import numpy as np

from elengine.families.survival.present import build_at_risk_counts, build_step_series
from elengine.families.survival.result import FollowUp, IncidenceCurve
from elengine.presentation.formatting import format_percent
from elengine.presentation.types import Chart

INCIDENCE_DESCRIPTION = (
    "The cumulative incidence is the share of patients who have had an event of one type, given "
    "that the other type rules it out. It is the Aalen–Johansen estimate, and the time lost is the "
    "area under it. Event-free figures describe the time to the first event of either type."
)
# The y axis ends at the first of these above every curve, or at 1, so that rare events are legible.
AXIS_LIMITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8)
NO_EVENTS_DESCRIPTION = "Where no event was seen, the limits are the exact binomial ones."


def build_incidence_plot(
    curves: Mapping[str, tuple[IncidenceCurve, FollowUp]],
    at_risk: Mapping[str, FollowUp],
    confidence: float,
) -> Chart:
    """Return the `curves`, rising from 0, above one row of numbers for each of `at_risk`."""
    series = [
        build_step_series(label, curve, np.append(0.0, curve.estimate), follow_up)
        for label, (curve, follow_up) in curves.items()
    ]
    values = np.concatenate(
        [np.fmax(item.y, 0 if item.upper is None else item.upper) for item in series]
    )
    max_value = np.nanmax(values)
    return Chart(
        "Cumulative incidence over time",
        "Time",
        "Share who have had the event",
        series,
        y_range=(0.0, next((limit for limit in AXIS_LIMITS if limit > max_value), 1.0)),
        at_risk=build_at_risk_counts(at_risk),
        caption=f"Shading shows pointwise {format_percent(confidence)} confidence limits. Those "
        "at risk have had no event of either type.",
    )
