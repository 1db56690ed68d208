"""Warnings that the regression kinds share."""

from collections.abc import Sequence

from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.families.regression.result import RegressionCoefficient

MIN_EVENTS_PER_PARAMETER = 10


def build_few_events_warnings(event_count: float, parameter_count: int) -> list[AnalysisWarning]:
    message = (
        f"There are fewer than {MIN_EVENTS_PER_PARAMETER} "
        "events for each parameter, so the estimates "
        "may be unreliable and the intervals too narrow."
    )
    has_few_events = event_count < MIN_EVENTS_PER_PARAMETER * parameter_count
    return [AnalysisWarning(code=WarningCode.FEW_EVENTS, message=message)] if has_few_events else []


def build_separation_warning(infinite_names: Sequence[str], hint: str) -> AnalysisWarning:
    name_list = ", ".join(f"'{name}'" for name in infinite_names)
    message = (
        f"The data set no finite estimate for {name_list}: "
        "the outcomes are separated, as when a group "
        "has no events. The other estimates and their standard errors are those of the limiting "
        f"model; there are no diagnostics or fitted values. {hint}"
    )
    return AnalysisWarning(code=WarningCode.INFINITE_COEFFICIENTS, message=message)


def build_undetermined_variance_warnings(
    coefficients: Sequence[RegressionCoefficient],
) -> list[AnalysisWarning]:
    """Warn of the finite `coefficients` that have only a textbook sandwich error."""
    name_list = ", ".join(
        f"'{coefficient.name}'"
        for coefficient in coefficients
        if coefficient.std_error is None and coefficient.robust_std_error is not None
    )
    message = (
        f"The clusters cannot show the variance of {name_list}, as when a level occurs in one "
        "cluster only. There are no errors, intervals or tests for these terms; merge or remove "
        "such levels."
    )
    return [AnalysisWarning(code=WarningCode.ROWS_FITTED_EXACTLY, message=message)] * bool(
        name_list
    )
