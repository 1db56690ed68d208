"""Each cluster's share of the information of the Fine–Gray likelihood, with G held fixed."""

from dataclasses import replace

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.inference.cluster_sandwich import ClusterLeverages
from elengine.inference.profiles import RegressionFit
from elengine.models.transformation.cluster_information import (
    JumpMoments,
    build_cox_leverages,
    fill_leverages,
)
from elengine.models.transformation.fine_gray import FineGrayLikelihood
from elengine.models.transformation.risk_sums import RiskArrays


def build_fine_gray_leverages(fit: RegressionFit) -> ClusterLeverages | None:
    """Return the clusters' leverages; None if no estimate is finite.

    A row's follow-up counts as in Cox's model. So does its time after a competing event, once the
    jumps are reversed.
    """
    objective = fit.objective
    assert isinstance(objective, FineGrayLikelihood)
    if (followed := build_cox_leverages(fit)) is None:
        return None
    risk_sets, sampling = objective.risk_sets, objective.sampling
    jump_count, rows = len(risk_sets.jumps), risk_sets.competing_rows
    has_later_jump = risk_sets.next_jump[rows] < jump_count
    rows = rows[has_later_jump][::-1]
    indices = objective.indices._replace(
        first_jump=np.zeros(len(rows), np.int64),
        last_jump=jump_count - 1 - risk_sets.next_jump[rows],
    )
    relative_risks = objective.competing_risks[has_later_jump][::-1].copy()
    risks = RiskArrays(np.zeros(len(rows)), relative_risks, *np.zeros((2, jump_count)))
    means = objective.means[::-1] @ followed.axes
    moments = JumpMoments(objective.competing_hazards[::-1].copy(), means, np.zeros(means.shape))
    covariates = risk_sets.covariates[rows] @ followed.axes
    weights = sampling.observation_weights if sampling.cluster_codes is None else sampling.weights

    def add_leverages(block_indices: IntArray, blocks: FloatArray) -> None:
        followed.add_leverages(block_indices, blocks)
        later_blocks = np.empty(blocks.shape)
        fill_leverages(
            indices, risks, moments, covariates, weights[rows], block_indices[rows], later_blocks
        )
        blocks += later_blocks

    return replace(followed, add_leverages=add_leverages)
