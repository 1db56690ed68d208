"""The sensitivity search of any kind, given a function that refits it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from elengine.contract.results import Interval
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import InvalidSpecification, Refusal, TooLarge
from elengine.core.progress import Progress
from elengine.families.deletion.request import SensitivityRequest
from elengine.families.deletion.result import DeletionPath, Sensitivity, SensitivitySet
from elengine.families.deletion.units import DeletionUnits
from elengine.inference.set_deletion import DeletedSet, SetSearch, Target, TermFit, UnitChanges

MAX_LISTED_TERMS = 100
MAX_DELETED_UNITS = 1_000_000
# So that 0.29 of 100 units is 29.
FRACTION_TOLERANCE = 1e-12

# Maps deleted units to the fit without them. Its changes are indexed by the remaining units.
type RefitFunction = Callable[[IntArray], TermFit | None]


def check_term(request: SensitivityRequest, terms: Sequence[str]) -> None:
    """Raise `InvalidSpecification`, listing `terms`, unless `request.term` is one of them."""
    if request.term not in terms:
        term_list = ", ".join(terms[:MAX_LISTED_TERMS]) + ", …" * (len(terms) > MAX_LISTED_TERMS)
        raise InvalidSpecification.from_message(
            f"'{request.term}' is not a term of this analysis, which has: {term_list}.",
            pointer="/diagnostics/sensitivity/term",
        )


def build_term_fit(
    estimate: float | None,
    null_value: float,
    interval: Interval | None,
    p_value: float | None,
    statistic: float | None,
    changes: UnitChanges | None,
) -> TermFit | None:
    """Return the `TermFit` of a result's fields, or None without a finite `estimate`."""
    if estimate is None or not math.isfinite(estimate):
        return None
    return TermFit(
        estimate,
        estimate - null_value,
        (interval.lower, interval.upper) if interval else None,
        math.nan if p_value is None else p_value,
        math.inf if statistic is None else statistic,
        changes,
    )


@np.errstate(all="ignore")  # a unit without a finite change is ranked last
def run_sensitivity_search(
    request: SensitivityRequest,
    confidence: float,
    units: DeletionUnits,
    full_fit: TermFit | None,
    refit: RefitFunction,
    progress: Progress,
    refit_with_limits: RefitFunction | None = None,
) -> Sensitivity:
    """Return the sets of `units` that change the significance and the sign of `full_fit`.

    If `refit` omits limits to save time, `refit_with_limits` supplies those that are reported.
    """
    frequencies = units.frequencies
    unit_count = int(frequencies.sum())
    max_count = int(request.max_fraction * unit_count * (1 + FRACTION_TOLERANCE))
    if max_count > MAX_DELETED_UNITS:
        raise TooLarge.from_message(
            f"A sensitivity search deletes at most {MAX_DELETED_UNITS:,} units; "
            "lower max_fraction.",
            pointer="/diagnostics/sensitivity/max_fraction",
        )
    significance = sign = SensitivitySet(reason="not_available")
    if full_fit and full_fit.changes:
        task = partial(_refit_units, refit, units)
        search = SetSearch(task, full_fit, frequencies, len(units.used_rows))
        build_set = partial(_build_set, units, refit_with_limits)
        if not math.isnan(full_fit.p_value):
            stage = progress.create_stage(0, 0.5)
            search_result = search.find_significance_set(1 - confidence, max_count, stage)
            significance = build_set(*search_result, progress.create_stage(0.5, 0.5))
        if full_fit.effect != 0:
            target = Target(-math.copysign(1, full_fit.effect))
            search_result = search.find_set(target, max_count, progress.create_stage(0.5, 1))
            sign = build_set(*search_result, progress.create_stage(1, 1))
    return Sensitivity(
        term=request.term,
        unit=units.name,
        unit_count=unit_count,
        max_count=max_count,
        significance=significance,
        sign=sign,
    )


def _refit_units(refit: RefitFunction, units: DeletionUnits, deleted: IntArray) -> TermFit | None:
    """Return `refit(deleted)` with changes indexed as `units`; None if the refit is refused."""
    try:
        fit = refit(deleted)
    except Refusal:
        return None
    if fit is None or fit.changes is None:
        return fit
    changes: FloatArray = np.zeros((2, len(units.frequencies)))
    changes[:, units.find_remaining_units(deleted)] = (
        fit.changes.estimate,
        fit.changes.std_error_changes,
    )
    return replace(fit, changes=UnitChanges(changes[0], changes[1], fit.changes.std_error))


def _build_set(
    units: DeletionUnits,
    refit_with_limits: RefitFunction | None,
    deleted_set: DeletedSet,
    is_reached: bool,
    progress: Progress,
) -> SensitivitySet:
    deleted = deleted_set.units
    steps = [
        step
        for step in deleted_set.iter_steps()
        if step is deleted_set
        or (len(step.units) < len(deleted) and np.isin(step.units, deleted).all())
    ][::-1]
    fits = [step.fit for step in steps]
    if refit_with_limits and not any(fit.limits for fit in fits):
        refits = progress.map(refit_with_limits, [step.units for step in steps])
        fits = [refitted or fit for refitted, fit in zip(refits, fits, strict=True)]
    lower, upper = np.array([fit.limits or (None, None) for fit in fits], float).T.copy()
    path = DeletionPath(
        count=np.array([len(step.units) for step in steps]),
        estimate=np.array([fit.estimate for fit in fits]),
        lower=lower,
        upper=upper,
    )
    if not is_reached:
        return SensitivitySet(reason="not_reached", path=path)
    fit = fits[-1]
    return SensitivitySet(
        count=len(deleted),
        rows=units.used_rows.get_row_numbers()[units.find_rows(deleted)],
        ids=units.get_ids(deleted),
        estimate_without=fit.estimate,
        interval_without=fit.limits and Interval.from_limits(fit.limits),
        p_value_without=fit.p_value,
        path=path,
    )
