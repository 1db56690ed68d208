"""Warnings for an `aft_model` result."""

from elengine.analyses.aft_model.prepare import Inputs
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.families.regression.warnings import build_few_events_warnings
from elengine.models.aft.follow_up import MAX_CENSORED_FRACTION
from elengine.models.aft.model import CASE_WEIGHTED_METHODS, AftModel, UndefinedReason
from elengine.models.aft.tail_corrected_sample import TailCorrectedSample

# Largest Kaplan–Meier mass beyond the end of follow-up that does not trigger a warning.
MAX_CENSORED_TAIL_MASS = 0.05

UNDEFINED_REASON_MESSAGES: dict[UndefinedReason, str] = {
    "rows_fitted_exactly": (
        "There are no intervals: the model fits some events exactly, as when a level has only one. "
        "Merge rare levels, or remove terms."
    ),
    "empty_region": (
        "There are no intervals: the statistic rejects every value near the estimate, as when "
        "times are heavily tied or a level has very few events. Use finer times, fewer terms or "
        "another method."
    ),
}
PAST_FOLLOW_UP_MESSAGES = {
    "least_squares": (
        "There are no intervals or tests: too many times are censored, or follow-up ends too "
        'early, so the least_squares estimates are biased. Use "method": "gehan".'
    ),
    "quantile": (
        "There are no intervals: for some combination of the terms, too few subjects are followed "
        'as far as the quantile. Use a lower probability, fewer terms or "method": "gehan".'
    ),
}


def build_warnings(
    inputs: Inputs,
    model: AftModel,
    sample: TailCorrectedSample,
    converged: bool,
    undefined_reason: UndefinedReason | None,
) -> list[AnalysisWarning]:
    """Return the warnings for a fitted `model`.

    `sample` is the residual sample on which the method's likelihood is based, evaluated at the
    estimate.
    """
    method, data = model.method, model.data
    messages: dict[WarningCode, str] = {}
    if undefined_reason == "past_follow_up":
        messages[WarningCode.SHORT_FOLLOW_UP] = PAST_FOLLOW_UP_MESSAGES[method]
    elif undefined_reason:
        messages[WarningCode(undefined_reason)] = UNDEFINED_REASON_MESSAGES[undefined_reason]
    if not converged:
        messages[WarningCode.ITERATION_CYCLED] = (
            "The iteration went round nearby values and did not settle, so the estimate is their "
            "mean. Tests and intervals do not depend on it."
        )
    if model.score_form == "redistributed":
        messages[WarningCode.REDISTRIBUTED_UNDER_COVERS] = (
            "Under censoring the redistributed equations give intervals that are too narrow and "
            "p-values that are too small. Use them only to reproduce published work."
        )
    censored_fraction = 1 - data.event_count / inputs.sample.size
    has_unreliable_weights = method in CASE_WEIGHTED_METHODS and not model.has_short_follow_up
    if has_unreliable_weights and censored_fraction > MAX_CENSORED_FRACTION:
        messages[WarningCode.HEAVY_CENSORING] = (
            f"{censored_fraction:.0%} of the times are censored. This method then rests on a few "
            "late events, and its intervals can be too narrow; gehan and buckley_james hold up "
            "better."
        )
    censored_tail_mass = float(sample.masses @ ~data.event[sample.event_rows])
    uses_tail_correction = has_unreliable_weights or method == "buckley_james"
    if uses_tail_correction and censored_tail_mass > MAX_CENSORED_TAIL_MASS:
        affected_terms = "every coefficient" if method in CASE_WEIGHTED_METHODS else "the intercept"
        messages[WarningCode.SHORT_FOLLOW_UP] = (
            f"An estimated {censored_tail_mass:.0%} of subjects outlast follow-up. They count as "
            f"events at its end, which can bias {affected_terms}."
        )
    warnings = [AnalysisWarning(code=code, message=message) for code, message in messages.items()]
    return warnings + build_few_events_warnings(data.event_count, len(inputs.design.names))
