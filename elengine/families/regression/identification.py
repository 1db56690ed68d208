"""The check that the risk sets of a transformation model identify every coefficient."""

import numpy as np

from elengine.columns.design import require_full_rank
from elengine.columns.rank import COLLINEARITY_TOLERANCE
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import ErrorDetail, InvalidData
from elengine.core.products import iter_row_blocks
from elengine.models.transformation.fitting import SurvivalData
from elengine.models.transformation.risk_sets import RiskSetData
from elengine.models.transformation.subdistribution_risk_sets import SubdistributionRiskSets
from elengine.solvers.linalg import compute_inverse_root


def require_variation_within_risk_sets(
    data: SurvivalData,
    coefficient_names: list[str],
    scale_covariates: FloatArray,
    strata_noun: str = "strata",
) -> None:
    """Raise `InvalidData` naming each column that is constant or collinear in every risk set.

    The baseline L absorbs a constant in each block of risk sets that share rows: a stratum, or a
    period that no row crosses. Rows that are never at risk at an event time do not count.
    """
    risk_sets = data.risk_sets
    if isinstance(risk_sets, SubdistributionRiskSets):
        block_starts, reference_rows = np.zeros(1, int), _find_subdistribution_references(risk_sets)
    else:
        block_starts = _find_block_starts(risk_sets)
        reference_rows = block_starts.repeat(np.diff(block_starts, append=len(risk_sets)))
    if len(block_starts) > np.count_nonzero(risk_sets.jumps.is_stratum_start):
        message_suffix = " within every risk set"
    else:
        message_suffix = f" within {strata_noun}" if len(block_starts) > 1 else ""
    error_details: list[ErrorDetail] = []
    covariate_count = data.covariates.shape[1]
    for names, scaling, matrix, columns in (
        (coefficient_names[:covariate_count], data.scaling, data.covariates, risk_sets.covariates),
        (
            coefficient_names[covariate_count:],
            data.scale_covariate_scaling,
            scale_covariates,
            risk_sets.scale_covariates,
        ),
    ):
        if not names:
            continue
        if scaling.orthogonalizer is not None:
            columns = scaling.standardize_columns(matrix, risk_sets.sample_indices)
        if _has_clear_full_rank(columns, reference_rows):
            continue
        try:
            require_full_rank(names, columns - columns[reference_rows], message_suffix)
        except InvalidData as error:
            error_details += error.error_details
    if error_details:
        raise InvalidData.from_details(error_details)


def _has_clear_full_rank(columns: FloatArray, reference_rows: IntArray) -> bool:
    """Return whether `columns` minus their `reference_rows` need no QR decomposition to pass."""
    gram_matrix = np.zeros((columns.shape[1], columns.shape[1]))
    for rows in iter_row_blocks(columns):
        differences = columns[rows] - columns.take(reference_rows[rows], axis=0)
        gram_matrix += differences.T @ differences
    return compute_inverse_root(gram_matrix, COLLINEARITY_TOLERANCE) is not None


def _find_block_starts(risk_sets: RiskSetData) -> IntArray:
    """Return the indices of the rows from which on no row shares a jump with an earlier row."""
    earliest_entries = np.minimum.accumulate(risk_sets.first_jump[::-1])[::-1]
    return np.flatnonzero(np.append(True, earliest_entries[1:] > risk_sets.last_jump[:-1]))


def _find_subdistribution_references(risk_sets: SubdistributionRiskSets) -> IntArray:
    """Return the row that each row is compared with: the last, or itself if it is never at risk.

    The first risk set holds every row except those that are censored before it.
    """
    is_at_risk = risk_sets.next_jump > 0
    is_at_risk[risk_sets.competing_rows] = True
    return np.where(is_at_risk, len(risk_sets) - 1, np.arange(len(risk_sets)))
