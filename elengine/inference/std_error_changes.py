"""The first-order effect of deleting each unit on a regression coefficient and its variance."""

import math

import numpy as np

from elengine.core.samples import Sampling
from elengine.inference.exact_deletion import DIFFERENCE_STEP, find_finite_maximum
from elengine.inference.profiles import RegressionFit
from elengine.inference.set_deletion import UnitChanges
from elengine.inference.variance import compute_unit_totals
from elengine.solvers.newton_raphson import DECREMENT_TOLERANCE


def compute_coefficient_changes(
    fit: RegressionFit, index: int, units: Sampling, has_sandwich: bool
) -> UnitChanges:
    """Return the changes in coefficient `index` and its standard error on deleting each of `units`.

    A deletion removes the unit's information, and moves the estimate at which the others' is
    evaluated. For the contrast c and the inverse information V, both effects are derivatives
    along Vc, so one perturbed fit gives them for all units.
    """
    objective, contrast = fit.objective, fit.transform.contrasts[index]
    influences, frequencies = compute_unit_totals(fit.influences, units)
    dfbeta, axis = influences @ contrast, fit.optimum.variance @ contrast
    variance_axis = (frequencies * dfbeta) @ influences if has_sandwich else axis
    variance = float(variance_axis @ contrast)
    variance_changes = -(dfbeta**2) * has_sandwich
    step = DIFFERENCE_STEP / math.sqrt(axis @ contrast) if axis @ contrast > 0 else math.nan
    if math.isfinite(step) and (
        perturbed_fit := find_finite_maximum(
            objective.move_parameters(step * axis), np.empty((len(axis), 0)), DECREMENT_TOLERANCE
        )
    ):
        perturbed = perturbed_fit.objective
        unit_information = compute_unit_totals(fit.scores - perturbed.compute_scores(), units)[0]
        gradient = (
            perturbed.derivatives.information - objective.derivatives.information
        ) @ variance_axis
        if has_sandwich:  # the other units' scores move with the estimate
            gradient = gradient + (frequencies * dfbeta) @ unit_information
        information_changes = (unit_information @ variance_axis + influences @ gradient) / step
        variance_changes = variance_changes + (1 + has_sandwich) * information_changes
    scale, std_error = float(fit.transform.scales[index]), np.sqrt(variance)
    return UnitChanges(
        -scale * dfbeta, scale * variance_changes / (2 * std_error), float(scale * std_error)
    )
