"""Checks for empty or small risk sets under delayed entry."""

from dataclasses import replace

import numpy as np

from elengine.core.arrays import IntArray
from elengine.core.errors import NotEstimable
from elengine.core.risk import RiskTable, WeightedTimes
from elengine.core.ties import (
    add_tie_tolerance,
    count_at_or_before,
    count_before,
    get_next_distinct_time,
)

SMALL_RISK_SET_SIZE = 10


def find_gaps(risk_table: RiskTable) -> list[tuple[float, float]]:
    """Return the start and end of each period with an empty risk set before an entry, in order."""
    if risk_table.entered is None:
        return []
    entry_times = risk_table.entered.times
    counts = risk_table.observations
    emptied_by_event = counts.times[counts.at_risk_counts == counts.event_counts]
    emptied_by_censoring = counts.censored.times[
        counts.count_at_risk(get_next_distinct_time(counts.censored.times)) == 0
    ]
    starts = np.union1d(emptied_by_event, emptied_by_censoring)
    ends = np.append(entry_times, np.inf)[count_before(entry_times, starts)]
    return [
        (start, end)
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        if end < np.inf
    ]


def require_continuous_follow_up(risk_table: RiskTable, end_time: float = np.inf) -> None:
    """Raise `NotEstimable` at a gap before `end_time`, across which survival is not identified."""
    if gaps := [gap for gap in find_gaps(risk_table) if add_tie_tolerance(gap[0]) < end_time]:
        gap_start, gap_end = gaps[-1]
        raise NotEstimable.from_message(
            f"Nobody is left at risk after time {gap_start:.10g}, and the next subject enters at "
            f"{gap_end:.10g}, so survival across that gap is unknown. Set start_time to "
            f"{gap_end:.10g} or later.",
            pointer="/start_time",
        )


def truncate_at_gap(risk_table: RiskTable, gap_start: float) -> RiskTable:
    """Return the table of the rows that enter before `gap_start`, which all leave by then."""

    def keep_first(counts: WeightedTimes, count: IntArray) -> WeightedTimes:
        return WeightedTimes(counts.times[: int(count)], counts.weights[: int(count)])

    censored, entered, unweighted = (
        risk_table.censored,
        risk_table.entered,
        risk_table.unweighted_table,
    )
    kept = slice(int(count_at_or_before(risk_table.times, gap_start)))
    return RiskTable(
        risk_table.times[kept],
        risk_table.event_counts[kept],
        risk_table.at_risk_counts[kept],
        keep_first(censored, count_at_or_before(censored.times, gap_start)),
        entered and keep_first(entered, count_before(entered.times, gap_start)),
        None if risk_table.cause_counts is None else risk_table.cause_counts[:, kept],
        unweighted and truncate_at_gap(unweighted, gap_start),
    )


def censor_later_rows(risk_table: RiskTable, time: float) -> RiskTable:
    """Return the table in which all rows that outlast `time` are censored at the last time.

    Some row must outlast `time`, and none may enter after it.
    """
    table, unweighted = truncate_at_gap(risk_table, time), risk_table.unweighted_table
    later_weight = (
        risk_table.event_counts[len(table.times) :].sum()
        + risk_table.censored.weights[len(table.censored.times) :].sum()
    )
    censored = WeightedTimes(
        np.append(table.censored.times, risk_table.last_time),
        np.append(table.censored.weights, later_weight),
    )
    unweighted = unweighted and censor_later_rows(unweighted, time)
    return replace(table, censored=censored, unweighted_table=unweighted)


def has_small_early_risk_set(risk_table: RiskTable) -> bool:
    """Return whether an event before the last entry has under `SMALL_RISK_SET_SIZE` at risk.

    Such an event strongly affects every later survival estimate.
    """
    if risk_table.entered is None:
        return False
    before_last_entry = risk_table.times < risk_table.entered.times[-1]
    at_risk_counts = risk_table.observations.at_risk_counts
    return bool((at_risk_counts[before_last_entry] < SMALL_RISK_SET_SIZE).any())
