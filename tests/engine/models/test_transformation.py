"""Links and likelihoods of transformation models, against finite differences and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from elengine.core.progress import NULL_PROGRESS
from elengine.core.samples import RightCensoredSample, Sampling, to_cause_codes
from elengine.inference.exact_deletion import compute_exact_changes
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fitting import (
    ModelSpecification,
    build_survival_data,
    fit_survival_model,
)
from elengine.models.transformation.links import LINKS
from elengine.models.transformation.modified_profile import maximize_modified_profile
from elengine.models.transformation.nonparametric import (
    NonparametricLikelihood,
    build_initial_likelihood,
)
from elengine.solvers.newton_raphson import maximize_objective
from elengine.solvers.tridiagonal import factor_tridiagonal
from tests.support.regression_data import make_survival_table

LINK_DEFINITIONS = {
    "cox": lambda x, _: x,
    "proportional_odds": lambda x, _: np.log1p(x),
    "gamma_frailty": lambda x, b: np.log1p(b * x) / b,
    "inverse_gaussian_frailty": lambda x, b: (np.sqrt(1 + 2 * b * x) - 1) / b,
    "box_cox": lambda x, power: ((1 + x) ** power - 1) / power,
    "probit": lambda x, _: -np.log(special.ndtr(-np.log(x))),
    "positive_stable_frailty": lambda x, index: x**index,
}
ESTIMABLE_LINKS = [name for name, link in LINKS.items() if link.bounds]
LINK_PARAMETER_CASES = [
    *((name, 1.0) for name in LINKS),
    *((name, value) for name in ESTIMABLE_LINKS for value in (0.001, 0.4, 3.0)),
    ("positive_stable_frailty", 0.4),
]
LOG_GRID = np.linspace(-6, 5, 23)


def compute_central_difference(function, step=1e-5):
    return (function(step) - function(-step)) / (2 * step)


def prepare_model_data(table, with_scale_covariate=False, without_entry_and_strata=False):
    entry = None if without_entry_and_strata else table.entry.to_numpy()
    sample = RightCensoredSample(
        table.t.to_numpy(),
        to_cause_codes(table.d.to_numpy()),
        Sampling(1.0 * table["count"].to_numpy()),
        entry,
    )
    covariates = table[["x", "arm"]].to_numpy(float)
    strata = None if without_entry_and_strata else table.site.to_numpy()
    return build_survival_data(
        sample, strata, covariates, covariates[:, 1 : 1 + with_scale_covariate]
    )


@pytest.mark.parametrize(("name", "parameter"), LINK_PARAMETER_CASES)
def test_link_matches_its_definition_derivatives_and_inverse(name, parameter):
    link = LINKS[name]
    terms = link.compute_terms(LOG_GRID, parameter)

    def differentiate_field(field):
        return compute_central_difference(
            lambda step: getattr(link.compute_terms(LOG_GRID + step, parameter), field)
        )

    assert terms.cumulative == pytest.approx(
        LINK_DEFINITIONS[name](np.exp(LOG_GRID), parameter), rel=1e-6
    )
    assert terms.hazard == pytest.approx(differentiate_field("cumulative"), rel=1e-7)
    assert terms.log_hazard == pytest.approx(np.log(terms.hazard))
    assert terms.slope == pytest.approx(differentiate_field("log_hazard"), abs=1e-7)
    assert terms.second_derivative == pytest.approx(differentiate_field("slope"), abs=1e-7)
    assert link.compute_inverse(terms.cumulative, parameter) == pytest.approx(
        np.exp(LOG_GRID), rel=1e-9
    )


@pytest.mark.parametrize("name", ESTIMABLE_LINKS)
@pytest.mark.parametrize("parameter", [1e-4, 0.02, 0.9])
def test_derivatives_in_the_link_parameter_match_finite_differences(name, parameter):
    link = LINKS[name]

    def compute_terms(step):
        return link.compute_terms(LOG_GRID, parameter + step)

    def compute_parameter_terms(step):
        return link.compute_parameter_terms(LOG_GRID, parameter + step, compute_terms(step))

    for field, compute_source, source_field in [
        ("cumulative", compute_terms, "cumulative"),
        ("log_hazard", compute_terms, "log_hazard"),
        ("slope", compute_terms, "slope"),
        ("cumulative_second_derivative", compute_parameter_terms, "cumulative"),
        ("log_hazard_second_derivative", compute_parameter_terms, "log_hazard"),
    ]:
        expected = compute_central_difference(
            lambda step, evaluate=compute_source, source_field=source_field: getattr(
                evaluate(step), source_field
            ),
            1e-6,
        )
        assert getattr(compute_parameter_terms(0), field) == pytest.approx(
            expected, rel=1e-6, abs=1e-8
        ), field


@pytest.mark.parametrize("name", ESTIMABLE_LINKS)
def test_links_are_continuous_at_a_parameter_of_zero(name):
    link = LINKS[name]
    at_zero, near_zero = (
        link.compute_parameter_terms(LOG_GRID, parameter, link.compute_terms(LOG_GRID, parameter))
        for parameter in (0.0, 1e-12)
    )

    for field, values in vars(at_zero).items():
        assert values == pytest.approx(getattr(near_zero, field), rel=1e-8, abs=1e-9), field


@pytest.mark.parametrize("name", [name for name in LINKS if name != "positive_stable_frailty"])
def test_profile_derivatives_match_finite_differences(name):
    risk_set_data = prepare_model_data(
        make_survival_table(60, tied=True), with_scale_covariate=True
    ).risk_sets
    initial_likelihood = build_initial_likelihood(
        risk_set_data, LINKS[name], 0.5 if name in ESTIMABLE_LINKS else 1.0
    )
    parameters = np.array([1.0, 0.3, 0.2, 0.5][: 3 + (name in ESTIMABLE_LINKS)])
    model = (
        replace(initial_likelihood.model, parameter=None)
        if name in ESTIMABLE_LINKS
        else initial_likelihood.model
    )
    free_directions = np.empty((len(parameters), 0))

    def maximize_profile(change, model=model):
        return maximize_objective(
            NonparametricLikelihood(model, parameters + change, initial_likelihood.increments),
            free_directions,
            1e-22,
        ).objective

    objective = maximize_profile(0)
    for index, axis in enumerate(np.eye(len(parameters))):
        forward, backward = maximize_profile(1e-4 * axis), maximize_profile(-1e-4 * axis)
        value_difference, gradient_difference = (
            forward.value - backward.value,
            backward.derivatives.gradient - forward.derivatives.gradient,
        )
        assert objective.derivatives.gradient[index] == pytest.approx(
            value_difference / 2e-4, rel=1e-6, abs=1e-6
        )
        assert objective.derivatives.information[index] == pytest.approx(
            gradient_difference / 2e-4, rel=1e-6, abs=1e-6
        )
    assert objective.weights @ objective.compute_scores() == pytest.approx(
        objective.derivatives.gradient
    )


def compute_partial_likelihood(table, linear_predictor, efron):
    """Compute the log partial likelihood of an unweighted `table`, one event time at a time."""
    log_likelihood, (time, entry, event, site) = (
        0.0,
        (table[name].to_numpy() for name in ["t", "entry", "d", "site"]),
    )
    for event_time, stratum in set(zip(time[event], site[event], strict=True)):
        at_risk = (entry < event_time) & (time >= event_time) & (site == stratum)
        is_tied = at_risk & event & (time == event_time)
        fractions = efron * np.arange(is_tied.sum()) / is_tied.sum()
        log_untied_risk, log_tied_risk = (
            np.logaddexp.reduce(linear_predictor[mask]) for mask in (at_risk & ~is_tied, is_tied)
        )
        log_denominators = np.logaddexp(log_untied_risk, log_tied_risk + np.log1p(-fractions))
        log_likelihood += linear_predictor[is_tied].sum() - log_denominators.sum()
    return log_likelihood


@pytest.mark.parametrize("efron", [True, False])
@pytest.mark.parametrize(
    ("weight_multiplier", "coefficient_scale"), [(1, 1.0), (1, 40.0), (1, -3000.0), (40, 1.0)]
)
def test_partial_likelihood_matches_definition_with_extreme_risks_and_ties(
    efron, weight_multiplier, coefficient_scale
):
    table = make_survival_table(80, tied=True)
    table["count"] *= weight_multiplier
    model_data, parameters = prepare_model_data(table), coefficient_scale * np.array([1.0, 0.4])
    repeated = table.loc[table.index.repeat(table["count"])]
    covariates = model_data.scaling.transform(repeated[["x", "arm"]].to_numpy(float))

    def compute_reference_value(change):
        return compute_partial_likelihood(repeated, covariates @ (parameters + change), efron)

    with np.errstate(all="ignore"):
        objective = PartialLikelihood(model_data.risk_sets, efron, parameters)
        gradient = [
            compute_central_difference(
                lambda step, axis=axis: compute_reference_value(step * axis), 1e-4
            )
            for axis in np.eye(2)
        ]
        information_rows = [
            compute_central_difference(
                lambda step, axis=axis: (
                    -objective.move_parameters(step * axis).derivatives.gradient
                ),
                1e-4,
            )
            for axis in np.eye(2)
        ]
        assert objective.value == pytest.approx(compute_reference_value(0), rel=1e-12)
        assert objective.derivatives.gradient == pytest.approx(gradient, rel=1e-6)
        assert objective.weights @ objective.compute_scores() == pytest.approx(gradient, rel=1e-6)
        assert objective.derivatives.information == pytest.approx(
            np.array(information_rows), rel=1e-5, abs=1e-7
        )


def test_tridiagonal_solve_and_inverse_diagonal_match_dense_matrix():
    diagonal, coupling, right_hand_side = np.random.default_rng(0).random((3, 9))
    coupling[[0, 4]] = 0
    difference_matrix = np.eye(9) - np.eye(9, k=-1)
    dense_matrix = np.diag(diagonal) + difference_matrix.T @ np.diag(coupling) @ difference_matrix

    factorization = factor_tridiagonal(diagonal, coupling, diagonal)

    assert factorization.solve(right_hand_side) == pytest.approx(
        np.linalg.solve(dense_matrix, right_hand_side)
    )
    assert factorization.compute_inverse_diagonal() == pytest.approx(
        np.linalg.inv(dense_matrix).diagonal()
    )


@pytest.mark.parametrize("span", [None, 3, 1000])
def test_modified_profile_equals_breslow_estimate_for_proportional_hazards(span):
    model_data = prepare_model_data(
        make_survival_table(70, model="cox"), without_entry_and_strata=True
    )
    fitted = maximize_objective(
        build_initial_likelihood(model_data.risk_sets, LINKS["cox"], 1.0)
    ).objective
    breslow = fit_survival_model(model_data, ModelSpecification(efron=False)).objective

    estimate = maximize_modified_profile(fitted, model_data.covariate_means, span, NULL_PROGRESS)

    assert estimate == pytest.approx(breslow.parameters, rel=1e-6)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("model", ["cox", "proportional_odds", "probit"])
def test_series_expansion_deletion_matches_refits_within_tolerance(model, tied):
    table = make_survival_table(2500, tied=tied, model=model)
    model_data = prepare_model_data(table)
    with np.errstate(all="ignore"):
        objective = fit_survival_model(model_data, ModelSpecification(model)).objective
        changes = compute_exact_changes(objective, NULL_PROGRESS)

    for index in range(5, len(changes), 125):
        counts = table["count"] - (table.index == model_data.risk_sets.sample_indices[index])
        refit = fit_survival_model(
            prepare_model_data(table.assign(count=counts)[counts > 0]), ModelSpecification(model)
        )
        refit_parameters = (
            refit.regression.transform.transform_parameters(refit.objective.parameters)
            * model_data.scaling.scales
        )
        error = objective.parameters - refit_parameters - changes[index]
        assert error @ objective.derivatives.information @ error < 1e-5**2
