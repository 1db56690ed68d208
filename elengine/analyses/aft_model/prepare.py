"""Validation of an `aft_model` request against its data."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.aft_model.request import AftModelAnalysis
from elengine.columns.design import Design, center_columns, read_covariates, require_full_rank
from elengine.columns.frame import Frame
from elengine.columns.outcomes import get_outcome_column, read_right_censored
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.results import Sample
from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidData, InvalidSpecification, NotEstimable, TooLarge
from elengine.core.samples import RightCensoredSample
from elengine.core.ties import add_tie_tolerance
from elengine.models.aft.model import RANK_METHODS

# Limit on rows × coefficients³: each coefficient's interval search repeatedly solves for all the
# other coefficients.
MAX_INTERVAL_SEARCH_COST = 1e10


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of an `aft_model` analysis.

    If `has_constant`, the model includes a constant term: as the first design column if
    `has_intercept`, and otherwise absorbed in the error distribution.
    """

    spec: AftModelAnalysis
    censored_sample: RightCensoredSample
    design: Design
    has_constant: bool
    has_intercept: bool
    sample: Sample
    used_rows: UsedRows


def prepare_inputs(spec: AftModelAnalysis, frame: Frame) -> Inputs:
    """Validate `spec` against `frame` and return the censored sample and design matrix."""
    rows, outcome = Rows(frame, spec), spec.outcome
    outcome_values = read_right_censored(rows, outcome, allow_negative=True)
    if spec.transform == "log":
        time_column = get_outcome_column(outcome)
        message = (
            f"The time from column '{time_column}' is zero or negative, so it has no logarithm; "
            'make it positive, or set "transform": "none"'
        )
        rows.mark_invalid(outcome_values.time <= 0, message, time_column)
    covariates = read_covariates(rows, spec.covariates)
    used_rows = rows.finalize_rows()
    censored_sample = outcome_values.to_sample(used_rows)
    is_rank_method = spec.method in RANK_METHODS
    design = covariates.build_design(used_rows, intercept=not is_rank_method)
    has_intercept = not is_rank_method and design.formula.intercept
    inputs = Inputs(
        spec,
        censored_sample,
        design,
        is_rank_method or has_intercept,
        has_intercept,
        used_rows.summarize_sample(event_count=censored_sample.event_count),
        used_rows,
    )
    _check_design_size(spec, design)
    _check_design_rank(inputs, design.matrix, censored_sample.weights)
    _check_events_identify_model(inputs)
    return inputs


def _check_design_size(spec: AftModelAnalysis, design: Design) -> None:
    row_count, coefficient_count = design.matrix.shape
    if coefficient_count == 0:
        message = f"The formula leaves the method {spec.method} no coefficient; add a covariate."
        raise InvalidSpecification.from_message(message, pointer="/covariates")
    if spec.null is not None and len(spec.null) != coefficient_count:
        message = f"null needs one value for each coefficient: {', '.join(design.names)}."
        raise InvalidSpecification.from_message(message, pointer="/null")
    if spec.intervals and row_count * coefficient_count**3 > MAX_INTERVAL_SEARCH_COST:
        raise TooLarge.from_message(
            f"Intervals for {coefficient_count} coefficients are limited to "
            f"{MAX_INTERVAL_SEARCH_COST / coefficient_count**3:,.0f} rows. Use fewer terms, or "
            'set "intervals": false.',
            pointer="/intervals",
        )


def _check_events_identify_model(inputs: Inputs) -> None:
    """Raise `NotEstimable` unless the event rows identify every coefficient.

    A censored time is only a lower bound, so the design must have full rank on the event rows
    alone.
    """
    event_indices = inputs.censored_sample.event.nonzero()[0]
    if len(event_indices) == 0:
        raise NotEstimable("There are no events, so nothing determines the coefficients.")
    times = inputs.censored_sample.time
    if times.max() <= add_tie_tolerance(float(times.min())):
        raise NotEstimable("All the times are equal, so there is nothing to explain.")
    try:
        matrix = inputs.design.matrix.take(event_indices, axis=0)
        weights = inputs.censored_sample.weights[event_indices]
        _check_design_rank(inputs, matrix, weights, " among the rows with an event")
    except InvalidData as error:
        raise NotEstimable(error.message, error.error_details) from None


def _check_design_rank(
    inputs: Inputs, matrix: FloatArray, weights: FloatArray, message_suffix: str = ""
) -> None:
    """Raise `InvalidData` unless the weighted non-intercept columns of `matrix` have full rank."""
    first_covariate_index = int(inputs.has_intercept)
    matrix = center_columns(matrix, weights)[0] if inputs.has_constant else matrix
    columns = np.ascontiguousarray(matrix.T[first_covariate_index:])
    column_scales = np.abs(columns).max(axis=1, keepdims=True)
    scaled_columns = columns / np.where(column_scales > 0, column_scales, 1) * np.sqrt(weights)
    require_full_rank(inputs.design.names[first_covariate_index:], scaled_columns.T, message_suffix)
