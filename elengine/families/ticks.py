"""The round times at which a result gives its numbers at risk."""

import math

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.ties import add_tie_tolerance, get_next_distinct_time

MAX_TICKS = 8


def compute_round_times(start: float, end: float) -> FloatArray:
    """Return at most `MAX_TICKS` evenly spaced round times from `start` to `end`."""
    if end <= get_next_distinct_time(start):
        return np.array([start])
    power_of_ten = 10.0 ** math.floor(math.log10((end - start) / MAX_TICKS))
    step = next(
        multiplier * power_of_ten
        for multiplier in (1, 2, 5, 10, 20)
        if end - start < multiplier * power_of_ten * MAX_TICKS
    )
    return step * np.arange(math.ceil(start / step), math.floor(add_tie_tolerance(end) / step) + 1)
