"""Subjects, clusters and sampling weights in the regression kinds, against brute force."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import elengine
from elengine import pipeline
from elengine.inference import cluster_sandwich, exact_deletion
from tests.support.regression_data import (
    fit_estimating_equations,
    fit_transformation_model,
    get_coefficient_values,
    get_confidence_limits,
    make_glm_table,
    make_survival_table,
)

START_STOP = {"outcome": {"time": "t", "event": "d", "entry": "entry"}}
EMPIRICAL = {"inference": "empirical_likelihood"}


def make_clustered_table(row_count, cluster_count, tied=True):
    """Return rows for both kinds, with labels that do not appear in sorted order."""
    rng = np.random.default_rng(row_count)
    survival_table = make_survival_table(row_count, tied=tied, model="cox")
    table = make_glm_table(row_count, "poisson").join(survival_table.drop(columns=["x", "count"]))
    return table.assign(
        patient=[f"p{index}" for index in range(row_count, 0, -1)],
        hospital=[f"h{code}" for code in rng.permutation(row_count) % cluster_count],
        w=rng.uniform(1, 9, row_count),
    )


def fit_cox(table, **options):
    return fit_transformation_model(table, **START_STOP | options)


def fit_poisson(table, **options):
    return fit_estimating_equations(table, **{"family": "poisson"} | options)


def fit_overidentified(table, **options):
    return fit_poisson(table, instruments="u + v", **options)


def fit_instrumented(table, **options):
    return fit_poisson(table, instruments="u", **options)


def assert_same_inference(result, expected):
    for field in ("estimate", "std_error", "robust_std_error", "p_value"):
        assert get_coefficient_values(result, field) == pytest.approx(
            get_coefficient_values(expected, field), rel=1e-5
        )
    assert get_confidence_limits(result) == pytest.approx(get_confidence_limits(expected), rel=1e-5)


def compute_dense_cox_terms(table, weights, coefficients, efron):
    """Return each row's weighted score and share of the information, by a loop over all steps."""
    covariates = table[["x", "arm"]].to_numpy()
    risks = weights * np.exp(covariates @ coefficients)
    scores, shares = np.zeros((len(table), 2)), np.zeros((len(table), 2, 2))
    for (site, time), events in table[table.d].groupby(["site", "t"]):
        is_tied = table.index.isin(events.index)
        is_at_risk = ((table.site == site) & (table.entry < time) & (time <= table.t)).to_numpy()
        for step in range(len(events)):
            fractions = risks * is_at_risk * (1 - efron * is_tied * step / len(events))
            fractions /= fractions.sum()
            deviations = covariates - fractions @ covariates
            expected_events = weights[is_tied].mean() * fractions
            scores += (weights * is_tied / len(events) - expected_events)[:, None] * deviations
            shares += np.einsum("i,ij,ik->ijk", expected_events, deviations, deviations)
    return scores, shares


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize(("row_count", "cluster_count"), [(90, 3), (90, 90), (900, 12)])
def test_cox_corrected_sandwich_matches_dense_loop(row_count, cluster_count, ties, monkeypatch):
    monkeypatch.setattr(cluster_sandwich, "MAX_LEVERAGE_CELLS", 20)
    table = make_clustered_table(row_count, cluster_count)

    result = fit_cox(table, cluster="hospital", sampling_weights="w", strata="site", ties=ties)

    estimates = get_coefficient_values(result)
    scores, shares = compute_dense_cox_terms(table, table.w.to_numpy(), estimates, ties == "efron")
    changes = np.array(
        [
            np.linalg.solve(shares.sum(0) - shares[rows].sum(0), scores[rows].sum(0))
            for rows in table.groupby("hospital").indices.values()
        ]
    )
    variance, df = (1 - 1 / cluster_count) * changes.T @ changes, cluster_count - 1
    assert result["covariance"] == {"type": "corrected_sandwich", "df": df}
    assert get_coefficient_values(result, "std_error") == pytest.approx(variance.diagonal() ** 0.5)
    statistic = estimates @ np.linalg.solve(variance, estimates)
    assert result["tests"]["wald"]["p_value"] == pytest.approx(
        stats.f.sf(statistic * (df - 1) / (2 * df), 2, df - 1), rel=1e-5
    )
    assert result["tests"]["likelihood_ratio"] is None


def test_cox_correction_survives_late_entry_of_extreme_risk():
    table = make_clustered_table(200, 20, tied=False).assign(site=0)
    table["x"] = -np.log(table.t).rank() / 4 + table.u
    table["entry"] = 0.5 * table.t

    result = fit_cox(table, cluster="hospital")

    scores, shares = compute_dense_cox_terms(table, np.ones(200), get_coefficient_values(result), 1)
    changes = [
        np.linalg.solve(shares.sum(0) - shares[rows].sum(0), scores[rows].sum(0))
        for rows in table.groupby("hospital").indices.values()
    ]
    assert get_coefficient_values(result, "std_error") == pytest.approx(
        0.95**0.5 * np.linalg.norm(changes, axis=0)
    )


@pytest.mark.parametrize("instruments", ["x", "u", "u + v"])
def test_equations_corrected_sandwich_matches_dense_formula(instruments):
    table = make_clustered_table(150, 10)
    options = {} if instruments == "x" else {"instruments": instruments}

    result = fit_poisson(table, cluster="hospital", sampling_weights="w", **options)

    design = sm.add_constant(table[["x"]]).to_numpy()
    weighted = sm.add_constant(table[instruments.split(" + ")]).mul(table.w, axis=0).to_numpy()
    means, groups = (
        np.exp(design @ get_coefficient_values(result)),
        table.groupby("hospital").indices,
    )
    totals = np.array(
        [(table.y.to_numpy() - means)[rows] @ weighted[rows] for rows in groups.values()]
    )
    shares = np.array([weighted[rows].T * means[rows] @ design[rows] for rows in groups.values()])
    weighting = np.linalg.solve(totals.T @ totals, shares.sum(0)).T
    changes = [
        np.linalg.solve(weighting @ (shares.sum(0) - share), weighting @ total)
        for share, total in zip(shares, totals, strict=True)
    ]
    assert get_coefficient_values(result, "std_error") == pytest.approx(
        0.9**0.5 * np.linalg.norm(changes, axis=0)
    )


@pytest.mark.parametrize("covariance", [None, "sandwich", "corrected_sandwich"])
def test_splitting_rows_changes_nothing(covariance):
    table = make_clustered_table(80, 8)
    middle = (table.entry + 2 * table.t) / 3
    pieces = pd.concat([table, table.assign(t=middle, d=False)[::2]], ignore_index=True)
    pieces.loc[:79:2, "entry"] = middle[::2]
    options = {"subject": "patient", "covariance": covariance, "diagnostics": {}} | EMPIRICAL

    result, expected = fit_cox(pieces, **options), fit_cox(table, **options)

    assert_same_inference(result, expected)
    assert result["covariance"]["type"] == (covariance or "model_based")
    assert result["baseline"][0]["survival"] == pytest.approx(expected["baseline"][0]["survival"])
    assert result["diagnostics"]["subjects"]["cook_distance"] == pytest.approx(
        expected["diagnostics"]["subjects"]["cook_distance"], abs=1e-5
    )


@pytest.mark.parametrize("fit_model", [fit_cox, fit_poisson, fit_overidentified])
def test_clusters_of_one_row_equal_row_level_sandwich(fit_model):
    table, options = make_clustered_table(80, 8), {"covariance": "sandwich"} | EMPIRICAL

    assert_same_inference(
        fit_model(table, cluster="patient", **options), fit_model(table, **options)
    )


@pytest.mark.parametrize("fit_model", [fit_cox, fit_poisson])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_scaling_sampling_weights_changes_no_interval(fit_model, scale):
    table, options = make_clustered_table(80, 8), {"sampling_weights": "w"} | EMPIRICAL

    result = fit_model(table.assign(w=scale * table.w), **options)

    assert_same_inference(result, fit_model(table, **options))


def test_integer_sampling_weights_give_likelihood_and_distances_of_counts():
    table = make_clustered_table(80, 8)
    options = {"ties": "breslow", "cluster": "hospital", "diagnostics": {}}

    result, expected = (
        fit_cox(table, **options, **{field: "count"}) for field in ("sampling_weights", "weights")
    )

    assert_same_inference(result, expected)
    assert result["log_likelihood"] == pytest.approx(expected["log_likelihood"])
    assert result["diagnostics"]["clusters"]["cook_distance"] == pytest.approx(
        expected["diagnostics"]["clusters"]["cook_distance"], rel=1e-4
    )


@pytest.mark.parametrize("fit_model", [fit_cox, fit_poisson, fit_instrumented, fit_overidentified])
@pytest.mark.parametrize("unit", ["cases", "subjects", "clusters"])
def test_deletion_equals_refits(fit_model, unit):
    table = make_clustered_table(60, 15)
    table.loc[table.hospital == "h9", ["t", "entry", "d"]] = 0.5, 0, False  # never at risk
    options = {"subject": "patient", "cluster": "hospital", "sampling_weights": "w"}
    labels = table.hospital if unit == "clusters" else table.patient

    result = fit_model(table, **options, diagnostics={"units": [unit]})

    diagnostics = result["diagnostics"]
    assert [name for name in ("cases", "subjects", "clusters") if diagnostics[name]] == [unit]
    for label, dfbeta in zip(
        labels.unique()[:15:3], diagnostics[unit]["dfbeta"][::3], strict=False
    ):
        refit = fit_model(table[labels != label], **options, covariance="sandwich")
        assert get_coefficient_values(result) - dfbeta == pytest.approx(
            get_coefficient_values(refit), abs=2e-6
        )


@pytest.mark.parametrize(
    ("fit_model", "options"),
    [
        (fit_cox, {}),
        (fit_cox, {"sampling_weights": "w", "strata": "site"}),
        (fit_cox, {"weights": "count", "ties": "breslow"}),
        (fit_poisson, {"sampling_weights": "w"}),
        (fit_instrumented, {}),
        (fit_overidentified, {}),
    ],
)
def test_cluster_expansion_matches_refits_of_most_clusters(fit_model, options, monkeypatch):
    table = make_clustered_table(6_000, 2_000)
    table["hospital"] = np.argsort(np.argsort(table.t + table.u)) // 3  # rows share risk sets
    options = options | {"cluster": "hospital", "covariance": "sandwich"}
    monkeypatch.setattr(exact_deletion, "MAX_REFITTED_ROWS", 6_000 * 700)

    result = fit_model(table, **options, diagnostics={})

    clusters = result["diagnostics"]["clusters"]
    for index in np.argsort(clusters["cook_distance"])[300::550]:
        refit = fit_model(table[table.hospital != int(clusters["cluster"][index])], **options)
        errors = (
            get_coefficient_values(result)
            - clusters["dfbeta"][index]
            - get_coefficient_values(refit)
        )
        assert np.abs(errors / get_coefficient_values(result, "std_error")).max() < 1e-5


@pytest.mark.parametrize("fit_model", [fit_cox, fit_poisson])
def test_one_step_changes_of_clusters_give_the_sandwich(fit_model):
    table = make_clustered_table(80, 8)

    result = fit_model(table, cluster="hospital", diagnostics={"deletion": "one_step"})

    clusters = result["diagnostics"]["clusters"]
    assert (clusters["cluster"], clusters["rows"]) == (list(table.hospital.unique()), [10] * 8)
    assert np.linalg.norm(clusters["dfbeta"], axis=0) == pytest.approx(
        get_coefficient_values(result, "robust_std_error")
    )
    assert sum(clusters["empirical_cook_distance"]) == pytest.approx(2)


@pytest.mark.parametrize("fit_model", [fit_cox, fit_poisson])
@pytest.mark.parametrize(("cluster_count", "expected_reason"), [(10, "few_clusters"), (30, None)])
def test_joint_empirical_test_needs_enough_clusters(fit_model, cluster_count, expected_reason):
    table = make_clustered_table(120, cluster_count)

    result = fit_model(table, covariates="x + arm", cluster="hospital", null={"x": 0, "arm": 0})

    test = result["tests"]["empirical_likelihood"]
    assert (test["reason"], test["p_value"] is None) == (expected_reason, bool(expected_reason))
    assert result["tests"]["wald"]["denominator_df"] == cluster_count - 2


@pytest.mark.parametrize(("cluster_count", "expected_df"), [(10, 4.5), (13, 12)])
def test_cox_empirical_likelihood_halves_df_with_few_clusters(cluster_count, expected_df):
    table = make_clustered_table(120, cluster_count)

    result = fit_cox(table, covariates="x + arm", cluster="hospital", null={"x": 0})

    test = result["tests"]["empirical_likelihood"]
    assert test["p_value"] == pytest.approx(stats.f.sf(test["statistic"], 1, expected_df))


@pytest.mark.parametrize("fit_model", [fit_cox, fit_poisson])
def test_effect_of_one_cluster_has_no_standard_error(fit_model):
    table = make_clustered_table(120, 3)

    result = fit_model(table, covariates="x + hospital", cluster="hospital")

    errors = {item["name"]: item["std_error"] for item in result["coefficients"]}
    assert errors["x"] > 0
    assert (errors["hospital[T.h2]"], result["coefficients"][-1]["p_value"]) == (None, None)
    assert "rows_fitted_exactly" in [warning["code"] for warning in result["warnings"]]


def test_level_without_events_keeps_clustered_errors():
    table = make_clustered_table(150, 10).assign(ward=list("abc") * 50)
    table["d"] &= table.ward != "a"
    options = {"covariates": "x + ward", "cluster": "hospital"} | EMPIRICAL

    result, expected = (
        fit_cox(rows, **options)["coefficients"][0] for rows in (table, table[table.ward != "a"])
    )

    assert result["std_error"] == pytest.approx(expected["std_error"], rel=1e-5)
    assert result["interval"] == pytest.approx(expected["interval"], rel=1e-5)


def test_report_names_the_most_influential_units():
    table = make_clustered_table(80, 8)
    predict = {"times": [1], "rows": [{"x": 0, "arm": 1}]}
    result = fit_cox(table, subject="patient", cluster="hospital", diagnostics={}, predict=predict)

    presentation = pipeline.present_result(*pipeline.load_result(result))

    top_cluster = result["diagnostics"]["most_influential_clusters"][0]["cluster"]
    assert f"of the 8 clusters is {top_cluster}," in " ".join(presentation.findings)
    assert "with 7 degrees of freedom" in " ".join(presentation.method)
    tables = {table.name: table for table in presentation.tables}
    assert (tables["subjects"].row_count, tables["most_influential_clusters"].row_count) == (80, 8)
    assert "x without each influential cluster" in [plot.title for plot in presentation.plots]
    (prediction,) = result["predictions"]
    assert (prediction["lower"], prediction["reason"]) == ([None], "not_available")


def test_several_strata_columns_equal_their_combination():
    table = make_clustered_table(120, 3).assign(
        cell=lambda rows: rows.hospital + rows.site.astype(str)
    )
    row = {"x": 0.2, "arm": 1, "site": 1, "hospital": "h2", "cell": "h21"}

    result, expected = (
        fit_cox(table, strata=strata, predict={"times": [1], "rows": [row]})
        for strata in (["hospital", "site"], "cell")
    )

    assert_same_inference(result, expected)
    assert result["sample"]["smallest_group"] == table.cell.value_counts().min()
    assert result["predictions"][0]["stratum"] == "hospital=h2, site=1"
    assert result["predictions"][0]["lower"] == pytest.approx(expected["predictions"][0]["lower"])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_offset_matches_glm_and_is_kept_in_deletion(family):
    table = make_glm_table(60, family).assign(days=lambda rows: 300 * np.exp(rows.u / 2))
    glm_family = getattr(sm.families, family.capitalize())()

    def fit_glm(rows):
        model = sm.GLM(rows.y, sm.add_constant(rows.x), glm_family, np.log(rows.days / 7) - 1)
        return model.fit(cov_type="HC0", tol=1e-13)

    result = fit_estimating_equations(
        table, family=family, offset="log(days / 7) - 1", diagnostics={}
    )

    expected = fit_glm(table)
    assert get_coefficient_values(result) == pytest.approx(expected.params.to_numpy())
    assert get_coefficient_values(result, "robust_std_error") == pytest.approx(
        expected.bse.to_numpy()
    )
    assert result["diagnostics"]["cases"]["dfbeta"][0] == pytest.approx(
        (expected.params - fit_glm(table[1:]).params).to_numpy(), abs=1e-6
    )


@pytest.mark.parametrize(
    ("fit_model", "options", "message_pattern"),
    [
        (fit_cox, {"cluster": "hospital", "model": "probit"}, "cluster needs Cox"),
        (fit_cox, {"subject": "patient", "scale_covariates": "arm"}, "subject needs Cox"),
        (fit_cox, {"sampling_weights": "w", "covariance": "model_based"}, "not valid with"),
        (fit_cox, {"cluster": "hospital", "inference": "likelihood_ratio"}, "the default with"),
        (fit_cox, {"covariance": "sandwich", "goodness_of_fit": {}}, "goodness_of_fit assumes"),
        (fit_cox, {"diagnostics": {"units": ["subjects"]}}, "name their column as subject"),
        (fit_poisson, {"cluster": "hospital", "goodness_of_fit": {}}, "used with cluster"),
        (fit_poisson, {"offset": "log(dayz)"}, "no column 'dayz'"),
        (fit_poisson, {"offset": "log(arm)"}, "undefined or infinite"),
        (fit_poisson, {"offset": "hospital"}, "holds text"),
        (fit_poisson, {"offset": "log(y)"}, "part of the outcome"),
    ],
)
def test_unsupported_request_is_refused(fit_model, options, message_pattern):
    with pytest.raises(elengine.Refusal, match=message_pattern):
        fit_model(make_clustered_table(40, 4), **options)
