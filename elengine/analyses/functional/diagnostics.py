"""Case-deletion influence diagnostics for a `functional` result."""

from collections.abc import Sequence

import numpy as np

from elengine.analyses.functional.prepare import Inputs
from elengine.analyses.functional.result import (
    FunctionalCases,
    FunctionalDiagnostics,
    FunctionalInfluentialRow,
)
from elengine.core.samples import RightCensoredSample
from elengine.families.survival.prepare import find_fitted_rows
from elengine.inference.influence import compute_empirical_cook_distance, find_largest_indices
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.estimands.deletion import EstimandDeletion
from elengine.models.estimands.single import InferenceMethod

# A change below this fraction of the estimate is rounding error.
RELATIVE_CHANGE_TOLERANCE = 1e-13


def compute_diagnostics(
    inputs: Inputs, parameter_estimates: Sequence[ParameterEstimate], method: InferenceMethod
) -> FunctionalDiagnostics:
    """Return each row's exact DFBETA and empirical Cook distance for `parameter_estimates`."""
    assert isinstance(inputs.censored_sample, RightCensoredSample)
    assert inputs.fit is not None
    is_fitted = find_fitted_rows(inputs.censored_sample, inputs.fit)
    fitted_sample = inputs.censored_sample.select_rows(is_fitted)
    deletion = EstimandDeletion(fitted_sample, inputs.fit.risk_table, method)
    weights = inputs.used_rows.sampling.require_frequency_weights()
    estimates = np.array([item.estimate for item in parameter_estimates])
    is_smooth = np.array([item.functional.type != "quantile" for item in parameter_estimates])
    has_influence = (
        np.isfinite(estimates) & is_smooth & (fitted_sample.sampling.observation_count > 1)
    )
    dfbeta = np.full((len(weights), len(parameter_estimates)), np.nan)
    for parameter_index in has_influence.nonzero()[0]:
        changes = np.zeros(len(weights))
        changes[is_fitted] = deletion.compute_dfbeta(parameter_estimates[parameter_index])
        max_change = np.fmax.reduce(np.abs(changes))
        dfbeta[:, parameter_index] = changes * (
            max_change > RELATIVE_CHANGE_TOLERANCE * abs(estimates[parameter_index])
        )
    cook_distances = np.full(len(weights), np.nan)
    if has_influence.any():
        cook_distances = compute_empirical_cook_distance(dfbeta[:, has_influence], weights)
    row_numbers, ids = inputs.used_rows.get_row_numbers(), inputs.used_rows.get_ids()
    return FunctionalDiagnostics(
        cases=FunctionalCases(
            row=row_numbers, id=ids, dfbeta=dfbeta, empirical_cook_distance=cook_distances
        ),
        most_influential=[
            FunctionalInfluentialRow(
                row=row_numbers[case_index],
                id=None if ids is None else ids[case_index],
                empirical_cook_distance=cook_distances[case_index],
                estimates_without=(estimates - dfbeta[case_index]).tolist(),
            )
            for case_index in find_largest_indices(cook_distances)
        ],
    )
