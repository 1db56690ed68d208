"""Validation of an `estimating_equations` request against its data."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.estimating_equations.request import EstimatingEquationsAnalysis
from elengine.columns.design import Design, read_covariates, require_full_rank
from elengine.columns.expressions import normalize_expression
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.results import Sample
from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification, NotEstimable
from elengine.families.regression.prepare import check_request
from elengine.models.equations.fitting import fit_column_scaling


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of an `estimating_equations` analysis."""

    spec: EstimatingEquationsAnalysis
    used_rows: UsedRows
    sample: Sample
    response: FloatArray
    design: Design
    instruments: Design | None
    offsets: FloatArray | None


def prepare_inputs(spec: EstimatingEquationsAnalysis, frame: Frame) -> Inputs:
    """Validate `spec` against `frame` and return the response, design and instruments."""
    rows = Rows(frame, spec)
    response = _read_response(rows, spec)
    covariates = read_covariates(rows, spec.covariates)
    instrument_covariates = read_covariates(rows, spec.instruments) if spec.instruments else None
    offsets = _read_offsets(rows, spec.offset) if spec.offset else None
    used_rows = rows.finalize_rows()
    offsets = None if offsets is None else used_rows.take(offsets)
    response, design = used_rows.take(response), covariates.build_design(used_rows, intercept=True)
    instruments = (
        instrument_covariates.build_design(used_rows, intercept=True)
        if instrument_covariates
        else None
    )
    if not design.names:
        raise InvalidSpecification.from_message("The formula needs a term.", pointer="/covariates")
    check_request(spec, design.names, len(used_rows))
    equation_count = len((instruments or design).names)
    if equation_count < len(design.names):
        raise InvalidSpecification.from_message(
            f"The instruments give {equation_count} equations for {len(design.names)} "
            "coefficients; add instruments, and list the exogenous covariates among them.",
            pointer="/instruments",
        )
    if used_rows.sampling.observation_count <= equation_count:
        raise NotEstimable(f"{equation_count} equations need more than {equation_count} rows.")
    for checked_design in filter(None, (design, instruments)):
        scaled_matrix = fit_column_scaling(checked_design.matrix).transform(checked_design.matrix)
        require_full_rank(checked_design.names, scaled_matrix * np.sqrt(used_rows.weights)[:, None])
    if response.min() == response.max() and (offsets is None or not np.ptp(offsets)):
        raise NotEstimable.from_message(
            f"Column '{spec.outcome.value}' is constant.", column=spec.outcome.value
        )
    return Inputs(
        spec, used_rows, used_rows.summarize_sample(), response, design, instruments, offsets
    )


def _read_offsets(rows: Rows, expression: str) -> FloatArray:
    """Evaluate `expression` as a term: a missing cell excludes its row; log(0) is invalid."""
    (offsets,) = read_covariates(rows, f"I({normalize_expression(expression)})").values.values()
    assert isinstance(offsets, np.ndarray)
    return offsets


def _read_response(rows: Rows, spec: EstimatingEquationsAnalysis) -> FloatArray:
    column = spec.outcome.value
    response = rows.read_numbers(column)
    if spec.family == "binomial":
        message = f"Column '{column}' must lie from 0 to 1 for the binomial family"
        rows.mark_invalid((response < 0) | (response > 1), message, column)
    if spec.family == "poisson":
        rows.mark_invalid(
            response < 0, f"Column '{column}' is negative in the Poisson family", column
        )
    return response
