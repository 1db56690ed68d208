"""Reading of any outcome type as a censored sample, for the nonparametric kinds."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from elengine.columns.expressions import compile_time_function
from elengine.columns.outcomes import read_interval_censored, read_right_censored
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.fields import BoundsOutcome, Outcome
from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.errors import InvalidSpecification, NotEstimable
from elengine.core.follow_up import require_continuous_follow_up
from elengine.core.risk import RiskTable
from elengine.core.samples import COMPETING_EVENT, IntervalCensoredSample, RightCensoredSample
from elengine.core.ties import add_tie_tolerance
from elengine.families.survival.request import (
    CumulativeHazard,
    CumulativeIncidence,
    HazardIntegral,
    Mean,
    MeanCumulativeCount,
    OneSampleParameter,
    Quantile,
    RestrictedMean,
    RestrictedMeanTimeLost,
    Survival,
)
from elengine.families.survival.sampling import SampleDesign
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.single import InferenceMethod, is_past_gap


def read_censored_sample(
    rows: Rows, outcome: Outcome, start_time: float | None
) -> tuple[UsedRows, RightCensoredSample | IntervalCensoredSample]:
    """Read `outcome` and finalize `rows`.

    Bounds that are all exact or right-censored give a `RightCensoredSample`.
    """
    if isinstance(outcome, BoundsOutcome):
        interval_columns = read_interval_censored(rows, outcome)
        used_rows = rows.finalize_rows()
        interval_sample = interval_columns.to_sample(used_rows)
        return used_rows, interval_sample.to_right_censored() or interval_sample
    right_censored_columns = read_right_censored(rows, outcome, start_time)
    used_rows = rows.finalize_rows()
    return used_rows, right_censored_columns.to_sample(used_rows)


def fit_product_limit(
    design: SampleDesign,
    start_time: float | None,
    functionals: Sequence[Functional],
    method: InferenceMethod,
) -> ProductLimitFit:
    """Return the fit of `design`, rejecting a gap in follow-up that bears on `functionals`."""
    table, influence = design.build_table()
    is_count = any(item.type == "mean_cumulative_count" for item in functionals)
    if is_count:
        _require_survivors(table, max(item.time or 0.0 for item in functionals))
    fit = ProductLimitFit(table, start_time, is_count, influence)
    blocked_functionals = [
        item for item in functionals if is_past_gap(fit, item, method.hazard_form)
    ]
    if not blocked_functionals:
        return fit
    if not all(map(method.allows_gaps, functionals)):
        end_time = max(math.inf if item.time is None else item.time for item in blocked_functionals)
        require_continuous_follow_up(table, end_time)
    return ProductLimitFit(table, start_time, cross_gaps=True, influence=influence)


def find_fitted_rows(sample: RightCensoredSample, fit: ProductLimitFit) -> BoolArray:
    """Return a mask of the rows of `sample` that are in `fit`: all but those after a gap."""
    end_time = math.inf if fit.gap_start is None else add_tie_tolerance(fit.gap_start)
    return np.asarray(sample.time <= end_time)


def _require_survivors(table: RiskTable, end_time: float) -> None:
    """Raise `NotEstimable` if competing events leave nobody at risk before a later entry.

    Survival would fall to 0, and no recurrence up to `end_time` would count after that.
    """
    counts = table.observations
    is_emptied = counts.get_event_counts(COMPETING_EVENT) == counts.at_risk_counts
    for time in counts.times[is_emptied][::-1].tolist():
        if add_tie_tolerance(time) < min(end_time, table.last_time):
            raise NotEstimable.from_message(
                f"All who are at risk at time {time:.10g} have a competing event, and others enter "
                "later, so the count after that time is unknown. Set start_time to it or later.",
                pointer="/start_time",
            )


def require_support(support: str | None, risk_tables: Sequence[RiskTable | None]) -> None:
    """Reject free `support` for samples with delayed entry or without a risk table.

    Left- and interval-censored samples have no risk table, and allow only observed support.
    """
    if support == "free" and any(table is None or table.has_delayed_entry for table in risk_tables):
        message = "Free support needs exact or right-censored rows with no delayed entry."
        raise InvalidSpecification.from_message(message, pointer="/support")


def to_functional(parameter: OneSampleParameter) -> Functional:
    """Return the `Functional` that represents `parameter`."""
    match parameter:
        case Mean():
            return Functional("mean")
        case RestrictedMean():
            return Functional("mean", parameter.horizon)
        case Survival() | CumulativeHazard() | MeanCumulativeCount() | CumulativeIncidence():
            return Functional(parameter.type, parameter.at)
        case RestrictedMeanTimeLost():
            return Functional(parameter.type, parameter.horizon)
        case Quantile():
            return Functional("quantile", probability=parameter.probability)
        case HazardIntegral():
            return Functional(
                "hazard_integral", parameter.horizon, partial(_evaluate_expression, parameter.of)
            )
        case _:
            return Functional("expectation", integrand=partial(_evaluate_expression, parameter.of))


def _evaluate_expression(expression: str, times: FloatArray) -> FloatArray:
    """Evaluate `expression` at `times`.

    This is a module-level function so that a functional can be pickled for another worker.
    """
    return compile_time_function(expression)(times)
