"""The cumulative incidence curve of a result."""

import numpy as np

from elengine.core.samples import EVENT_OF_INTEREST
from elengine.families.survival.calibration import Calibrator
from elengine.families.survival.result import IncidenceCurve
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.linearization import compute_design_effects
from elengine.models.incidence.aalen_johansen import CumulativeIncidence
from elengine.models.incidence.curve import compute_incidence_limits


def build_incidence_curve(
    fit: ProductLimitFit,
    calibrator: Calibrator,
    confidence: float | None,
    cause_code: int = EVENT_OF_INTEREST,
) -> IncidenceCurve:
    """Return the Aalen–Johansen curve of `cause_code`, with limits at any `confidence`."""
    incidence, counts = CumulativeIncidence(fit.risk_table, cause_code), fit.risk_table.observations
    steps = np.flatnonzero(incidence.event_counts > 0)
    curve = IncidenceCurve(
        time=counts.times[steps],
        at_risk=counts.at_risk_counts[steps].astype(np.int64),
        events=counts.get_event_counts(cause_code)[steps].astype(np.int64),
        estimate=incidence.values[steps],
    )
    if confidence is None:
        return curve
    model_variances = incidence.compute_model_variances()[steps]
    critical_values = np.full(len(steps), calibrator.reference.compute_critical_value(confidence))
    std_errors = design_effects = None
    if fit.influence is not None:
        variances = incidence.compute_sandwich_variances(fit.influence)[steps]
        std_errors = np.sqrt(variances)
        design_effects = compute_design_effects(variances, model_variances)
        critical_values *= design_effects
    limits = compute_incidence_limits(incidence, critical_values, np.sqrt(model_variances))
    return curve.model_copy(
        update={
            "lower": limits.lower,
            "upper": limits.upper,
            "interpolated": limits.is_interpolated,
            "std_error": std_errors,
            "design_effect": design_effects,
        }
    )
