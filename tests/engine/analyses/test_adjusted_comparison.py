"""`comparison` with `adjustment`, against direct calculation and numerical derivatives."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from elengine import Refusal, analyze, pipeline
from service import privacy
from service.reports.plot_rendering import render_plots

TIME = 0.8
METHODS = ["overlap", "inverse_probability"]
OUTCOME = {"time": "time", "event": "died"}
COMPETING_OUTCOME = {
    "time": "time",
    "event": {
        "column": "cause",
        "event_values": [1],
        "censored_values": [0],
        "competing_values": [2],
    },
}
PARAMETERS = {
    "survival": {"at": TIME},
    "restricted_mean": {"horizon": TIME},
    "cumulative_incidence": {"at": TIME},
    "restricted_mean_time_lost": {"horizon": TIME},
}


def make_patients(row_count=200, confounding=1.0):
    rng = np.random.default_rng(row_count)
    severity = rng.standard_normal(row_count)
    lifetime, censoring = rng.exponential(np.exp(-0.7 * severity)), rng.uniform(0, 4, row_count)
    died = lifetime <= censoring
    return pd.DataFrame(
        {
            "severity": severity,
            "stage": rng.choice(list("abc"), row_count),
            "arm": 1 * (rng.logistic(size=row_count) < confounding * severity),
            "time": np.minimum(lifetime, censoring).round(2),
            "died": 1 * died,
            "cause": died * rng.integers(1, 3, row_count),
            "weight": rng.uniform(0.5, 3, row_count),
            "site": rng.integers(12, size=row_count),
        }
    )


def make_spec(method="overlap", covariates="severity", parameter_type="survival", **options):
    return {
        "kind": "comparison",
        "outcome": OUTCOME,
        "group": "arm",
        "parameter": {"type": parameter_type} | PARAMETERS[parameter_type],
        "adjustment": {"covariates": covariates, "method": method},
    } | options


def compute_estimates(patients, sampling_weights, method, parameter_type):
    """Return both arms' parameters, by logistic regression and the Aalen–Johansen product."""
    arm, time, cause = (patients[name].to_numpy() for name in ("arm", "time", "cause"))
    design, coefficients = np.column_stack([np.ones(len(arm)), patients.severity]), np.zeros(2)
    for _ in range(10):
        propensity = expit(design @ coefficients)
        information = design.T * (sampling_weights * propensity * (1 - propensity)) @ design
        coefficients += np.linalg.solve(information, sampling_weights * (arm - propensity) @ design)
    other_probability, estimates = np.abs(arm - propensity), []
    weights = other_probability if method == "overlap" else 1 / (1 - other_probability)
    times = np.unique(time[time <= TIME])[:, None]
    for group in (0, 1):
        group_weights = sampling_weights * weights * (arm == group)
        at_risk = (time >= times) @ group_weights
        hazards = [((time == times) & (cause == code)) @ group_weights / at_risk for code in (1, 2)]
        survival_before = np.cumprod(np.append(1, 1 - sum(hazards)))[:-1]
        is_event_free = parameter_type in ("survival", "restricted_mean")
        masses = survival_before * (sum(hazards) if is_event_free else hazards[0])
        values = TIME - times[:, 0] if "mean" in parameter_type else np.ones(len(times))
        total = TIME if "mean" in parameter_type else 1
        estimates.append(total - masses @ values if is_event_free else masses @ values)
    return np.array(estimates)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("parameter_type", PARAMETERS)
def test_errors_match_numerical_derivatives_with_a_refitted_propensity(method, parameter_type):
    patients, step = make_patients(), 1e-5
    weights = patients.weight.to_numpy()
    options = {"sampling_weights": "weight", "cluster": "site", "covariance": "sandwich"}

    result = analyze(
        patients,
        make_spec(method, "severity", parameter_type, outcome=COMPETING_OUTCOME, **options),
    )

    estimates = compute_estimates(patients, weights, method, parameter_type)
    derivatives = np.array(
        [
            compute_estimates(patients, weights * (1 + step * in_site), method, parameter_type)
            - estimates
            for in_site in patients.site.to_numpy() == np.arange(12)[:, None]
        ]
    )
    std_errors = np.linalg.norm(derivatives @ [[1, 0, -1], [0, 1, 1]], axis=0) / step
    records = [*result["groups"], *result["contrasts"]]
    assert [record["estimate"] for record in records[:2]] == pytest.approx(estimates)
    assert [record["std_error"] for record in records] == pytest.approx(std_errors, rel=1e-4)
    assert result["groups"][0]["incidence_curve"]["lower"] is None


@pytest.mark.parametrize("options", [{}, {"sampling_weights": "weight"}, {"reference": 1}])
def test_overlap_weights_balance_every_design_column(options):
    spec = make_spec(covariates="ns(severity, df=3) + stage + stage:weight", **options)

    balance = analyze(make_patients(), spec)["adjustment"]["balance"]

    assert len(balance) == 8
    assert max(abs(entry["standardized_difference_before"]) for entry in balance) > 0.3
    assert max(abs(entry["standardized_difference_after"]) for entry in balance) < 1e-7


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_without_covariates_the_result_is_the_unadjusted_one(method, contrast):
    spec = make_spec(method, "1", contrast=contrast, covariance="corrected_sandwich")

    result = analyze(make_patients(), spec)

    [adjusted], [expected] = (
        document["contrasts"]
        for document in (result, analyze(make_patients(), spec | {"adjustment": None}))
    )
    assert adjusted["estimate"] == pytest.approx(expected["estimate"])
    assert adjusted["interval"] == pytest.approx(expected["interval"])
    assert [group["effective_size"] for group in result["groups"]] == pytest.approx(
        [group["size"] for group in result["groups"]]
    )
    assert "no covariates" in pipeline.present_result(*pipeline.load_result(result)).findings[0]


def test_unadjusted_contrast_uses_the_rows_with_complete_covariates():
    patients = make_patients()
    patients.loc[:9, "severity"] = None

    result = analyze(patients, make_spec())

    [expected] = analyze(patients[10:], make_spec(adjustment=None))["contrasts"]
    assert result["sample"]["excluded"][0]["reason"] == "missing:severity"
    assert result["adjustment"]["unadjusted"] == {
        name: expected[name] for name in ("estimate", "interval")
    }


def test_coefficients_and_histogram_describe_the_fitted_propensity():
    patients = make_patients()
    patients["severity"] += 50

    adjustment = analyze(patients, make_spec())["adjustment"]

    intercept, slope = (entry["estimate"] for entry in adjustment["coefficients"])
    propensity = expit(intercept + slope * patients.severity)
    assert propensity.sum() == pytest.approx(patients.arm.sum())
    for group, entry in enumerate(adjustment["propensity_histogram"]["groups"]):
        counts, _ = np.histogram(propensity[patients.arm == group], 20, (0, 1))
        assert entry["counts"] == counts.tolist()


@pytest.mark.parametrize("parameter_type", PARAMETERS)
@pytest.mark.parametrize("support", ["free", "observed"])
def test_merging_the_events_after_the_time_changes_no_inference(
    monkeypatch, parameter_type, support
):
    spec = make_spec(parameter_type=parameter_type, outcome=COMPETING_OUTCOME, support=support)

    def list_values(min_merged_count):
        monkeypatch.setattr(
            "elengine.analyses.comparison.estimates.MIN_MERGED_EVENT_TIMES", min_merged_count
        )
        result = analyze(make_patients(), spec)
        records = [*result["groups"], *result["contrasts"], result["adjustment"]["unadjusted"]]
        limits = [limit for record in records for limit in record["interval"].values()]
        return [result["test"]["statistic"], *limits]

    assert list_values(1) == pytest.approx(list_values(10**6))


def test_poor_overlap_warns():
    result = analyze(make_patients(400, confounding=6), make_spec("inverse_probability"))

    codes = {warning["code"] for warning in result["warnings"]}
    assert codes >= {"extreme_weights", "residual_imbalance"}


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ({"covariates": "severity + rare"}, "not_estimable", "separated by 'rare':"),
        ({"covariates": "severity + arm"}, "not_estimable", "separated by 'arm':"),
        ({"covariates": "severity + I(severity + arm)"}, "not_estimable", "by 'severity', 'I"),
        ({"covariates": "typo", "method": METHODS[1]}, "not_estimable", "nearly all the weight"),
        ({"covariates": "severity + I(2 * severity)"}, "invalid_data", "collinear"),
        ({"group": "stage"}, "invalid_specification", "two groups"),
        ({"parameter": {"type": "log_rank"}}, "invalid_specification", "parameter log_rank"),
        ({"outcome": OUTCOME | {"entry": "weight"}}, "invalid_specification", "outcome.entry"),
        ({"start_time": 0}, "invalid_specification", "start_time"),
        ({"subject": "site"}, "invalid_specification", "subject"),
        ({"weights": "site"}, "invalid_specification", "weights"),
        ({"covariance": "model_based"}, "invalid_specification", "model_based"),
    ],
)
def test_unusable_request_is_refused(options, code, text):
    patients = make_patients()
    patients["typo"] = patients.severity.mask(patients.index == patients.arm.idxmin(), 40)
    patients["rare"] = patients.arm * (patients.site == 0)

    with pytest.raises(Refusal, match=text) as refusal:
        analyze(patients, make_spec(**options))

    assert refusal.value.code == code


def test_report_without_patient_access_has_both_contrasts_and_the_balance():
    result = privacy.redact_result(analyze(make_patients(), make_spec()), min_subjects=5)

    report = pipeline.present_result(*pipeline.load_result(result))

    findings = " ".join(report.findings)
    curves, contrasts, balance, _ = render_plots(report.plots)
    assert "could have been in either group" in findings
    assert "Without adjustment, the difference is" in findings
    assert "unmeasured" in findings
    assert "weighted" in curves.caption
    assert ">Unadjusted<" in contrasts.markup
    assert ">severity<" in balance.markup
