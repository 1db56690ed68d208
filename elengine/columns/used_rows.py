"""The rows that an analysis uses, and the checks of their subjects, clusters and weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from elengine.columns.cells import Labels
from elengine.columns.clusters import find_overlapping_rows, find_rows_in_several_clusters
from elengine.columns.frame import Frame
from elengine.columns.row_errors import build_error_detail
from elengine.contract.clustered import ClusteredAnalysis
from elengine.contract.results import Exclusion, Sample
from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.errors import InvalidData, NotEstimable
from elengine.core.samples import Sampling

# Risk sets are sums and differences of weights, in which a smaller weight is lost to rounding.
MIN_RELATIVE_SAMPLING_WEIGHT = 1e-9
# With a larger multiple of all the other weights, the sample is in effect one row.
MAX_SAMPLING_WEIGHT_RATIO = 10_000
MIN_CLUSTERS = 2


@dataclass(frozen=True)
class UsedRows:
    """The rows that an analysis uses, in upload order."""

    frame: Frame
    indices: IntArray | None  # None if no row was excluded
    sampling: Sampling
    subjects: Labels | None  # None if each observation is a subject
    id_column: str | None
    exclusions: list[Exclusion]
    smallest_group_size: int
    # The labels of `cluster`, else of `subject`; `sampling.cluster_codes` are their codes.
    clusters: Labels | None = None
    # The analysis, if it sets `subject`, `cluster` or `sampling_weights`.
    clustered_analysis: ClusteredAnalysis | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def weights(self) -> FloatArray:
        """The multipliers of the rows' terms. For counts, use `sampling`."""
        return self.sampling.weights

    def take[Entry: np.generic](self, values: NDArray[Entry]) -> NDArray[Entry]:
        """Return the used rows of `values`, a column that `Rows` read."""
        return values if self.indices is None else values[self.indices]

    def take_labels(self, labels: Labels) -> Labels:
        return labels if self.indices is None else labels.take(self.indices)

    def to_frame(self) -> Frame:
        """Return the view of `frame` that has only the used rows."""
        return self.frame if self.indices is None else self.frame.take_subset(self.indices)

    def get_row_numbers(self) -> IntArray:
        return self.frame.get_row_numbers(self.indices)

    def get_ids(self) -> list[str] | None:
        if self.id_column is None:
            return None
        ids = self.frame.get_text(self.id_column)
        return list((ids if self.indices is None else ids.take(self.indices)).to_pylist())

    def has_recurrent_events(self, event: BoolArray) -> bool:
        """Return whether a subject has more than one of the used rows in the mask `event`."""
        return self.subjects is not None and bool(
            np.bincount(self.subjects.codes[event]).max(initial=0) > 1
        )

    def check_subject_intervals(self, entry: FloatArray | None, time: FloatArray) -> None:
        """Raise `InvalidData` if the intervals (`entry`, `time`] of one subject's rows overlap."""
        if self.clustered_analysis is None or (column := self.clustered_analysis.subject) is None:
            return
        assert self.subjects is not None
        cause = "; give each row's start as the outcome's entry" if entry is None else ""
        self.reject_rows(
            find_overlapping_rows(self.subjects.codes, entry, time),
            f"Rows of one subject in column '{column}' overlap in time{cause}. If they are at "
            'risk together, as paired organs are, name the column as "cluster" instead',
            column,
        )

    def reject_rows(self, row_mask: BoolArray, message: str, column: str) -> None:
        """Raise `InvalidData` for the used rows in `row_mask`, whatever `invalid_rows` is."""
        if row_mask.any():
            detail = build_error_detail(self.to_frame(), row_mask, message, column)
            raise InvalidData.from_details([detail])

    def summarize_sample(self, event_count: float | None = None) -> Sample:
        """Return the `Sample` record of row, event, subject and exclusion counts."""
        observation_count = round(self.sampling.observation_count)
        return Sample(
            rows_read=len(self.frame),
            rows_used=len(self),
            size=observation_count,
            events=None if event_count is None else round(event_count),
            subjects=observation_count if self.subjects is None else len(self.subjects.levels),
            clusters=round(self.sampling.unit_count) if self.clustered_analysis else None,
            smallest_group=self.smallest_group_size,
            excluded=self.exclusions,
        )


def check_sampling_units(used_rows: UsedRows, analysis: ClusteredAnalysis) -> None:
    """Reject a subject in two clusters, unusable sampling weights, and a single cluster."""
    if analysis.subject is not None and analysis.cluster is not None:
        assert used_rows.subjects is not None
        assert used_rows.clusters is not None
        used_rows.reject_rows(
            find_rows_in_several_clusters(used_rows.subjects.codes, used_rows.clusters.codes),
            f"A subject of column '{analysis.subject}' is in more than one cluster of column "
            f"'{analysis.cluster}'; give each subject one cluster",
            analysis.cluster,
        )
    if (column := analysis.sampling_weights) is not None:
        used_rows.reject_rows(
            used_rows.weights < MIN_RELATIVE_SAMPLING_WEIGHT * used_rows.weights.max(),
            f"Column '{column}' has weights under {MIN_RELATIVE_SAMPLING_WEIGHT:g} times its "
            "largest; trim the extreme weights",
            column,
        )
        other_weights = used_rows.weights.sum() - used_rows.weights
        used_rows.reject_rows(
            (used_rows.weights > MAX_SAMPLING_WEIGHT_RATIO * other_weights) & (other_weights > 0),
            f"Column '{column}' has a weight over {MAX_SAMPLING_WEIGHT_RATIO:,} times all the "
            "others together; check it for a code such as 99999999, or trim it",
            column,
        )
    if used_rows.sampling.unit_count < MIN_CLUSTERS:
        field = next(
            name
            for name in ("cluster", "subject", "sampling_weights")
            if name in analysis.sampling_fields
        )
        raise NotEstimable.from_message(
            f"With column '{getattr(analysis, field)}' as {field}, the rows used form one "
            f"independent unit; a variance needs at least {MIN_CLUSTERS}.",
            pointer=f"/{field}",
            column=getattr(analysis, field),
        )
