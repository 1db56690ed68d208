"""The model that a separated fit converges to, which determines its finite coefficients."""

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotConverged, NotEstimable
from elengine.core.products import compute_gram_matrix
from elengine.models.equations.fitting import EquationsFit, fit_equations
from elengine.solvers.newton_raphson import DIVERGENCE_STEP

# A row whose variance is below this fraction of the largest has reached its limit.
MIN_RELATIVE_VARIANCE = 1e-12
# The fraction of a column's sum of squares that earlier columns must leave unexplained.
COLLINEARITY_TOLERANCE = 1e-10


def fit_limiting_model(
    fit: EquationsFit, design: FloatArray
) -> tuple[EquationsFit, IntArray] | None:
    """Refit without the rows that the unbounded `fit` separates; return it and its column indices.

    The columns of `design` that become collinear are dropped; all have infinite coefficients.
    Return None if no coefficient is finite, or the remaining rows determine no fit.
    """
    equations, variances = fit.objective.equations, fit.objective.family_terms.first_derivatives
    rows = np.flatnonzero(
        (np.abs(equations.design @ fit.regression.optimum.step) < DIVERGENCE_STEP)
        & (variances > MIN_RELATIVE_VARIANCE * variances.max())
    )
    if fit.regression.is_infinite.all() or len(rows) == 0:
        return None
    sampling = equations.sampling.select_rows(rows)
    columns = _find_independent_columns(equations.design[rows], sampling.weights)
    if not 0 < len(columns) < sampling.observation_count or sampling.unit_count < 2:
        return None
    try:
        limiting_fit = fit_equations(
            equations.family,
            equations.response[rows],
            design[np.ix_(rows, columns)],
            None,
            sampling,
            None if equations.offsets is None else equations.offsets[rows],
        )
    except NotEstimable, NotConverged:
        return None
    return None if limiting_fit.regression.optimum.is_unbounded else (limiting_fit, columns)


def _find_independent_columns(matrix: FloatArray, weights: FloatArray) -> IntArray:
    """Return the indices of the columns of `matrix` that are not spanned by earlier ones."""
    gram_matrix = compute_gram_matrix(matrix, weights)
    is_independent = np.zeros(len(gram_matrix), bool)
    for index, sum_of_squares in enumerate(gram_matrix.diagonal().copy()):
        if (pivot := gram_matrix[index, index]) > COLLINEARITY_TOLERANCE * sum_of_squares:
            gram_matrix -= np.outer(gram_matrix[index] / pivot, gram_matrix[index])
            is_independent[index] = True
    return np.flatnonzero(is_independent)
