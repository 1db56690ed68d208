"""Data, requests and direct estimators for competing risks."""

import numpy as np
import pandas as pd

import elengine

CODES = {"column": "status", "event_values": [1], "competing_values": [2], "censored_values": [0]}
OUTCOME = {"time": "time", "event": CODES}
ENTRY_OUTCOME = OUTCOME | {"entry": "entry"}
TIME = 6
INCIDENCE = {"type": "cumulative_incidence", "at": TIME}
TIME_LOST = {"type": "restricted_mean_time_lost", "horizon": TIME}


def make_competing_data(row_count, seed=0, is_tied=True, probabilities=(0.3, 0.4, 0.3)):
    """Return rows whose statuses 0, 1 and 2 have these `probabilities`."""
    rng = np.random.default_rng(seed)
    time = rng.exponential(6, row_count)
    time = np.ceil(time) if is_tied else time
    return pd.DataFrame(
        {
            "time": time,
            "status": rng.choice(3, row_count, p=probabilities),
            "entry": np.floor(time * rng.uniform(0, 1, row_count) * rng.integers(0, 2, row_count)),
            "arm": np.arange(row_count) % 2,
            "site": rng.integers(0, 7, row_count),
            "count": rng.integers(1, 4, row_count),
            "weight": rng.uniform(0.5, 3, row_count),
        }
    )


def run_competing_analysis(data, kind, outcome=OUTCOME, **fields):
    return elengine.analyze(data, {"kind": kind, "outcome": outcome, **fields})


def compute_direct_estimates(data, has_entry=False, weights=None, end_time=TIME):
    """Return the incidence, time lost and event-free survival at `end_time`, by a plain loop."""
    time, status = data["time"].to_numpy(), data["status"].to_numpy()
    entry = data["entry"].to_numpy() if has_entry else -1
    weights = np.ones(len(data)) if weights is None else weights
    incidence, time_lost, survival = 0.0, 0.0, 1.0
    for event_time in np.unique(time[(status > 0) & (time <= end_time)]):
        at_risk = weights @ ((entry < event_time) & (time >= event_time))
        mass = survival * (weights @ ((time == event_time) & (status == 1))) / at_risk
        incidence, time_lost = incidence + mass, time_lost + mass * (end_time - event_time)
        survival *= 1 - weights @ ((time == event_time) & (status > 0)) / at_risk
    return np.array([incidence, time_lost, survival])


def get_limits(record):
    return [record["interval"]["lower"], record["interval"]["upper"]]
