"""The `provider_profile` kind, against brute force, SciPy's distributions and its own reruns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from elengine import Refusal, analyze, pipeline
from elengine.models.providers import counts
from elengine.registry import KINDS
from service import privacy
from service.reports.plot_rendering import render_plots

EXAMPLES_DIRECTORY = Path(__file__).parents[3] / "examples"
SPEC = json.loads((EXAMPLES_DIRECTORY / "hospital_profile.json").read_text())
PLAIN_SPEC = SPEC | {"diagnostics": None}


@pytest.fixture
def hospitals():
    return pd.read_csv(EXAMPLES_DIRECTORY / "hospitals.csv")


def get_column(result, name):
    return np.array([provider[name] for provider in result["providers"]])


def present_document(result):
    return pipeline.present_result(*pipeline.load_result(result))


@pytest.mark.parametrize("covariates", [None, "age + emergency"])
def test_expected_events_match_brute_force_and_sum_to_observed(hospitals, covariates):
    # Some rows enter after the horizon.
    hospitals["entry"] = hospitals.time * np.random.default_rng(0).uniform(0, 0.9, len(hospitals))
    outcome = SPEC["outcome"] | {"entry": "entry"}

    result = analyze(hospitals, PLAIN_SPEC | {"outcome": outcome, "covariates": covariates})

    risks = np.ones(len(hospitals))
    for coefficient in result["coefficients"]:
        risks *= np.exp(coefficient["estimate"] * hospitals[coefficient["name"]].to_numpy())
    event_times = hospitals.query("event == 1 and time <= 365").time.to_numpy()[:, None]
    at_risk = (hospitals.entry.to_numpy() < event_times) & (
        event_times <= hospitals.time.to_numpy()
    )
    hospitals["expected"] = risks * ((1 / (at_risk @ risks)) @ at_risk)
    expected = hospitals.groupby("hospital").expected.sum().to_numpy()
    assert get_column(result, "expected") == pytest.approx(expected)
    assert get_column(result, "expected").sum() == pytest.approx(len(event_times))
    assert get_column(result, "observed").sum() == len(event_times) == result["sample"]["events"]


@pytest.mark.parametrize("overdispersion", [0, 1e-9, 0.05, 4])
@pytest.mark.parametrize("level", [0.05, 1e-7])
def test_funnel_limits_invert_the_interpolated_tails(overdispersion, level):
    means = np.array([1e-4, 0.4, 3.0, 17.3, 900.0])

    limits = counts.compute_funnel_limits(means, overdispersion, level)

    for mean, lower, upper in zip(means, *limits, strict=True):
        distribution = stats.poisson(mean)
        if overdispersion > 1e-6:
            distribution = stats.nbinom(1 / overdispersion, 1 / (1 + overdispersion * mean))
        for limit, is_upper in ((upper, True), (lower, False)):
            if np.isnan(limit):
                assert not is_upper
                assert distribution.pmf(0) > level
                continue
            values = np.floor(limit * mean) + np.arange(2)
            strict_tails = distribution.sf(values) if is_upper else distribution.cdf(values - 1)
            tails = strict_tails + distribution.pmf(values) / 2
            assert np.interp(limit * mean, values, tails) == pytest.approx(level / 2, rel=1e-4)


@pytest.mark.parametrize("overdispersion", [0, "estimate", "conservative"])
def test_exactly_the_flagged_providers_lie_outside_their_limits(hospitals, overdispersion):
    result = analyze(hospitals, PLAIN_SPEC | {"overdispersion": overdispersion})

    assert {"high", "low", "none"} == set(get_column(result, "flag"))
    for provider in result["providers"]:
        limits = provider["funnel_limits"]
        assert (provider["ratio"] > limits["upper"]) == (provider["flag"] == "high")
        assert (provider["ratio"] < (limits["lower"] or 0)) == (provider["flag"] == "low")
    assert get_column(result, "adjusted_p_value") == pytest.approx(
        stats.false_discovery_control(get_column(result, "p_value"))
    )


def test_default_overdispersion_enlarges_the_estimate(hospitals):
    estimate = analyze(hospitals, PLAIN_SPEC | {"overdispersion": "estimate"})["overdispersion"]

    result = analyze(hospitals, PLAIN_SPEC)

    assert estimate > 0
    assert result["overdispersion"] == pytest.approx(estimate * (1.2 + 1.5 * estimate))


@pytest.mark.parametrize("confidence", [0.5, 0.999999])
def test_likelihood_ratio_limits_have_the_critical_deviance(confidence):
    observed, critical_value = np.array([0.0, 1, 7, 1e6]), stats.chi2.ppf(confidence, 1)

    lower, upper = counts.compute_likelihood_ratio_limits(observed, confidence)

    assert (lower[0], upper[0]) == pytest.approx((0, critical_value / 2))
    assert (lower[1:] < observed[1:]).all()
    assert (upper > observed).all()
    for means in (lower[1:], upper[1:]):
        deviances = 2 * (observed[1:] * np.log(observed[1:] / means) - observed[1:] + means)
        assert deviances == pytest.approx(critical_value)


def test_z_score_stays_finite_where_the_tail_underflows():
    z_scores, p_values = counts.compute_z_scores(np.array([0.0, 4e3]), np.array([2e3, 1e3]), 0)

    assert p_values.tolist() == [0, 0]
    assert z_scores == pytest.approx([-np.sqrt(4e3), np.sqrt(8e3 * np.log(4) - 6e3)])


def test_confirmed_agrees_with_an_analysis_without_the_deletion_rows(hospitals):
    options = {"horizon": 540, "overdispersion": "estimate"}
    hospitals.loc[0, "age"] = None  # so that row numbers differ from indices of the used rows

    entries = analyze(hospitals, SPEC | options)["diagnostics"]["providers"]

    assert {entry["confirmed"] for entry in entries} == {True, False}
    for entry in entries:
        deleted = hospitals.iloc[np.array(entry["deletion_rows"]) - 1]
        assert len(deleted) == entry["deletion_count"]
        assert set(deleted.hospital) == {entry["provider"]}
        assert entry["deletion_ids"] == deleted.patient.astype(str).tolist()
        rerun = analyze(hospitals.drop(deleted.index), PLAIN_SPEC | options)
        flags = dict(zip(get_column(rerun, "provider"), get_column(rerun, "flag"), strict=True))
        assert entry["confirmed"] == (flags[entry["provider"]] == "none")


def test_provider_with_nothing_expected_has_nulls_and_no_flag(hospitals):
    hospitals.loc[hospitals.hospital == "H01", ["time", "event"]] = 0

    result = analyze(hospitals, SPEC | {"overdispersion": 0})

    provider, flag_count = result["providers"][0], (get_column(result, "flag") != "none").sum()
    assert (provider["expected"], provider["flag"]) == (0, "none")
    assert provider["reason"] == "not_available"
    assert {provider[name] for name in ("ratio", "interval", "p_value", "funnel_limits")} == {None}
    assert result["p_value_threshold"] == pytest.approx(0.05 * flag_count / 29)
    assert "no ratio for 1 of" in " ".join(present_document(result).findings)


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ({"covariates": "age + beds"}, "invalid_data", "'beds' is constant within providers"),
        ({"covariates": "age + alive"}, "not_estimable", "no finite coefficient for 'alive'"),
        ({"horizon": 1e-3}, "not_estimable", "no events"),
        ({"where": {"hospital": "H01"}}, "not_estimable", "at least 2"),
        ({"weights": "emergency"}, "invalid_specification", "remove weights"),
        ({"overdispersion": 5}, "invalid_specification", "overdispersion"),
    ],
)
def test_unusable_request_is_refused(hospitals, options, code, text):
    hospitals["beds"] = hospitals.hospital.str[1:].astype(int)
    hospitals["alive"] = 1 - hospitals.event

    with pytest.raises(Refusal, match=text) as refusal:
        analyze(hospitals, SPEC | options)

    assert refusal.value.code == code


def test_few_providers_warn_and_have_no_overdispersion():
    example = KINDS["provider_profile"].example

    result = analyze(example.data, example.analysis)

    assert result["overdispersion"] == 0
    assert "few_providers" in [warning["code"] for warning in result["warnings"]]


def test_report_names_the_flags_and_their_caveats(hospitals):
    report = present_document(analyze(hospitals, SPEC))

    findings, funnel = " ".join(report.findings), render_plots(report.plots[:1])[0].markup
    assert "H18 is flagged high: 82 events" in findings
    assert "worth watching: H11" in findings
    assert "no proof of poor care" in findings
    assert "held fixed" in findings
    assert ">H18<" in funnel
    assert ">H01<" not in funnel


def test_small_provider_is_withheld_and_the_rest_are_shown(hospitals):
    hospitals.loc[:2, "hospital"] = "Cottage"

    result = privacy.redact_result(analyze(hospitals, SPEC), min_subjects=5)

    assert len(result["providers"]) == 30
    assert result["diagnostics"] is None
    assert "Cottage" not in json.dumps(result)
    assert "30 providers shown" in present_document(result).findings[0]


def test_subgroups_each_have_a_profile(hospitals):
    result = analyze(hospitals, SPEC | {"by": "surgery"})

    expected = analyze(hospitals, SPEC | {"where": {"surgery": 1}})
    assert result["subgroups"][1]["result"]["providers"] == expected["providers"]
    assert "Funnel plot (surgery = 1)" in [plot.title for plot in present_document(result).plots]
