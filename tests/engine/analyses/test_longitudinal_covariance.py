"""The default covariances of the longitudinal kinds, against dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import elengine
from elengine import pipeline
from elengine.registry import KINDS
from tests.engine.analyses.test_robust_longitudinal_model import build_design_matrix
from tests.support.longitudinal_data import COMMON_FIELDS, DenseMixedModel, make_cohort

MIXED_SPEC = COMMON_FIELDS | {"kind": "longitudinal_model", "max_knots": 6}
ROBUST_SPEC = COMMON_FIELDS | {"kind": "robust_longitudinal_model", "interior_knots": 1}
LEAST_SQUARES_SPEC = ROBUST_SPEC | {"loss": {"type": "least_squares"}}


def get_values(result, field):
    """Return `field` for the coefficients, followed by the curve's points."""
    return np.array([*(entry[field] for entry in result["coefficients"]), *result["curve"][field]])


def test_adjusted_variance_averages_over_the_smoothing():
    table, variance = make_cohort(1), {"residual": 1.0, "random_effects": [[1.0]]}

    result = elengine.analyze(table, MIXED_SPEC | {"variance": variance})

    log_weights, squared_errors = [], []
    for smoothing in result["smoothing"] * np.logspace(-5, 5, 61):
        model = DenseMixedModel.from_table(table, result["knots"], smoothing, variance)
        estimates, precision, _ = model.fit()
        changes = estimates - get_values(result, "estimate")
        squared_errors.append(np.linalg.inv(precision).diagonal() + changes**2)
        log_weights.append(-(model.compute_deviance() + np.log(smoothing)) / 2)
    weights = np.exp(log_weights - np.max(log_weights))
    expected_variances = weights @ squared_errors / weights.sum()
    assert_allclose(get_values(result, "std_error") ** 2, expected_variances, 1e-4)
    assert result["curve"]["df"] is None


def test_balanced_design_has_the_analysis_of_variance_df():
    rng = np.random.default_rng(0)
    subjects = np.arange(12).repeat(4)
    table = {
        "id": subjects,
        "t": np.tile(np.arange(4.0), 12),
        "x": subjects % 2,
        "y": 2 * rng.normal(size=12)[subjects] + rng.normal(size=48),
    }
    subject_means = table["y"].reshape(12, 4).mean(axis=1)
    expected = stats.ttest_ind(subject_means[1::2], subject_means[::2])

    (coefficient,) = elengine.analyze(table, MIXED_SPEC | {"covariates": "x", "smoothing": 1e9})[
        "coefficients"
    ]

    assert coefficient["df"] == pytest.approx(10, rel=1e-3)
    assert coefficient["p_value"] == pytest.approx(expected.pvalue, rel=1e-3)
    expected_limits = list(expected.confidence_interval())
    assert list(coefficient["interval"].values()) == pytest.approx(expected_limits, rel=1e-3)


@pytest.mark.parametrize("subject_count", [6, 40])
def test_corrected_sandwich_equals_the_subject_jackknife(subject_count):
    table = make_cohort(2, subject_count, last_visit_count=20)
    design, response = build_design_matrix(table, 1), table["y"].to_numpy()
    contrasts = np.vstack([np.eye(7)[:2], design[:3] * (np.arange(7) >= 2)])
    masks = [(table["id"] == subject).to_numpy() for subject in table["id"].unique()]
    estimates = np.linalg.lstsq(design, response)[0]
    changes = [np.linalg.lstsq(design[~mask], response[~mask])[0] - estimates for mask in masks]
    row_terms = (contrasts @ np.linalg.pinv(design)) ** 2
    terms = np.array([row_terms[:, mask].sum(axis=1) for mask in masks])
    expected_df = np.minimum(terms.sum(axis=0) ** 2 / (terms**2).sum(axis=0), subject_count - 1)
    expected_errors = np.linalg.norm(changes @ contrasts.T, axis=0)

    result = elengine.analyze(table, LEAST_SQUARES_SPEC | {"curve_at": table["t"][:3].tolist()})

    assert_allclose(get_values(result, "std_error"), expected_errors)
    assert_allclose(get_values(result, "df"), expected_df)
    half_widths = np.subtract(result["curve"]["upper"], result["curve"]["estimate"])
    assert_allclose(half_widths, (stats.t.ppf(0.975, expected_df) * expected_errors)[2:])


@pytest.mark.parametrize("probability", [0.5, 0.8])
def test_quantile_standard_error_matches_the_asymptotic_value(probability):
    rng = np.random.default_rng(0)
    table = dict(zip("txzy", rng.normal(size=(4, 20_000)), strict=True)) | {"id": np.arange(20_000)}
    loss = {"type": "quantile", "probability": probability}

    coefficient, _ = elengine.analyze(table, ROBUST_SPEC | {"loss": loss})["coefficients"]

    density = stats.norm.pdf(stats.norm.ppf(probability))
    expected_error = np.sqrt(probability * (1 - probability) / 20_000) / density
    assert coefficient["std_error"] == pytest.approx(expected_error, rel=0.08)


def test_empirical_likelihood_is_divided_by_the_variance_inflation():
    table, spec = make_cohort(3, 20), LEAST_SQUARES_SPEC | {"empirical_likelihood": True}

    corrected, textbook = (
        elengine.analyze(table, spec | {"covariance": covariance})["coefficients"][1]
        for covariance in ("corrected_sandwich", "sandwich")
    )

    inflation = (corrected["std_error"] / textbook["std_error"]) ** 2
    statistic = textbook["empirical_likelihood"]["statistic"] / inflation
    assert corrected["empirical_likelihood"]["p_value"] == pytest.approx(
        stats.f.sf(statistic, 1, corrected["df"])
    )


@pytest.mark.parametrize(
    ("spec", "default_phrase"),
    [(MIXED_SPEC, "adjusted for the estimated"), (ROBUST_SPEC, "corrected for leverage")],
)
def test_result_without_covariance_field_is_described_as_textbook(spec, default_phrase):
    result = elengine.analyze(make_cohort(4), spec)

    def describe_method():
        return " ".join(KINDS[spec["kind"]].present_result(*pipeline.load_result(result)).method)

    assert default_phrase in describe_method()
    del result["covariance"], result["provenance"]["analysis"]["covariance"]
    assert default_phrase not in describe_method()


@pytest.mark.parametrize("cycle_count", [1, 14])
def test_pruned_knot_search_finds_the_minimum_criterion(cycle_count):
    rng = np.random.default_rng(0)
    times = rng.random(600)
    table = {"t": times, "y": np.sin(2 * np.pi * cycle_count * times) + rng.normal(0, 0.3, 600)}
    spec = {
        "kind": "robust_longitudinal_model",
        "outcome": {"value": "y"},
        "time": "t",
        "loss": {"type": "least_squares"},
    }
    criteria = [
        elengine.analyze(table, spec | {"interior_knots": count})["knot_search"]["criterion"][0]
        for count in range(61)
    ]

    result = elengine.analyze(table, spec | {"max_interior_knots": 60})

    assert result["interior_knots"] == np.argmin(criteria)
    assert len(result["knot_search"]["criterion"]) < 61
