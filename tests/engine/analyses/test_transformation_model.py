"""The `transformation_model` kind, tested through `elengine.analyze`."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import elengine
from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.core.progress import Progress
from elengine.registry import KINDS
from tests.reference.cases import REFERENCE_DIRECTORY
from tests.support.regression_data import (
    ENTRY_AND_STRATA,
    MODEL_OPTIONS,
    fit_transformation_model,
    get_coefficient_values,
    get_confidence_limits,
    make_edge_case_job,
    make_survival_table,
)

ONE_STEP = {"deletion": "one_step"}


def get_parameter_estimates(result):
    is_estimated = result["provenance"]["analysis"]["model_parameter"] == "estimate"
    return np.r_[
        get_coefficient_values(result),
        [result["model_parameter"]["estimate"]] if is_estimated else [],
    ]


@pytest.mark.parametrize("model", MODEL_OPTIONS, ids=str)
@pytest.mark.parametrize("tied", [True, False])
def test_exact_deletion_equals_refits_with_strata_entry_and_weights(model, tied):
    table, options = (
        make_survival_table(70, seed=3, tied=tied),
        ENTRY_AND_STRATA | model | {"weights": "count"},
    )
    result = fit_transformation_model(table, **options, diagnostics={})
    if (result["model_parameter"] or {}).get("at_boundary"):
        options["model_parameter"] = max(result["model_parameter"]["estimate"], 1e-12)
    full_result, dfbeta = (
        fit_transformation_model(table, **options),
        np.array(result["diagnostics"]["cases"]["dfbeta"]),
    )
    first_event_index = table.t[table.d].idxmin()

    for row in {first_event_index, table.t.idxmax(), *range(0, 70, 12)}:
        refit = fit_transformation_model(
            table.assign(count=table["count"] - (table.index == row)), **options
        )
        assert dfbeta[row] == pytest.approx(
            get_parameter_estimates(full_result) - get_parameter_estimates(refit), abs=3e-6
        )


@pytest.mark.parametrize(
    "model", [*MODEL_OPTIONS[:3], MODEL_OPTIONS[4], {"scale_covariates": "arm"}], ids=str
)
def test_weights_equal_repeated_rows(model):
    table = make_survival_table(50, seed=1, tied=True)
    options = ENTRY_AND_STRATA | model | {"null": {"x": 1}, "inference": "empirical_likelihood"}
    options |= {"diagnostics": ONE_STEP, "goodness_of_fit": {"resamples": 2000}}

    weighted = fit_transformation_model(table, weights="count", **options)
    repeated = fit_transformation_model(table.loc[table.index.repeat(table["count"])], **options)

    for field in ("estimate", "std_error", "robust_std_error", "statistic"):
        assert get_coefficient_values(weighted, field) == pytest.approx(
            get_coefficient_values(repeated, field), rel=1e-5
        )
    assert get_confidence_limits(weighted) == pytest.approx(
        get_confidence_limits(repeated), rel=1e-5
    )
    for name, test in weighted["tests"].items():
        for field in ("statistic", "p_value"):
            assert test[field] == pytest.approx(repeated["tests"][name][field], rel=1e-5)
    for name in ("cook_distance", "welsch_kuh", "direction", "deviate"):
        repeated_values = np.repeat(weighted["diagnostics"]["cases"][name], table["count"])
        assert repeated_values == pytest.approx(repeated["diagnostics"]["cases"][name], abs=1e-6)
    for weighted_check, repeated_check in zip(
        weighted["goodness_of_fit"], repeated["goodness_of_fit"], strict=True
    ):
        assert weighted_check["statistic"] == pytest.approx(repeated_check["statistic"], rel=1e-5)
        assert weighted_check["p_value"] == pytest.approx(
            repeated_check["p_value"], abs=0.065
        )  # 4 Monte Carlo errors


@pytest.mark.parametrize("model", ["cox", "proportional_odds"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-50, 0), (1e50, 0), (1, 1e7)])
def test_fit_is_equivariant_to_covariate_scale_and_offset(model, scale, offset):
    table, options = make_survival_table(60), {"model": model, "inference": "likelihood_ratio"}
    original = fit_transformation_model(table, **options)

    transformed = fit_transformation_model(table.assign(x=scale * table.x + offset), **options)

    assert get_confidence_limits(transformed) * [[scale], [1]] == pytest.approx(
        get_confidence_limits(original), rel=1e-5
    )
    assert transformed["baseline"][0]["survival"] == pytest.approx(
        original["baseline"][0]["survival"]
    )


@pytest.mark.parametrize("model", ["cox", "proportional_odds"])
def test_sentinel_covariate_value_is_not_detected_as_separation(model):
    table = make_survival_table(100)
    row = table.t[~table.d].idxmax()
    table.loc[row, "x"] = -99_999_999

    result = fit_transformation_model(table, model=model)

    assert get_coefficient_values(result) == pytest.approx(
        get_coefficient_values(fit_transformation_model(table.drop(row), model=model)), rel=1e-6
    )


@pytest.mark.parametrize("model", ["cox", "proportional_odds"])
def test_value_outcome_is_uncensored_and_fit_depends_only_on_ranks(model):
    table = make_survival_table(40).assign(d=True, value=lambda table: np.log(table["t"]) - 50)
    rows = [{"x": 0.3, "arm": 1}]

    time_result = fit_transformation_model(table, model=model, predict={"times": [1], "rows": rows})
    value_result = fit_transformation_model(
        table, model=model, outcome={"value": "value"}, predict={"times": [-50], "rows": rows}
    )

    assert get_coefficient_values(value_result) == pytest.approx(
        get_coefficient_values(time_result)
    )
    assert value_result["predictions"][0]["lower"] == pytest.approx(
        time_result["predictions"][0]["lower"]
    )
    assert KINDS["transformation_model"].present_result(*pipeline.load_result(value_result)).plots


def test_modified_profile_without_smoothing_is_the_maximum_likelihood_estimate():
    table, options = make_survival_table(60, tied=True), {"model": "probit", "weights": "count"}

    modified = fit_transformation_model(
        table, **options, estimator="modified_profile", smoothing_span=1
    )

    assert get_coefficient_values(modified) == pytest.approx(
        get_coefficient_values(fit_transformation_model(table, **options)), rel=1e-6
    )
    assert modified["tests"] is None


def test_estimated_model_parameter_maximizes_profile_likelihood():
    table = make_survival_table(300)

    def compute_negative_log_likelihood(model_parameter):
        return -fit_transformation_model(
            table, model="gamma_frailty", model_parameter=model_parameter
        )["log_likelihood"]

    optimum = optimize.minimize_scalar(compute_negative_log_likelihood, bounds=(0.01, 20))
    result = fit_transformation_model(
        table, model="gamma_frailty", model_parameter="estimate", null={"model_parameter": 2}
    )

    assert result["model_parameter"]["estimate"] == pytest.approx(optimum.x, rel=1e-4)
    assert result["tests"]["likelihood_ratio"]["statistic"] == pytest.approx(
        2 * (compute_negative_log_likelihood(2) - optimum.fun)
    )


@pytest.mark.parametrize("model", ["cox", "proportional_odds", "probit"])
def test_group_without_events_gives_limiting_estimates_of_other_coefficients(model):
    table = make_survival_table(80)
    table["d"] &= table.arm == 0

    result = fit_transformation_model(
        table, model=model, inference="likelihood_ratio", diagnostics={}
    )

    subset_result = fit_transformation_model(
        table[table.arm == 0], model=model, covariates="x", inference="likelihood_ratio"
    )
    assert (result["converged"], result["infinite_coefficients"]) == (False, ["arm"])
    assert get_coefficient_values(result)[0] == pytest.approx(
        get_coefficient_values(subset_result)[0]
    )
    assert get_confidence_limits(result)[0] == pytest.approx(
        get_confidence_limits(subset_result)[0], rel=1e-5
    )
    assert np.isnan(
        [
            get_coefficient_values(result)[1],
            get_confidence_limits(result)[1, 0],
            get_coefficient_values(result, "std_error")[1],
        ]
    ).all()
    assert result["tests"]["wald"]["statistic"] is None
    result_at_limit = fit_transformation_model(
        table, model=model, null={"arm": get_confidence_limits(result)[1, 1]}
    )
    assert result_at_limit["tests"]["likelihood_ratio"]["p_value"] == pytest.approx(0.05, rel=1e-5)


@pytest.mark.parametrize("model", ["cox", "proportional_odds"])
def test_separation_is_detected_for_rare_level_and_perfect_ordering(model):
    table = make_survival_table(20_000)
    table["arm"] = table.index == table.t[~table.d].idxmax()
    ordered = make_survival_table(200).assign(x=lambda frame: -frame.t)

    assert fit_transformation_model(table, model=model)["infinite_coefficients"] == ["arm"]
    assert fit_transformation_model(ordered, model=model, covariates="x")[
        "infinite_coefficients"
    ] == ["x"]


@pytest.mark.parametrize("model", ["cox", "proportional_odds"])
def test_deleting_only_event_of_group_gives_null_dfbeta(model):
    table = make_survival_table(300)
    event_index = table.index[table.d & (table.arm == 1)][0]
    table["d"] &= (table.arm == 0) | (table.index == event_index)

    diagnostics = fit_transformation_model(table, model=model, diagnostics={})["diagnostics"]

    assert diagnostics["indispensable_rows"] == [event_index + 1]
    assert diagnostics["cases"]["dfbeta"][event_index] == [None, None]


def test_cox_predictions_match_r():
    # survfit(coxph(Surv(time, status) ~ age + sex + ecog, lung), new, conf.type = "log-log")
    table = pd.read_csv(REFERENCE_DIRECTORY / "transformation/data/lung.csv")
    predict = {"times": [0, 180, 365, 5000], "rows": [{"age": 60, "sex": 2, "ecog": 1}]}
    options = {"outcome": {"time": "time", "event": "status"}, "covariates": "age + sex + ecog"}

    (curve,) = fit_transformation_model(table, **options, predict=predict)["predictions"]

    assert curve["survival"][:3] == pytest.approx([1, 0.804994342, 0.533743834], rel=1e-6)
    assert curve["lower"][1:3] == pytest.approx([0.735407544, 0.428039891], rel=1e-6)
    assert curve["upper"][:3] == pytest.approx([1, 0.858038309, 0.628422713], rel=1e-6)
    assert (curve["survival"][3], curve["reason"]) == (None, "past_follow_up")


def test_predictions_preserve_odds_ratio_and_match_baseline_at_covariate_means():
    table = make_survival_table(90).assign(arm=lambda frame: frame.arm.map({0: "old", 1: "new"}))
    rows = [{"x": 0.3, "arm": arm, "site": 1} for arm in ("new", "old")]
    options = {"model": "proportional_odds", "strata": "site"}
    result = fit_transformation_model(table, **options, predict={"times": [0.5, 2], "rows": rows})

    new_arm_logits, old_arm_logits = (
        special.logit(curve["survival"]) for curve in result["predictions"]
    )
    baseline, ratio = result["baseline"][1], result["coefficients"][1]["ratio"]
    baseline_logits = special.logit(baseline["survival"])[
        np.searchsorted(baseline["time"], [0.5, 2]) - 1
    ]
    assert ratio["name"] == "odds_ratio"
    assert np.exp(new_arm_logits - old_arm_logits) == pytest.approx(ratio["estimate"])
    assert baseline_logits - new_arm_logits == pytest.approx(
        get_coefficient_values(result) @ [0.3 - table.x.mean(), -(table.arm == "old").mean()]
    )


def test_a_stratum_without_events_has_no_baseline_and_no_predictions():
    table = make_survival_table(90)
    table["d"] &= table.site == 1
    predict = {"times": [0.5], "rows": [{"x": 1, "arm": 0, "site": 0}]}

    result = fit_transformation_model(table, strata="site", predict=predict)

    (curve,) = result["predictions"]
    assert get_coefficient_values(result) == pytest.approx(
        get_coefficient_values(fit_transformation_model(table[table.site == 1]))
    )
    assert (result["baseline"][0]["time"], curve["survival"]) == ([], [None])
    assert curve["reason"] == "no_events"


def test_general_model_prediction_limits_reduce_to_breslow():
    predict = {"times": [0.5, 2], "rows": [{"x": 1, "arm": 0, "site": 1}]}
    table, options = make_survival_table(90, tied=False), ENTRY_AND_STRATA | {"predict": predict}

    general = fit_transformation_model(
        table, **options, model="gamma_frailty", model_parameter=1e-9
    )
    breslow = fit_transformation_model(table, **options, ties="breslow")

    for field in ("survival", "lower", "upper"):
        assert general["predictions"][0][field] == pytest.approx(breslow["predictions"][0][field])


@pytest.mark.parametrize(
    ("options", "expected_name"),
    [
        ({}, "hazard_ratio"),
        ({"model": "box_cox", "model_parameter": 0}, "odds_ratio"),
        ({"model": "gamma_frailty", "model_parameter": 2}, "conditional_hazard_ratio"),
        ({"model": "positive_stable_frailty", "model_parameter": 0.5}, "conditional_hazard_ratio"),
        ({"model": "probit"}, None),
        ({"scale_covariates": "arm"}, None),
    ],
)
def test_ratio_name_depends_on_model(options, expected_name):
    assert (
        fit_transformation_model(make_survival_table(60), **options)["coefficients"][0]["ratio"]
        or {}
    ).get("name") == expected_name


@pytest.mark.parametrize(
    ("options", "code", "message_pattern"),
    [
        ({"model": "gamma_frailty"}, "invalid_specification", "model_parameter"),
        ({"model_parameter": 1}, "invalid_specification", "no model_parameter"),
        (
            {"model": "positive_stable_frailty", "model_parameter": "estimate"},
            "invalid_specification",
            "identifiable",
        ),
        ({"estimator": "modified_profile", "strata": "site"}, "invalid_specification", "strata"),
        ({"null": {"age": 0}}, "invalid_specification", "'age'"),
        ({"covariates": "1"}, "invalid_specification", "covariate"),
        ({"predict": {"times": [1], "rows": [{"x": 1}]}}, "invalid_specification", "'arm'"),
        (
            {"predict": {"times": [1], "rows": [{"x": "a", "arm": 0}]}},
            "invalid_specification",
            "'x'",
        ),
        ({"covariates": "x + site", "strata": "site"}, "invalid_data", "within strata"),
        ({"where": {"d": [False]}}, "not_estimable", "no events"),
    ],
)
def test_refusal_has_expected_code_and_message(options, code, message_pattern):
    with pytest.raises(elengine.Refusal, match=message_pattern) as refusal:
        fit_transformation_model(make_survival_table(30), **options)

    assert refusal.value.code == code


def test_exact_deletion_in_many_strata_is_refused_before_any_fit():
    table = make_survival_table(60_000).assign(site=np.arange(60_000) % 1_000)
    frame = Frame(to_table(table))
    spec = {"kind": "transformation_model", "outcome": {"time": "t", "event": "d"}}
    spec |= {"covariates": "x", "strata": "site"}

    with pytest.raises(elengine.Refusal, match="1,000 strata") as refusal:
        pipeline.validate_analysis(pipeline.parse_specification(spec | {"diagnostics": {}}), frame)

    assert refusal.value.code == "too_large"
    assert pipeline.validate_analysis(
        pipeline.parse_specification(spec | {"diagnostics": {"deletion": "one_step"}}), frame
    )


def test_deletion_reports_progress_and_supports_cancellation():
    table, fractions = make_survival_table(600), []
    spec = fit_transformation_model(table)["provenance"]["analysis"] | {"diagnostics": {}}

    def record_and_cancel(fraction):
        fractions.append(fraction)
        if fraction > 0.65:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        pipeline.run_analysis(
            pipeline.parse_specification(spec),
            Frame(to_table(table)),
            None,
            Progress(record_and_cancel),
        )

    assert fractions == sorted(fractions)
    assert fractions[-1] < 1


def test_report_has_expected_tables_and_labels_flagged_rows():
    table = make_survival_table(60).assign(name=lambda frame: [f"{row:03}" for row in frame.index])
    predict = {"times": [1, 2], "rows": [{"x": 1, "arm": 0, "site": 1}]}
    result_json = fit_transformation_model(
        table, id="name", strata="site", diagnostics={}, goodness_of_fit={}, predict=predict
    )

    report = KINDS["transformation_model"].present_result(*pipeline.load_result(result_json))

    tables = {report_table.name: report_table.columns for report_table in report.tables}
    assert set(tables) == {
        "proportional_hazards_test",
        "schoenfeld_residuals",
        "coefficients",
        "tests",
        "goodness_of_fit",
        "most_influential",
        "cases",
        "baseline",
        "predictions",
    }
    assert all(len({len(cells) for cells in columns.values()}) == 1 for columns in tables.values())
    assert tables["coefficients"]["hazard_ratio"] == pytest.approx(
        np.exp(get_coefficient_values(result_json))
    )
    cook_plot = next(plot for plot in report.plots if plot.title == "Cook distance")
    assert (
        list(cook_plot.positions[cook_plot.flagged])
        == result_json["diagnostics"]["influential_rows"]
    )
    assert cook_plot.names == list(table.name)


def test_edge_case_tables_of_both_kinds_give_result_or_refusal():
    success_count = 0
    for seed in range(60):
        try:
            result_json = elengine.analyze(*make_edge_case_job(seed))
        except elengine.Refusal:
            continue
        analysis, result = pipeline.load_result(result_json)
        assert KINDS[analysis.kind].present_result(analysis, result).findings
        assert result_json["converged"] == np.isfinite(get_coefficient_values(result_json)).all()
        success_count += 1

    assert success_count > 30
