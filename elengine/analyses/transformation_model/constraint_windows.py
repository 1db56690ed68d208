"""Conversion of `baseline_constraints` to windows of baseline jumps."""

import numpy as np

from elengine.analyses.transformation_model.prediction_rows import parse_covariate_rows
from elengine.analyses.transformation_model.request import (
    BaselineConstraint,
    TransformationModelAnalysis,
)
from elengine.columns.cells import Labels
from elengine.columns.design import Design
from elengine.columns.frame import Frame
from elengine.core.arrays import IntArray
from elengine.core.errors import InvalidSpecification, NotEstimable
from elengine.core.ties import add_tie_tolerance, count_at_or_before
from elengine.models.transformation.constrained_baseline import HazardWindows
from elengine.models.transformation.fitting import SurvivalData

POINTER = "/baseline_constraints"


def build_hazard_windows(
    spec: TransformationModelAnalysis,
    frame: Frame,
    designs: tuple[Design, Design],
    strata: Labels | None,
    data: SurvivalData,
) -> HazardWindows | None:
    """Return a window for each time of `spec.baseline_constraints`, or None if there are none."""
    if not (constraints := spec.baseline_constraints):
        return None
    rows = parse_covariate_rows(
        spec, frame, designs, strata, [constraint.row for constraint in constraints], POINTER
    )
    if len(np.unique(rows.strata)) < len(constraints):
        raise InvalidSpecification.from_message(
            "baseline_constraints takes at most one entry for each stratum, since two rows would "
            "fix a contrast of the coefficients.",
            pointer=POINTER,
        )
    boundaries = [
        _find_boundaries(constraint, index, data, strata, stratum)
        for index, (constraint, stratum) in enumerate(zip(constraints, rows.strata, strict=True))
    ]
    return HazardWindows(
        np.concatenate([indices[:-1] for indices in boundaries]),
        np.concatenate([indices[1:] for indices in boundaries]),
        data.scaling.transform(rows.covariates).repeat(
            [len(constraint.times) for constraint in constraints], axis=0
        ),
        np.concatenate(
            [-np.diff(np.log([1.0, *constraint.survival])) for constraint in constraints]
        ),
    )


def _find_boundaries(
    constraint: BaselineConstraint,
    index: int,
    data: SurvivalData,
    strata: Labels | None,
    stratum: int,
) -> IntArray:
    """Return the index of the first jump after the start, and after each time, of `constraint`."""
    sample, jumps = data.sample, data.risk_sets.jumps
    rows = strata.codes == stratum if strata else slice(None)
    start_time = -np.inf if constraint.start_time is None else constraint.start_time
    start, stop = jumps.find_stratum_bounds(stratum)
    boundaries = start + count_at_or_before(
        jumps.times[start:stop], np.array([start_time, *constraint.times])
    )
    earliest_entry = -np.inf if sample.entry is None else sample.entry[rows].min()
    if -np.inf < add_tie_tolerance(start_time) < earliest_entry:
        field, problem = "start_time", "start_time is before the earliest entry"
    elif constraint.times[-1] > add_tie_tolerance(float(sample.time[rows].max())):
        field, problem = "times", f"the time {constraint.times[-1]:g} is past the end of follow-up"
    elif (is_empty := np.diff(boundaries) == 0).any():
        time = constraint.times[int(is_empty.argmax())]
        field, problem = "times", f"the window that ends at {time:g} has no event"
    else:
        return np.asarray(boundaries)
    raise NotEstimable.from_message(
        f"In entry {index + 1} of baseline_constraints, {problem}; change {field}.",
        pointer=f"{POINTER}/{index}/{field}",
    )
