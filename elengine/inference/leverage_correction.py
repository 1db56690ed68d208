"""Sandwich variances that are corrected for the leverage of each independent unit."""

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.products import compute_gram_matrix
from elengine.inference.influence import compute_quadratic_forms
from elengine.inference.profiles import RegressionFit
from elengine.inference.reference_distribution import ReferenceDistribution, compute_effective_count
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.solvers.linalg import invert_gram_matrix

# A unit whose leverage is within this of 1 is fitted exactly, and has no residual to correct.
FULL_LEVERAGE_TOLERANCE = 1e-8


def calibrate_by_row_leverage(
    fit: RegressionFit, design: FloatArray, variances: FloatArray
) -> RegressionCalibration:
    """Return the HC3 variance (MacKinnon and White 1985), with each coefficient's t distribution.

    The leverages are those of the independent rows of `design`, weighted by `variances`. The
    degrees of freedom are the effective number of rows that determine the coefficient.
    """
    sampling = fit.objective.sampling
    frequencies = sampling.require_frequency_weights()
    inverse = invert_gram_matrix(compute_gram_matrix(design, frequencies * variances))
    complements = 1 - variances * compute_quadratic_forms(design, inverse)
    inflations = 1 / np.where(complements < FULL_LEVERAGE_TOLERANCE, np.inf, complements) ** 2
    residual_df = sampling.observation_count - design.shape[1]
    return RegressionCalibration(
        compute_gram_matrix(fit.influences, frequencies * inflations),
        [
            ReferenceDistribution(
                min(residual_df, compute_effective_count(variances * terms**2, frequencies))
            )
            for terms in fit.transform.contrasts @ inverse @ design.T
        ],
        uncorrected_variance=fit.robust_variance,
    )
