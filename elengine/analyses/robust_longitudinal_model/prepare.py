"""Validation of a `robust_longitudinal_model` request against its data."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.robust_longitudinal_model.request import RobustLongitudinalModelAnalysis
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.contract.results import Sample
from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification, NotEstimable
from elengine.core.ties import add_tie_tolerance, subtract_tie_tolerance
from elengine.families.longitudinal.prepare import Measurements, read_measurements
from elengine.models.longitudinal.visits import Visits

DEFAULT_CURVE_POINTS = 50


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `robust_longitudinal_model` analysis."""

    spec: RobustLongitudinalModelAnalysis
    measurements: Measurements
    curve_times: FloatArray

    @property
    def sample(self) -> Sample:
        return self.measurements.sample


def prepare_inputs(spec: RobustLongitudinalModelAnalysis, frame: Frame) -> Inputs:
    """Validate `spec` against `frame` and return the measurements and curve evaluation times."""
    min_distinct_times = spec.degree + 1 + (spec.interior_knots or 0)
    error_hint = ""
    if min_distinct_times > 2:
        error_hint = ' A lower "degree" or fewer "interior_knots" would need fewer.'
    measurements = read_measurements(Rows(frame, spec), spec, min_distinct_times, error_hint)
    visits = measurements.visits
    min_row_count = visits.covariates.shape[1] + min_distinct_times + 1
    if len(visits) < min_row_count:
        raise NotEstimable(
            f"These covariates and this time course need at least {min_row_count} rows."
        )
    return Inputs(spec, measurements, _resolve_curve_times(spec.curve_at, visits))


def _resolve_curve_times(requested_times: list[float] | None, visits: Visits) -> FloatArray:
    """Return `requested_times`, which must lie in the range of `visits`, or else an even grid."""
    first_time, last_time = float(visits.distinct_times[0]), float(visits.distinct_times[-1])
    if requested_times is None:
        return np.linspace(first_time, last_time, DEFAULT_CURVE_POINTS)
    for index, time in enumerate(requested_times):
        if not subtract_tie_tolerance(first_time) <= time <= add_tie_tolerance(last_time):
            side = "before the first" if time < first_time else "after the last"
            raise InvalidSpecification.from_message(
                f'A time in "curve_at" is {side} visit; B-splines cannot be extrapolated.',
                pointer=f"/curve_at/{index}",
            )
    return np.array(requested_times)
