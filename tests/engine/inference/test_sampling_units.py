"""Variance, deletion and ties under each type of `Sampling`, against algebra and brute force."""

import numpy as np
import pytest

from elengine.core.progress import NULL_PROGRESS
from elengine.core.samples import RightCensoredSample, Sampling, to_cause_codes
from elengine.inference.exact_deletion import compute_exact_changes
from elengine.inference.variance import compute_sandwich_covariance, compute_sandwich_root
from elengine.models.equations.fitting import fit_equations
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fitting import (
    ModelSpecification,
    build_survival_data,
    fit_survival_model,
)
from elengine.solvers.dual import solve_dual

ROW_COUNT, CLUSTER_COUNT = 60, 20
RNG = np.random.default_rng(3)
COVARIATES = RNG.normal(size=(ROW_COUNT, 2))
TIMES = np.ceil(8 * RNG.exponential(size=ROW_COUNT) * np.exp(-COVARIATES[:, 0] / 2))
EVENT = RNG.random(ROW_COUNT) < 0.8
COUNTS = RNG.poisson(np.exp(1 + COVARIATES[:, 0] / 3)).astype(float)
FRACTIONAL_WEIGHTS = RNG.uniform(0.2, 1.7, ROW_COUNT)
CLUSTER_CODES = np.arange(ROW_COUNT) % CLUSTER_COUNT
SAMPLINGS = {
    "sampling weights": Sampling(FRACTIONAL_WEIGHTS, "sampling"),
    "clustered sampling weights": Sampling(FRACTIONAL_WEIGHTS, "sampling", CLUSTER_CODES),
    "clustered frequencies": Sampling(np.ceil(FRACTIONAL_WEIGHTS), "frequency", CLUSTER_CODES),
}


def fit_survival(sampling, rows=slice(None), model="cox"):
    sample = RightCensoredSample(TIMES, to_cause_codes(EVENT), sampling).select_rows(rows)
    strata = (np.arange(ROW_COUNT) % 2)[rows]
    data = build_survival_data(sample, strata, COVARIATES[rows], COVARIATES[rows, :0])
    return fit_survival_model(data, ModelSpecification(model))


def fit_poisson(sampling, rows=slice(None), is_overidentified=False):
    columns = np.column_stack([np.ones(ROW_COUNT), COVARIATES])[rows]
    instruments = columns if is_overidentified else None
    return fit_equations(
        "poisson", COUNTS[rows], columns[:, :2], instruments, sampling.select_rows(rows)
    )


def get_estimates(fit):
    return fit.regression.transform.transform_parameters(fit.objective.parameters)


@pytest.mark.parametrize(
    ("weight_type", "cluster_codes", "expected_variance"),
    [
        ("frequency", None, 2 * 1**2 + 1 * 2**2 + 3 * 4**2),
        ("sampling", None, 2**2 + 2**2 + 12**2),
        ("frequency", np.array([2, 0, 2]), (2 + 12) ** 2 + 2**2),
        ("sampling", np.array([2, 0, 2]), (2 + 12) ** 2 + 2**2),
    ],
)
def test_sandwich_sums_squares_of_unit_totals(weight_type, cluster_codes, expected_variance):
    influences = np.array([[1.0], [-2.0], [4.0]])
    sampling = Sampling(np.array([2.0, 1.0, 3.0]), weight_type, cluster_codes)

    assert compute_sandwich_covariance(influences, sampling).item() == expected_variance
    assert compute_sandwich_root(influences, sampling).item() ** 2 == pytest.approx(
        expected_variance
    )


def test_efron_ties_count_rows_under_sampling_weights():
    risk_sets = fit_survival(SAMPLINGS["sampling weights"]).data.risk_sets
    parameters = np.array([0.7, -0.4])
    predictor = risk_sets.covariates @ parameters
    risks = risk_sets.weights * np.exp(predictor)
    expected_value = risk_sets.event_weights @ predictor
    for jump in range(len(risk_sets.jumps)):
        is_tied = risk_sets.event & (risk_sets.last_jump == jump)
        is_at_risk = (risk_sets.first_jump <= jump) & (jump <= risk_sets.last_jump)
        fractions = np.arange(is_tied.sum()) / is_tied.sum()
        total_risks = risks[is_at_risk].sum() - fractions * risks[is_tied].sum()
        expected_value -= risk_sets.weights[is_tied].mean() * np.log(total_risks).sum()

    assert PartialLikelihood(risk_sets, True, parameters).value == pytest.approx(expected_value)


@pytest.mark.parametrize("fit_model", [fit_survival, fit_poisson])
def test_robust_variance_is_invariant_to_the_scale_of_sampling_weights(fit_model):
    fit, scaled_fit = (
        fit_model(Sampling(scale * FRACTIONAL_WEIGHTS, "sampling")) for scale in (1, 0.01)
    )

    assert get_estimates(scaled_fit) == pytest.approx(get_estimates(fit))
    assert scaled_fit.regression.robust_variance == pytest.approx(fit.regression.robust_variance)


@pytest.mark.parametrize("sampling", SAMPLINGS.values(), ids=SAMPLINGS)
@pytest.mark.parametrize(
    ("fit_model", "options"),
    [
        (fit_survival, {}),
        (fit_survival, {"model": "proportional_odds"}),
        (fit_poisson, {}),
        (fit_poisson, {"is_overidentified": True}),
    ],
)
def test_exact_deletion_equals_refits_without_each_unit(fit_model, options, sampling):
    fit = fit_model(sampling, **options)
    unit_codes = sampling.cluster_codes
    if unit_codes is None:
        unit_codes = np.arange(ROW_COUNT)
        if fit_model is fit_survival:  # the objective's rows are sorted by time
            unit_codes = np.full(ROW_COUNT, -1)
            unit_codes[fit.data.risk_sets.sample_indices] = np.arange(len(fit.data.risk_sets))
    expected_changes = [
        get_estimates(fit) - get_estimates(fit_model(sampling, unit_codes != code, **options))
        for code in range(unit_codes.max() + 1)
    ]

    with np.errstate(all="ignore"):
        changes = compute_exact_changes(fit.objective, NULL_PROGRESS)

    assert fit.regression.transform.transform_changes(changes) == pytest.approx(
        np.array(expected_changes), abs=1e-6
    )


@pytest.mark.parametrize("sampling", SAMPLINGS.values(), ids=SAMPLINGS)
@pytest.mark.parametrize(
    ("fit_model", "options"), [(fit_survival, {}), (fit_poisson, {"is_overidentified": True})]
)
def test_derivatives_match_finite_differences(fit_model, options, sampling):
    objective = fit_model(sampling, **options).objective.move_parameters(np.array([0.02, -0.03]))
    derivatives, step = objective.derivatives, 1e-5

    assert objective.weights @ objective.compute_scores() == pytest.approx(derivatives.gradient)
    for index, axis in enumerate(np.eye(2)):
        forward, backward = (objective.move_parameters(sign * step * axis) for sign in (1, -1))
        assert derivatives.gradient[index] == pytest.approx(
            (forward.value - backward.value) / (2 * step), rel=1e-5
        )
        assert derivatives.information[index] == pytest.approx(
            (backward.derivatives.gradient - forward.derivatives.gradient) / (2 * step), rel=1e-5
        )


def test_overidentification_statistic_uses_cluster_totals():
    fit = fit_poisson(SAMPLINGS["clustered sampling weights"], is_overidentified=True)
    terms = fit.objective.estimating_functions * FRACTIONAL_WEIGHTS[:, None]
    totals = terms.reshape(-1, CLUSTER_COUNT, 3).sum(axis=0)

    assert fit.overidentification_statistic == pytest.approx(
        solve_dual(totals, np.ones(CLUSTER_COUNT)).statistic
    )
