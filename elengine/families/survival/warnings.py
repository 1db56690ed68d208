"""Warnings for one-sample results."""

from collections.abc import Sequence

from elengine.contract.results import AnalysisWarning, Interval
from elengine.contract.warning_codes import WarningCode
from elengine.core.follow_up import SMALL_RISK_SET_SIZE, find_gaps, has_small_early_risk_set
from elengine.core.risk import RiskTable
from elengine.core.ties import add_tie_tolerance
from elengine.families.survival.calibration import MAX_CENSORED_FRACTION
from elengine.models.distribution.estimation import ParameterEstimate, count_parameter_events
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.support import FittedSample
from elengine.models.estimands.single import InferenceMethod

MIN_EVENTS = 5


def build_follow_up_warnings(
    risk_tables: Sequence[RiskTable | None], is_count: bool = False
) -> list[AnalysisWarning]:
    """Warn of gaps and small risk sets. A recurrent event (`is_count`) ends no follow-up."""
    messages, gaps = {}, [gap for table in risk_tables if table for gap in find_gaps(table)]
    if gap_ends := [end for start, end in gaps if not is_count or end > add_tie_tolerance(start)]:
        messages[WarningCode.GAP_IN_FOLLOW_UP] = (
            "For a time nobody is at risk, before others enter. A curve stops at the first "
            "such gap, and sums of hazards leave it out. For the follow-up after the last, set "
            f"start_time to {max(gap_ends):.10g}."
        )
    if not is_count and any(table and has_small_early_risk_set(table) for table in risk_tables):
        messages[WarningCode.SMALL_RISK_SET] = (
            f"A death falls among fewer than {SMALL_RISK_SET_SIZE} at risk before later entries, "
            "so it sways every later figure. Consider a later start_time."
        )
    return [AnalysisWarning(code=code, message=message) for code, message in messages.items()]


def build_horizon_warnings(
    functionals: Sequence[Functional], horizons: Sequence[float | None]
) -> list[AnalysisWarning]:
    """Warn if an unrestricted mean among `functionals` is reported with one of `horizons`."""
    if not any(
        functional.is_mean and functional.time is None and horizon is not None
        for functional, horizon in zip(functionals, horizons, strict=True)
    ):
        return []
    message = (
        f"The largest time, or over {MAX_CENSORED_FRACTION:.0%} of the rows, are censored, so the "
        "unrestricted mean is not determined. It is restricted to the end of follow-up, given as "
        "its horizon. To compare results, request a fixed horizon."
    )
    return [AnalysisWarning(code=WarningCode.MEAN_RESTRICTED, message=message)]


def build_parameter_warnings(
    fit: FittedSample, functionals: Sequence[Functional], estimates: Sequence[ParameterEstimate]
) -> list[AnalysisWarning]:
    messages = {}
    mean_functionals = [item for item in functionals if item.is_mean]
    if fit.detection_limit is not None and mean_functionals:
        messages[WarningCode.DETECTION_LIMIT] = (
            "Values below the lowest detection limit count as that limit, given as floor. If no "
            "value can be negative, write 0 for the empty lower bounds to get limits for the mean "
            "itself."
        )
    if any(
        item.profile and count_parameter_events(fit, item.functional) < MIN_EVENTS
        for item in estimates
    ):
        messages[WarningCode.FEW_EVENTS] = (
            f"An estimate rests on fewer than {MIN_EVENTS} events, so its interval is approximate."
        )
    return [AnalysisWarning(code=code, message=message) for code, message in messages.items()]


def build_hazard_warnings(
    risk_tables: Sequence[RiskTable | None],
    functionals: Sequence[Functional],
    method: InferenceMethod,
) -> list[AnalysisWarning]:
    messages = {}
    if method.mean_weight == "plug_in" and any(functional.is_mean for functional in functionals):
        messages[WarningCode.PLUG_IN_WEIGHT] = (
            "The plug_in weight treats the survival curve as known, so intervals and tests do not "
            "have their stated level. Use it only to reproduce published work."
        )
    last_event_times = [
        table.last_time for table in risk_tables if table and not table.ends_censored
    ]
    hazard_sums = [
        candidate
        for candidate in functionals
        if method.uses_hazards(candidate)
        and not candidate.is_mean
        and candidate.type not in ("quantile", "mean_cumulative_count")
    ]
    if last_event_times and any(
        functional.time is None or add_tie_tolerance(functional.time) >= min(last_event_times)
        for functional in hazard_sums
    ):
        treatment = "counts as a fixed 1" if method.hazard_form == "poisson" else "is left out"
        messages[WarningCode.SATURATED_JUMP] = (
            f"All who were still at risk had the event at the last time. That jump of the hazard "
            f"{treatment}, and adds no uncertainty."
        )
    return [AnalysisWarning(code=code, message=message) for code, message in messages.items()]


def build_tie_warnings(quantile_intervals: Sequence[Interval | None]) -> list[AnalysisWarning]:
    if not any(
        interval and interval.lower is not None and interval.lower == interval.upper
        for interval in quantile_intervals
    ):
        return []
    message = (
        "So many events share one time that both limits of a quantile fall on it. The quantile is "
        "known only as precisely as the times were recorded."
    )
    return [AnalysisWarning(code=WarningCode.TIED_QUANTILE, message=message)]
