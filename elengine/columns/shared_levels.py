"""The reference level of a categorical column, which every subgroup of `by` shares."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from elengine.columns.cells import Labels
from elengine.columns.frame import Frame
from elengine.contract.fields import Cell
from elengine.core.errors import NotEstimable, Refusal


class MissingContrast(NotEstimable):
    """A subgroup lacks the shared reference level of a column, or has no other level."""


@dataclass(frozen=True, kw_only=True)
class LevelRecordingFrame(Frame):
    """A frame for which `find_reference_index` stores each column's labels in `used_labels`."""

    used_labels: dict[str, Labels]


@dataclass(frozen=True, kw_only=True)
class SubgroupFrame(Frame):
    """A frame whose subsets keep a view of `selection`, the rows of all the subgroups."""

    selection: Frame
    label_cache: dict[str, Labels] = field(default_factory=dict, repr=False)
    # The columns that `drop_unusable_levels` has been called for.
    checked_columns: set[str] = field(default_factory=set, repr=False)

    def get_selection_labels(self, name: str) -> Labels:
        if name not in self.label_cache:
            self.label_cache[name] = self.selection.get_labels(name)
        return self.label_cache[name]

    def drop_unusable_levels(self, column: str, read_inputs: Callable[[Frame], object]) -> None:
        """Restrict the selection's labels to the rows that `read_inputs` uses, once per `column`.

        A refusal of the pooled rows does not apply to the subgroups, so it is suppressed.
        """
        if column not in self.checked_columns:
            self.checked_columns.add(column)
            frame_fields = vars(replace(self.selection, group_sizes=set()))
            with suppress(Refusal):
                read_inputs(LevelRecordingFrame(**frame_fields, used_labels=self.label_cache))


def find_reference_index(
    frame: Frame,
    column: str,
    labels: Labels,
    requested_level: Cell | None,
    pointer: str | None = None,
) -> int:
    """Return the index in `labels.levels` of `requested_level`, or of the first level if None.

    `labels` are the used rows of `column`. In a subgroup the reference is chosen among the levels
    of the selection; `MissingContrast` is raised if the subgroup has nothing to compare with it.
    """
    if isinstance(frame, LevelRecordingFrame):
        frame.used_labels[column] = labels
    all_labels = frame.get_selection_labels(column) if isinstance(frame, SubgroupFrame) else labels
    reference_index = (
        0
        if requested_level is None
        else all_labels.find_level_index(requested_level, column, pointer, column)
    )
    reference_level = all_labels.levels[reference_index]
    if reference_level not in labels.levels:
        defect = f"no usable row at the reference level of '{column}'"
    elif len(labels.levels) == 1 < len(all_labels.levels):
        defect = f"only the reference level of '{column}'"
    else:
        return labels.levels.index(reference_level)
    raise MissingContrast.from_message(
        f"This subgroup has {defect}, so it has no contrast with that level. "
        "All subgroups share one reference level.",
        column=column,
    )
