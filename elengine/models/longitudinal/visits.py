"""Repeated measurements as validated arrays."""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.products import sum_rows_by_index


@dataclass(frozen=True)
class Visits:
    """Repeated measurements, with subjects coded by first appearance and covariates centred."""

    response: FloatArray
    covariates: FloatArray
    subject_codes: IntArray
    subject_count: int
    # The sorted distinct times, and each visit's index into them.
    distinct_times: FloatArray
    time_indices: IntArray

    def __len__(self) -> int:
        return len(self.response)

    @property
    def time_span(self) -> float:
        return float(self.distinct_times[-1] - self.distinct_times[0])

    def normalize_times(self, times: FloatArray) -> FloatArray:
        """Return `times` rescaled so that the first visit is at 0 and the last at 1."""
        return (times - float(self.distinct_times[0])) / self.time_span

    def compute_time_quantiles(self, count: int) -> FloatArray:
        """Return `count` evenly spaced quantiles of the distinct times, endpoints included."""
        positions = np.arange(count) * (len(self.distinct_times) - 1) / (count - 1)
        lower_indices = positions.astype(np.int64)
        upper_indices = np.minimum(lower_indices + 1, len(self.distinct_times) - 1)
        return self.distinct_times[lower_indices] + (positions - lower_indices) * (
            self.distinct_times[upper_indices] - self.distinct_times[lower_indices]
        )


def sum_by_subject(
    columns: FloatArray, factors: FloatArray, subject_codes: IntArray, subject_count: int
) -> FloatArray:
    """Return `factors`' @ `columns` for each subject, shaped subjects × factors × columns."""
    sums = np.empty((subject_count, factors.shape[1], columns.shape[1]))
    for index, factor in enumerate(factors.T):
        sums[:, index] = sum_rows_by_index(
            subject_codes, np.ascontiguousarray(factor), columns, subject_count
        )
    return sums
