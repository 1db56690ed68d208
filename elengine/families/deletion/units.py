"""The units that an analysis can lose, and its request and data without some of them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from elengine.columns.cells import Labels
from elengine.columns.frame import Frame
from elengine.columns.used_rows import UsedRows
from elengine.contract.fields import Analysis
from elengine.core.arrays import IntArray
from elengine.families.deletion.result import UnitName


@dataclass(frozen=True)
class DeletionUnits:
    """The levels of `labels`, or else the observations of `used_rows`, indexed by row."""

    used_rows: UsedRows
    name: UnitName = "row"
    labels: Labels | None = None

    @classmethod
    def from_name(cls, used_rows: UsedRows, name: UnitName) -> DeletionUnits:
        labels = {"row": None, "subject": used_rows.subjects, "cluster": used_rows.clusters}
        return cls(used_rows, name, labels[name])

    @classmethod
    def from_declared(cls, used_rows: UsedRows) -> DeletionUnits:
        """Return the clusters if a column declares them; else the subjects; else the rows."""
        if used_rows.clustered_analysis and used_rows.clustered_analysis.cluster:
            return cls.from_name(used_rows, "cluster")
        return cls.from_name(used_rows, "subject" if used_rows.subjects else "row")

    @property
    def frequencies(self) -> IntArray:
        """The number of copies of each unit."""
        if self.labels:
            return np.ones(len(self.labels.levels), np.int64)
        return self.used_rows.sampling.observation_counts.astype(np.int64)

    def find_rows(self, units: IntArray) -> IntArray:
        """Return the ascending indices among the used rows of the rows of `units`."""
        return np.flatnonzero(np.isin(self.labels.codes, units)) if self.labels else np.sort(units)

    def get_ids(self, units: IntArray) -> list[str] | None:
        ids = self.labels.levels if self.labels else self.used_rows.get_ids()
        return ids and [ids[unit] for unit in np.sort(units).tolist()]

    def find_remaining_units(self, deleted_units: IntArray) -> IntArray:
        """Return the index here of each unit of the data without `deleted_units`."""
        frequencies = self.frequencies
        return np.flatnonzero(frequencies > np.bincount(deleted_units, minlength=len(frequencies)))

    def delete_units[Spec: Analysis](self, spec: Spec, units: IntArray) -> tuple[Spec, Frame]:
        """Return `spec` and the used rows without `units`, for the kind's `prepare_inputs`."""
        used_rows, rows = self.used_rows, self.find_rows(units)
        # The group sizes of a refit must not count as those of the job.
        frame = replace(used_rows.frame, group_sizes=set())
        indices = used_rows.take(np.arange(len(frame)))
        if spec.weights is None or self.labels:
            return spec, frame.take_subset(np.delete(indices, rows))
        weights = np.zeros(frame.table.num_rows)
        remaining_weights = used_rows.weights - np.bincount(rows, minlength=len(used_rows))
        weights[used_rows.get_row_numbers() - 1] = remaining_weights
        column = "_" + max(frame.table.column_names, key=len)  # longer than any existing name
        frame = replace(
            frame,
            table=frame.table.append_column(column, pa.array(weights)),
            conversion_cache=dict(frame.conversion_cache),
        )
        return (
            spec.model_copy(update={"weights": column}),
            frame.take_subset(indices[remaining_weights > 0]),
        )
