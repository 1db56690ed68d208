"""Batched refits of Cox's and Fine and Gray's models without each unit, against ordinary refits."""

import numpy as np
import pytest

from elengine.core.progress import NULL_PROGRESS
from elengine.core.samples import RightCensoredSample, Sampling, to_cause_codes
from elengine.inference.case_deletion import select_cluster
from elengine.inference.exact_deletion import compute_exact_changes
from elengine.models.transformation.cluster_refits import BATCH_SIZE, refit_clusters
from elengine.models.transformation.fitting import (
    ModelSpecification,
    build_survival_data,
    fit_survival_model,
)
from elengine.solvers.newton_raphson import maximize_objective

ROW_COUNT, CLUSTER_COUNT = 3000, BATCH_SIZE + 9
RNG = np.random.default_rng(5)
COVARIATES = RNG.normal(size=(ROW_COUNT, 5))
TIMES = RNG.exponential(20, ROW_COUNT) * np.exp(-COVARIATES[:, 0] / 2)
CAUSES = to_cause_codes(RNG.random(ROW_COUNT) < 0.7)
CODES = RNG.integers(CLUSTER_COUNT, size=ROW_COUNT)
WEIGHTS = {"frequency": np.ceil(RNG.uniform(0, 2, ROW_COUNT)), "sampling": RNG.random(ROW_COUNT)}


def fit_cox(times, weight_type="frequency", efron=True, is_stratified=False, covariates=COVARIATES):
    """Return the likelihood at its maximum; a stratified sample has delayed entry too."""
    rows = np.arange(ROW_COUNT)
    entry = times * (rows % 3) / 3 if is_stratified else None
    sample = RightCensoredSample(
        times, CAUSES, Sampling(WEIGHTS[weight_type], weight_type, CODES), entry
    )
    strata = rows % 4 if is_stratified else None
    data = build_survival_data(sample, strata, covariates, covariates[:, :0])
    fit = fit_survival_model(data, ModelSpecification(efron=efron))
    return maximize_objective(fit.objective).objective


@pytest.mark.parametrize("is_stratified", [False, True])
@pytest.mark.parametrize("weight_type", WEIGHTS)
@pytest.mark.parametrize(("is_tied", "efron"), [(False, True), (True, True), (True, False)])
def test_batched_changes_match_ordinary_refits(is_tied, efron, weight_type, is_stratified):
    objective = fit_cox(np.ceil(TIMES) if is_tied else TIMES, weight_type, efron, is_stratified)
    sampling, initial_changes = objective.sampling, np.zeros((CLUSTER_COUNT, 5))

    changes = refit_clusters(
        objective,
        sampling,
        np.arange(CLUSTER_COUNT),
        initial_changes,
        3e-6,
        NULL_PROGRESS,
    )

    for code in range(0, CLUSTER_COUNT, 8):
        deleted = objective.delete_cluster(select_cluster(sampling, code), np.zeros(5))
        expected = objective.parameters - maximize_objective(deleted).objective.parameters
        error = changes[code] - expected
        assert error @ objective.derivatives.information @ error < 3e-6**2


def fit_fine_gray(times, weight_type):
    cause_codes = np.where(CAUSES, 1 + (np.arange(ROW_COUNT) % 3 == 0), 0).astype(CAUSES.dtype)
    sampling = Sampling(WEIGHTS[weight_type], weight_type, CODES)
    sample = RightCensoredSample(times, cause_codes, sampling, None, True)
    data = build_survival_data(sample, None, COVARIATES, COVARIATES[:, :0])
    fit = fit_survival_model(data, ModelSpecification("fine_gray", efron=False))
    return maximize_objective(fit.objective).objective


@pytest.mark.parametrize("has_clusters", [False, True])
@pytest.mark.parametrize("weight_type", WEIGHTS)
@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("fit_model", [fit_cox, fit_fine_gray])
def test_first_and_last_units_match_ordinary_refits(fit_model, is_tied, weight_type, has_clusters):
    objective = fit_model(np.ceil(TIMES) if is_tied else TIMES, weight_type)
    units = objective.sampling if has_clusters else objective.sampling.drop_clusters()
    rows = np.arange(-6, 2) % len(objective.weights)
    indices = units.cluster_codes[rows] if has_clusters else rows

    changes = refit_clusters(objective, units, indices, np.zeros((8, 5)), 3e-6, NULL_PROGRESS)

    is_refitted = has_clusters | (units.observation_counts[rows] == 1)
    assert is_refitted.any()
    assert np.isnan(changes[~is_refitted]).all()
    for index, change in zip(indices[is_refitted], changes[is_refitted], strict=True):
        deleted = objective.delete_cluster(select_cluster(units, index), np.zeros(5))
        error = change - objective.parameters + maximize_objective(deleted).objective.parameters
        assert error @ objective.derivatives.information @ error < 3e-6**2


def test_only_cluster_that_identifies_a_coefficient_has_no_change():
    covariates = np.column_stack([COVARIATES[:, :2], CODES == 7])

    changes = compute_exact_changes(fit_cox(TIMES, covariates=covariates), NULL_PROGRESS)

    assert np.flatnonzero(np.isnan(changes).any(axis=1)).tolist() == [7]


@pytest.mark.parametrize("weight", [10, 300])
@pytest.mark.parametrize("model", ["cox", "fine_gray"])
def test_heavy_censored_row_at_reference_level_matches_ordinary_refit(model, weight):
    covariates, weights = (COVARIATES[:, :2] > 0.5).astype(float), np.ones(ROW_COUNT)
    row = np.flatnonzero((TIMES > 50) & (CAUSES == 0) & ~covariates.any(axis=1))[0]
    weights[row] = weight
    is_fine_gray = model == "fine_gray"
    sample = RightCensoredSample(TIMES, CAUSES, Sampling(weights, "sampling"), None, is_fine_gray)
    data = build_survival_data(sample, None, covariates, covariates[:, :0])
    fit = fit_survival_model(data, ModelSpecification(model, efron=False))
    objective = maximize_objective(fit.objective).objective
    index = int(objective.weights.argmax())

    with np.errstate(all="ignore"):  # as in an analysis
        change = compute_exact_changes(objective, NULL_PROGRESS)[index]

    deleted = objective.delete_cluster(select_cluster(objective.sampling, index), np.zeros(2))
    error = change - objective.parameters + maximize_objective(deleted).objective.parameters
    assert error @ objective.derivatives.information @ error < 1e-5**2
