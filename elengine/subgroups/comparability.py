"""Detection of estimates that the subgroups of `by` do not define alike."""

from collections.abc import Iterable

from elengine.contract.results import AnalysisWarning, Result
from elengine.contract.warning_codes import WarningCode
from elengine.contract.wire import Record

UNEQUAL_HORIZONS_WARNING = AnalysisWarning(
    code=WarningCode.UNEQUAL_HORIZONS,
    message="An estimate is restricted to the end of each subgroup's own follow-up, so it cannot "
    "be compared across subgroups. For a mean, request restricted_mean with one horizon.",
)


def has_unequal_horizons(results: Iterable[Result]) -> bool:
    """Return whether `results` restrict an estimate to different horizons."""
    return len(set(map(_list_horizons, results))) > 1


def _list_horizons(result: Result) -> tuple[float, ...]:
    """Return the `horizon` of `result` and of each record in its lists, where there is one."""
    records = [
        record
        for _, value in result
        if isinstance(value, list)
        for record in value
        if isinstance(record, Record)
    ]
    horizons = (getattr(record, "horizon", None) for record in (result, *records))
    return tuple(horizon for horizon in horizons if horizon is not None)
