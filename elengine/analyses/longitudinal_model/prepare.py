"""Validation of a `longitudinal_model` request against its data."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.longitudinal_model.request import (
    MAX_RANDOM_EFFECTS,
    FixedVariance,
    LongitudinalModelAnalysis,
)
from elengine.columns.design import read_covariates, require_full_rank
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.contract.results import Sample
from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification, NotEstimable, TooLarge
from elengine.families.longitudinal.prepare import (
    Measurements,
    build_optional_design,
    read_measurements,
    require_safe_magnitudes,
)
from elengine.models.longitudinal.covariance import OrnsteinUhlenbeckProcess, VarianceComponents
from elengine.models.longitudinal.mixed import MixedModel
from elengine.models.longitudinal.visits import Visits

MIN_DISTINCT_TIMES = 3
# A singular covariance matrix rounded to few digits can have slightly negative eigenvalues.
COVARIANCE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `longitudinal_model` analysis."""

    spec: LongitudinalModelAnalysis
    measurements: Measurements
    random_effect_names: list[str]
    model: MixedModel

    @property
    def sample(self) -> Sample:
        return self.measurements.sample


def prepare_inputs(spec: LongitudinalModelAnalysis, frame: Frame) -> Inputs:
    """Validate `spec` against `frame` and return the measurements and the unfitted model."""
    rows = Rows(frame, spec)
    formula = None if spec.random_effects is None else read_covariates(rows, spec.random_effects)
    measurements = read_measurements(rows, spec, MIN_DISTINCT_TIMES)
    visits = measurements.visits
    random_effect_names, random_effect_matrix, _ = build_optional_design(
        formula, measurements.used_rows, intercept=True
    )
    _check_visit_count(spec, visits, bool(random_effect_names))
    _check_random_effects(spec, random_effect_names, random_effect_matrix)
    use_all_times = len(visits.distinct_times) <= spec.max_knots
    knots = (
        visits.distinct_times if use_all_times else visits.compute_time_quantiles(spec.max_knots)
    )
    variance_components = (
        _parse_variance_components(spec.variance, len(random_effect_names))
        if spec.variance
        else None
    )
    model = MixedModel(
        visits,
        random_effect_matrix,
        knots,
        spec.process_term_count,
        spec.smoothing,
        variance_components,
        adjust_covariance=spec.covariance == "adjusted",
    )
    return Inputs(spec, measurements, random_effect_names, model)


def _check_visit_count(
    spec: LongitudinalModelAnalysis, visits: Visits, has_random_effects: bool
) -> None:
    if (has_random_effects or spec.process) and visits.subject_count == len(visits):
        raise NotEstimable.from_message(
            "Every subject has one visit, so variation between subjects cannot be told from "
            'residual variation. Set "random_effects" to null and leave out "process".',
            column=spec.subject,
        )
    min_row_count = visits.covariates.shape[1] + 3
    if len(visits) < min_row_count:
        raise NotEstimable(
            f"These covariates and a time course need at least {min_row_count} rows."
        )


def _check_random_effects(
    spec: LongitudinalModelAnalysis,
    random_effect_names: list[str],
    random_effect_matrix: FloatArray,
) -> None:
    if (effect_count := len(random_effect_names)) > MAX_RANDOM_EFFECTS:
        message = f"There are {effect_count} random effects; the limit is {MAX_RANDOM_EFFECTS}."
        raise TooLarge.from_message(message, pointer="/random_effects")
    require_safe_magnitudes(random_effect_names, random_effect_matrix)
    require_full_rank(random_effect_names, random_effect_matrix, " among the random effects")
    perturbations = spec.diagnostics.local_influence if spec.diagnostics else []
    for index, perturbation in enumerate(perturbations):
        if perturbation.scheme == "random_effect" and not random_effect_names:
            raise InvalidSpecification.from_message(
                "The scheme random_effect needs a model with random effects.",
                pointer=f"/diagnostics/local_influence/{index}/scheme",
            )


def _parse_variance_components(
    fixed_variance: FixedVariance, effect_count: int
) -> VarianceComponents:
    rows, pointer = fixed_variance.random_effects or [], "/variance/random_effects"
    if [len(row) for row in rows] != [effect_count] * effect_count:
        expected_shape = (
            f"a list of rows, {effect_count} by {effect_count}" if effect_count else "null"
        )
        message = (
            f"For this model, the fixed covariance of the random effects must be {expected_shape}."
        )
        raise InvalidSpecification.from_message(message, pointer=pointer)
    covariance = np.array(rows).reshape(effect_count, effect_count)
    if not _is_covariance_matrix(covariance):
        message = (
            "The covariance of the random effects must be symmetric and positive semidefinite."
        )
        raise InvalidSpecification.from_message(message, pointer=pointer)
    fixed_process = fixed_variance.process
    process = (
        OrnsteinUhlenbeckProcess(np.array(fixed_process.log_variance), fixed_process.decay)
        if fixed_process
        else None
    )
    return VarianceComponents(fixed_variance.residual, covariance, process)


def _is_covariance_matrix(matrix: FloatArray) -> bool:
    """Return whether `matrix` is symmetric positive semidefinite within `COVARIANCE_TOLERANCE`."""
    standard_deviations = np.sqrt(np.maximum(matrix.diagonal(), 0))
    covariance_bound = np.outer(standard_deviations, standard_deviations)
    if (np.abs(matrix) > covariance_bound * (1 + COVARIANCE_TOLERANCE)).any():
        return False
    correlation = matrix / np.where(covariance_bound > 0, covariance_bound, 1)
    is_symmetric = (np.abs(correlation - correlation.T) <= COVARIANCE_TOLERANCE).all()
    return bool(is_symmetric and (np.linalg.eigvalsh(correlation) >= -COVARIANCE_TOLERANCE).all())
