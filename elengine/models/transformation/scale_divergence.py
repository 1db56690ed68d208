"""Detects a likelihood that scale covariates make unbounded.

Each event adds log s, so with few events the likelihood can rise without limit as some rows' s
grows. Unlike separation, this has no limiting model, and the other coefficients mean nothing.
"""

import numpy as np

from elengine.core.errors import NotEstimable
from elengine.models.transformation.nonparametric import NonparametricLikelihood
from elengine.solvers.objective import Objective

# The ratio of the largest s to the smallest above which a rising likelihood is attributed to s.
MAX_SCALE_RATIO = 1_000


def reject_divergent_scales(objective: Objective) -> None:
    """Raise `NotEstimable` if the scales s have diverged at `objective`, which is no maximum."""
    assert isinstance(objective, NonparametricLikelihood)
    if np.max(objective.scales) > MAX_SCALE_RATIO * np.min(objective.scales):
        raise NotEstimable.from_message(
            "The likelihood keeps rising as the coefficients of scale_covariates grow, with scales "
            f"that already differ by a factor over {MAX_SCALE_RATIO:,}. The events are too few, or "
            "are separated by a covariate; remove terms from scale_covariates.",
            pointer="/scale_covariates",
        )
