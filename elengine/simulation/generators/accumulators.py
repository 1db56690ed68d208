"""Constant-memory accumulators over runs, with Monte Carlo errors (Morris et al. 2019)."""

import math
from collections import Counter

import numpy as np

from elengine.core.arrays import FloatArray


class RunningMean:
    """A running mean (Welford 1962) that ignores NaN."""

    def __init__(self) -> None:
        self.count, self._mean, self._sum_of_squares = 0, 0.0, 0.0

    def add(self, value: float) -> None:
        if not math.isnan(value):
            self.count += 1
            delta = value - self._mean
            self._mean += delta / self.count
            self._sum_of_squares += delta * (value - self._mean)

    @property
    def value(self) -> float:
        return self._mean if self.count else math.nan

    @property
    def sd(self) -> float:
        return math.sqrt(self._sum_of_squares / (self.count - 1)) if self.count > 1 else math.nan

    @property
    def std_error(self) -> float:
        return self.sd / math.sqrt(self.count or 1)


class RunningProportion:
    def __init__(self) -> None:
        self.count, self.success_count = 0, 0

    def add(self, is_success: bool) -> None:
        self.count += 1
        self.success_count += is_success

    @property
    def value(self) -> float:
        return self.success_count / self.count if self.count else math.nan

    @property
    def std_error(self) -> float:
        return math.sqrt(self.value * (1 - self.value) / (self.count or 1))


class LogHistogram:
    """Quantiles of a statistic, accurate to 0.25%, from counts in is_logarithmic bins."""

    MIN_VALUE, BIN_RATIO, BIN_COUNT = 1e-9, 1.005, 8_000

    def __init__(self) -> None:
        self._counts = np.zeros(self.BIN_COUNT + 1, np.int32)

    def add(self, value: float) -> None:
        """Count `value`. The last bin holds infinity and every value above 2e8."""
        bin_index = math.log(max(value / self.MIN_VALUE, 1), self.BIN_RATIO)
        self._counts[int(min(bin_index, self.BIN_COUNT))] += 1

    def compute_quantiles(self, probabilities: FloatArray) -> FloatArray:
        cumulative = self._counts.cumsum()
        ranks = np.ceil(probabilities * cumulative[-1] - 1e-9)
        bin_indices = cumulative.searchsorted(ranks)
        values = self.MIN_VALUE * self.BIN_RATIO ** (bin_indices + 0.5) * (bin_indices > 0)
        return np.where((bin_indices == self.BIN_COUNT) | (ranks == 0), np.nan, values)


class RunningMedian:
    """The lower median of non-negative values of any scale, accurate to 0.25%. It ignores NaN."""

    def __init__(self) -> None:
        self._bin_counts: Counter[float] = Counter()

    def add(self, value: float) -> None:
        if 0 < value < math.inf:
            bin_ratio = LogHistogram.BIN_RATIO
            value = bin_ratio ** round(math.log(value, bin_ratio))
        if not math.isnan(value):
            self._bin_counts[value] += 1

    @property
    def value(self) -> float:
        remaining_count = self._bin_counts.total() / 2
        for value, count in sorted(self._bin_counts.items()):
            if (remaining_count := remaining_count - count) <= 0:
                return value
        return math.nan


class PerformanceAccumulator:
    """The bias, RMSE, width and coverage of an estimate and its interval. NaN means unknown."""

    def __init__(self) -> None:
        self.estimate, self.error, self.squared_error = RunningMean(), RunningMean(), RunningMean()
        self.width, self.coverage = RunningMean(), RunningProportion()
        self.median_width, self.interval_count = RunningMedian(), 0

    def add(self, estimate: float, lower: float, upper: float, true_value: float) -> None:
        self.estimate.add(estimate)
        self.error.add(estimate - true_value)
        self.squared_error.add((estimate - true_value) * (estimate - true_value))
        if math.isnan(lower) and math.isnan(upper):
            return
        self.interval_count += 1
        self.width.add(upper - lower)
        self.median_width.add(upper - lower)
        if not math.isnan(true_value):
            # A missing limit (NaN) is unbounded.
            self.coverage.add(not (true_value < lower or true_value > upper))

    @property
    def rmse(self) -> float:
        return math.sqrt(self.squared_error.value)

    @property
    def rmse_std_error(self) -> float:
        return self.squared_error.std_error / (2 * self.rmse) if self.rmse else 0.0
