"""Subjects, clusters and sampling weights in curves, functionals and comparisons."""

import numpy as np
import pytest
from scipy import stats

from elengine import Refusal, analyze
from elengine.core.risk import build_risk_table
from elengine.core.samples import RightCensoredSample, Sampling
from elengine.inference.hazard_influence import HazardInfluence, SamplingUnits
from elengine.models.hazard.counts import MeanCount
from tests.support.survival_jobs import TIME_OUTCOME, build_presentation, infer_outcome

SURVIVAL = {"type": "survival", "at": 1}
RESTRICTED_MEAN = {"type": "restricted_mean", "horizon": 1.5}
HAZARD = {"type": "cumulative_hazard", "at": 1}
COUNT = {"type": "mean_cumulative_count", "at": 2}
CURVE = {"kind": "survival_curve", "times": [1], "mean_residual_life": [{"at": 0.5, "horizon": 2}]}
SPECS = [
    CURVE,
    {"kind": "functional", "parameters": [SURVIVAL, RESTRICTED_MEAN], "null": [0.4, 0.9]},
    {"kind": "functional", "parameters": [{"type": "quantile"}], "null": [0.5]},
    {"kind": "comparison", "group": "arm", "parameter": RESTRICTED_MEAN, "contrast": "ratio"},
    {"kind": "comparison", "group": "stage", "parameter": HAZARD},
    {"kind": "comparison", "group": "stage", "parameter": {"type": "log_rank"}},
]


def make_data(size=60, site_count=12, seed=0):
    rng = np.random.default_rng(seed)
    site = np.arange(size) % site_count
    time = np.ceil(20 * rng.exponential(rng.gamma(3, 0.5, site_count)[site])) / 20
    censoring_time = rng.uniform(0.5, 5, size)
    return {
        "time": np.minimum(time, censoring_time),
        "event": (time <= censoring_time) * 1,
        "patient": np.arange(size),
        "site": site,
        "arm": rng.integers(2, size=size),
        "stage": rng.integers(3, size=size),
        "weight": rng.uniform(0.5, 3, size),
    }


def make_recurrent_data(subject_count=25):
    rng = np.random.default_rng(1)
    row_counts = rng.integers(1, 5, subject_count)
    stops = [rng.integers(1, 5, count).cumsum() / 4 for count in row_counts]
    patient = np.arange(subject_count).repeat(row_counts)
    return {
        "entry": np.concatenate([np.append(0, stop[:-1]) for stop in stops]),
        "time": np.concatenate(stops),
        "event": np.append(patient[1:] == patient[:-1], False) * 1,
        "patient": patient,
        "arm": patient % 2,
    }


def run_spec(data, spec, **options):
    return analyze(data, {"outcome": infer_outcome(data)} | spec | options)


def flatten_values(value, path=""):
    """Return the numbers and nulls of a result by path, without those that describe the rows."""
    if not isinstance(value, dict | list):
        return {} if isinstance(value, str) else {path: np.nan if value is None else value}
    return {
        leaf_path: leaf
        for name, item in (value.items() if isinstance(value, dict) else enumerate(value))
        if name not in ("sample", "provenance", "conditional_on", "iterations")
        for leaf_path, leaf in flatten_values(item, f"{path}/{name}").items()
    }


def assert_same_result(result, expected):
    assert flatten_values(result) == pytest.approx(
        flatten_values(expected), rel=1e-6, abs=1e-9, nan_ok=True
    )


@pytest.mark.parametrize("options", [{}, {"cluster": "site", "sampling_weights": "weight"}])
@pytest.mark.parametrize("spec", SPECS)
def test_splitting_rows_changes_nothing(spec, options):
    data = make_data()
    cut = data["time"] * np.random.default_rng(2).uniform(0.1, 0.9, 60)
    split_data = {name: np.tile(column, 2) for name, column in data.items()} | {
        "entry": np.append(cut, 0 * cut),
        "time": np.append(data["time"], cut),
        "event": np.append(data["event"], 0 * cut),
    }

    result = run_spec(split_data, spec, subject="patient", **options)

    assert_same_result(result, run_spec(data, spec, subject="patient", **options))
    has_design = "design effect" in " ".join(build_presentation(result).method)
    assert has_design == bool(options)


@pytest.mark.parametrize("spec", SPECS)
def test_clusters_of_one_row_equal_the_row_level_sandwich(spec):
    data = make_data()
    counts = 1 + data["site"] % 2
    repeated_data = {name: column.repeat(counts) for name, column in data.items()}
    repeated_data["row"] = np.arange(counts.sum())

    result = run_spec(
        data | {"count": counts}, spec, weights="count", covariance="corrected_sandwich"
    )

    assert_same_result(result, run_spec(repeated_data, spec, cluster="row"))


@pytest.mark.parametrize("scale", [1e-40, 7e40])
@pytest.mark.parametrize("spec", SPECS)
def test_scaling_sampling_weights_changes_nothing(spec, scale):
    data = make_data() | {"entry": np.arange(60) % 3 / 100}

    result = run_spec(data | {"weight": scale * data["weight"]}, spec, sampling_weights="weight")

    assert_same_result(result, run_spec(data, spec, sampling_weights="weight"))


def list_estimates(result):
    """Return the estimates of `result` that have standard errors, and those errors."""
    names = ("times", "mean_residual_life", "parameters", "contrasts")
    pairs = [(row["estimate"], row["std_error"]) for name in names for row in result.get(name, [])]
    if curve := result.get("curve"):
        pairs += zip(curve["survival"], curve["std_error"], strict=True)
    return np.array(pairs).T


@pytest.mark.parametrize(
    "spec",
    [
        CURVE | {"quantiles": []},
        {"kind": "functional", "parameters": [HAZARD, {"type": "expectation", "of": "exp(-t)"}]},
        {"kind": "functional", "parameters": [SURVIVAL], "likelihood": "hazard_poisson"},
        *SPECS[3:5],
    ],
)
def test_standard_errors_match_numerical_derivatives_in_the_weights(spec):
    data, step = make_data(site_count=6) | {"entry": np.arange(60) % 3 / 100}, 1e-7
    options = {"cluster": "site", "sampling_weights": "weight", "covariance": "sandwich"}
    estimates, std_errors = list_estimates(run_spec(data, spec, **options))

    derivatives = []
    for site in range(6):
        weights = data["weight"] * (1 + step * (data["site"] == site))
        changed_estimates = list_estimates(run_spec(data | {"weight": weights}, spec, **options))[0]
        derivatives.append((changed_estimates - estimates) / step)

    assert std_errors == pytest.approx(np.linalg.norm(derivatives, axis=0), rel=1e-4, abs=1e-7)


def test_corrected_error_of_a_mean_is_that_of_equal_clusters_means():
    data = make_data()
    spec = {"kind": "functional", "outcome": {"value": "time"}, "parameters": [{"type": "mean"}]}

    result = analyze(data, spec | {"subject": "site", "null": [1]})

    cluster_means = data["time"].reshape(-1, 12).mean(axis=0)
    assert result["parameters"][0]["std_error"] == pytest.approx(stats.sem(cluster_means))
    assert result["test"]["p_value"] == pytest.approx(
        stats.f.sf(result["test"]["statistic"], 1, 11)
    )
    assert result["covariance"] == {"type": "corrected_sandwich", "df": 11}
    assert "few_clusters" in [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_scaled_statistic_is_critical_at_the_limits(contrast):
    spec = SPECS[3] | {"contrast": contrast, "cluster": "site", "sampling_weights": "weight"}

    for limit in run_spec(make_data(), spec)["contrasts"][0]["interval"].values():
        assert run_spec(make_data(), spec, null=limit)["test"]["p_value"] == pytest.approx(0.05)


def test_quantile_limits_are_where_its_test_starts_to_reject():
    data, spec = make_data(), SPECS[2] | {"cluster": "site"}
    lower, upper = run_spec(data, spec)["parameters"][0]["interval"].values()

    nulls = (lower - 0.01, lower, upper, upper + 0.01)
    p_values = [run_spec(data, spec, null=[null])["test"]["p_value"] for null in nulls]

    assert [p_value < 0.05 for p_value in p_values] == [True, False, False, True]


def test_event_free_limit_counts_each_cluster_once():
    data = make_data() | {"event": np.zeros(60), "time": np.full(60, 2)}

    result = run_spec(data, CURVE, cluster="site")

    assert result["times"][0]["interval"]["lower"] == pytest.approx(0.025 ** (1 / 12))


def test_joint_test_needs_more_clusters_than_parameters():
    result = run_spec(make_data(site_count=2), SPECS[1], cluster="site")

    assert (result["test"]["statistic"], result["test"]["p_value"]) == (None, None)


def test_mean_count_with_full_follow_up_is_the_mean_of_the_subjects_counts():
    data = make_recurrent_data()
    data["time"] = np.where(data["event"], data["time"], 9)
    counts = np.bincount(data["patient"], data["event"] * (data["time"] <= 2))

    result = run_spec(data, {"kind": "functional", "parameters": [COUNT]}, subject="patient")
    comparison = run_spec(
        data, {"kind": "comparison", "group": "arm", "parameter": COUNT}, subject="patient"
    )

    expected = pytest.approx((counts.mean(), stats.sem(counts)))
    assert tuple(list_estimates(result).ravel()) == expected
    curve, index = (
        result["count_curve"],
        np.searchsorted(result["count_curve"]["time"], 2, "right") - 1,
    )
    assert (curve["estimate"][index], curve["std_error"][index]) == expected
    assert comparison["contrasts"][0]["estimate"] == pytest.approx(
        counts[1::2].mean() - counts[::2].mean()
    )
    assert [group["size"] for group in comparison["groups"]] == [13, 12]
    for presented in (result, comparison):
        assert build_presentation(presented).plots[0].title == "Events over time"


def test_mean_count_variance_with_deaths_matches_numerical_derivatives():
    data, step = make_recurrent_data(), 1e-7
    cause_codes = np.where(data["event"], 1, 2 * (data["patient"] % 3 == 0)).astype(np.int8)

    def make_sample(weights):
        return RightCensoredSample(data["time"], cause_codes, Sampling(weights), data["entry"])

    sample = make_sample(np.ones(len(cause_codes)))
    table, units = build_risk_table(sample), SamplingUnits(np.ones(25), is_corrected=False)
    influence = HazardInfluence.from_sample(sample, table, units, data["patient"], sample.weights)
    mean_count = MeanCount(table)
    samples = [make_sample(1 + step * (data["patient"] == patient)) for patient in range(25)]
    derivatives = np.array([MeanCount(build_risk_table(item)).values for item in samples])
    derivatives = (derivatives - mean_count.values) / step

    assert mean_count.compute_variances(influence) == pytest.approx(
        (derivatives**2).sum(axis=0), rel=1e-4
    )
    totals = influence.compute_unit_totals(mean_count.compute_gradient(table.times[-2]))
    assert totals == pytest.approx(derivatives[:, -2], abs=1e-6)


@pytest.mark.parametrize(
    ("spec", "code", "message_pattern"),
    [
        (CURVE | {"band": {"type": "hall_wellner"}}, "invalid_specification", "A band"),
        (SPECS[1] | {"diagnostics": {}}, "invalid_specification", "Case deletion"),
        (SPECS[1] | {"calibration": {"type": "bootstrap"}}, "invalid_specification", "bootstrap"),
        (SPECS[3] | {"parameter": {"type": "quantile"}}, "invalid_specification", "by quantile"),
        (
            SPECS[4] | {"parameter": {"type": "win_probability"}, "group": "arm"},
            "invalid_specification",
            "by win",
        ),
        (SPECS[3] | {"parameter": COUNT}, "invalid_specification", "needs subject"),
        (SPECS[3] | {"group": "site"}, "not_estimable", "one independent unit"),
        (
            CURVE | {"outcome": {"lower": "time", "upper": "time"}},
            "invalid_specification",
            "lower/upper",
        ),
        (
            CURVE | {"sampling_weights": "weight", "covariance": "model_based"},
            "invalid_specification",
            "need a sandwich",
        ),
    ],
)
def test_unsupported_option_is_refused_under_clusters(spec, code, message_pattern):
    with pytest.raises(Refusal, match=message_pattern) as refusal:
        analyze(make_data(), {"outcome": TIME_OUTCOME, "cluster": "site"} | spec)

    assert refusal.value.code == code


def test_recurrent_events_are_refused_for_survival():
    with pytest.raises(Refusal, match="mean_cumulative_count") as refusal:
        run_spec(make_recurrent_data(), CURVE, subject="patient")

    assert (refusal.value.code, refusal.value.error_details[0].column) == (
        "invalid_data",
        "patient",
    )
