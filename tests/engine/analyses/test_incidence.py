"""The cumulative incidence and the time lost, in one sample and along the curve."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from elengine import analyze, pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.core.errors import InvalidSpecification
from elengine.core.risk import build_risk_table
from elengine.core.samples import RightCensoredSample, Sampling
from elengine.models.incidence.aalen_johansen import CumulativeIncidence
from elengine.models.incidence.curve import compute_incidence_limits
from tests.support.competing_risks import (
    CODES,
    ENTRY_OUTCOME,
    INCIDENCE,
    OUTCOME,
    TIME,
    TIME_LOST,
    compute_direct_estimates,
    get_limits,
    make_competing_data,
    run_competing_analysis,
)

SURVIVAL = {"type": "survival", "at": TIME}
RESTRICTED_MEAN = {"type": "restricted_mean", "horizon": TIME}
BOOTSTRAP = {"type": "bootstrap", "resamples": 39}
ANY_EVENT = {"column": "status", "event_values": [1, 2], "censored_values": [0]}
ENTRY_CASES = pytest.mark.parametrize("outcome", [OUTCOME, ENTRY_OUTCOME], ids=["plain", "entry"])


@ENTRY_CASES
@pytest.mark.parametrize("options", [{}, {"support": "observed"}, {"cluster": "site"}])
def test_incidence_is_survival_complement_without_competing_events(outcome, options):
    data = make_competing_data(60, probabilities=(0.3, 0.7, 0))
    result = run_competing_analysis(
        data, "functional", outcome, parameters=[INCIDENCE, TIME_LOST], null=[0.45, 1.5], **options
    )
    expected = run_competing_analysis(
        data,
        "functional",
        outcome | {"event": "status"},
        parameters=[SURVIVAL, RESTRICTED_MEAN],
        null=[0.55, TIME - 1.5],
        **options,
    )

    assert result["test"] == pytest.approx(expected["test"])
    for total, actual, complement in zip(
        (1, TIME), result["parameters"], expected["parameters"], strict=True
    ):
        assert actual["estimate"] == pytest.approx(total - complement["estimate"])
        assert get_limits(actual) == pytest.approx(total - np.flip(get_limits(complement)))


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}, {"calibration": BOOTSTRAP}])
def test_event_free_parameters_count_both_types(options):
    fields = {"parameters": [SURVIVAL, RESTRICTED_MEAN, {"type": "quantile"}], **options}
    data = make_competing_data(60, is_tied="calibration" not in options)

    result = run_competing_analysis(data, "functional", **fields)
    expected = run_competing_analysis(data, "functional", OUTCOME | {"event": ANY_EVENT}, **fields)

    for actual, pooled in zip(result["parameters"], expected["parameters"], strict=True):
        assert actual["event_type"] == "any"
        assert actual["events"] + actual["competing_events"] == pooled["events"]
        assert get_limits(actual) == pytest.approx(get_limits(pooled))


@ENTRY_CASES
def test_incidences_and_event_free_survival_sum_to_one(outcome):
    result = run_competing_analysis(
        make_competing_data(80), "survival_curve", outcome, times=[0.5, 2, TIME, 11]
    )

    for row in result["times"]:
        incidences = (
            row["cumulative_incidence"]["estimate"] + row["competing_incidence"]["estimate"]
        )
        assert row["estimate"] + incidences == pytest.approx(1)


@ENTRY_CASES
def test_weights_equal_repeated_rows(outcome):
    data = make_competing_data(50)
    repeated = data.loc[data.index.repeat(data["count"])]

    def compute_statistic_and_limits(rows, **fields):
        functional = run_competing_analysis(
            rows, "functional", outcome, parameters=[INCIDENCE, TIME_LOST], null=[0.3, 1], **fields
        )
        curve = run_competing_analysis(rows, "survival_curve", outcome, **fields)["incidence_curve"]
        limits = [limit for row in functional["parameters"] for limit in get_limits(row)]
        return [functional["test"]["statistic"], *limits, *curve["lower"], *curve["upper"]]

    assert compute_statistic_and_limits(data, weights="count") == pytest.approx(
        compute_statistic_and_limits(repeated)
    )


@ENTRY_CASES
@pytest.mark.parametrize(("seed", "end_time"), [(0, TIME), (1, TIME), (2, 100)])
def test_deletion_equals_refits(outcome, seed, end_time):
    data, has_entry = make_competing_data(30, seed), "entry" in outcome
    data.loc[len(data)] = data.iloc[0].to_dict() | {"time": 50, "entry": 0, "status": 1}
    data.loc[len(data)] = data.iloc[0].to_dict() | {"time": 49, "entry": 0, "status": 0}
    parameters = [INCIDENCE | {"at": end_time}, TIME_LOST | {"horizon": end_time}]

    result = run_competing_analysis(
        data, "functional", outcome, parameters=parameters, diagnostics={}
    )

    full_sample_estimates = compute_direct_estimates(data, has_entry, end_time=end_time)
    expected = [
        (
            full_sample_estimates
            - compute_direct_estimates(data.drop(row), has_entry, end_time=end_time)
        )[:2]
        for row in data.index
    ]
    np.testing.assert_allclose(result["diagnostics"]["cases"]["dfbeta"], expected, atol=1e-12)


def test_limits_are_invariant_to_episode_splitting():
    data = make_competing_data(40).assign(patient=range(40))
    midpoints = (data["entry"] + data["time"]) / 2
    split = pd.concat([data.assign(time=midpoints, status=0), data.assign(entry=midpoints)])
    fields = {"parameters": [INCIDENCE, TIME_LOST], "subject": "patient", "cluster": "site"}

    result = run_competing_analysis(split, "functional", ENTRY_OUTCOME, **fields)
    expected = run_competing_analysis(data, "functional", ENTRY_OUTCOME, **fields)

    for actual, unsplit_parameter in zip(result["parameters"], expected["parameters"], strict=True):
        assert get_limits(actual) == pytest.approx(get_limits(unsplit_parameter))


def test_uncensored_bootstrap_is_that_of_the_indicator():
    data = pd.DataFrame({"time": [1] * 30, "status": [1] * 11 + [2] * 19})
    options = {"calibration": BOOTSTRAP, "support": "observed"}

    result = run_competing_analysis(data, "functional", parameters=[INCIDENCE], **options)
    expected = run_competing_analysis(
        data, "functional", {"value": "status"}, parameters=[SURVIVAL | {"at": 1}], **options
    )

    assert result["parameters"][0]["critical_value"] == pytest.approx(
        expected["parameters"][0]["critical_value"]
    )


def test_distribution_gives_each_type_its_own_mass():
    data = pd.DataFrame({"time": [1, 1, 2, 3], "status": [2, 1, 1, 0]})

    result = run_competing_analysis(
        data, "functional", parameters=[INCIDENCE | {"at": 2}], distribution=True
    )

    masses = result["distribution"]
    assert masses["event_type"] == ["event_of_interest", "competing", "event_of_interest", "any"]
    assert masses["mass"] == pytest.approx([0.25] * 4)


@ENTRY_CASES
@pytest.mark.parametrize("last_statuses", [(0,), (1,), (2,), (1, 2), (0, 1)])
@pytest.mark.parametrize("options", [{}, {"cluster": "site", "sampling_weights": "weight"}])
def test_curve_limits_equal_those_of_the_general_solver(outcome, last_statuses, options):
    data = make_competing_data(25, seed=3)
    for status in last_statuses:
        data.loc[len(data)] = data.iloc[0].to_dict() | {"time": 50, "entry": 0, "status": status}
    times = sorted(set(data["time"]))

    result = run_competing_analysis(
        data, "survival_curve", outcome, times=times, support="observed", **options
    )

    rows = {row["time"]: row for row in result["times"]}
    for curve_name, name in (
        ("incidence_curve", "cumulative_incidence"),
        ("competing_incidence_curve", "competing_incidence"),
    ):
        curve = result[curve_name]
        expected = [get_limits(rows[time][name]) for time in curve["time"]]
        np.testing.assert_allclose(
            np.transpose([curve["lower"], curve["upper"]]), expected, atol=1e-7
        )
        assert not any(curve["interpolated"])


@pytest.mark.parametrize("end_time", [0.02, TIME, 40, 1_000])
def test_large_sample_limits_have_the_critical_statistic(end_time):
    data = make_competing_data(3_500, is_tied=False)
    data.loc[data["time"].idxmax(), "status"] = 2
    run_functional = partial(
        run_competing_analysis, data, "functional", parameters=[INCIDENCE | {"at": end_time}]
    )

    for limit in get_limits(run_functional()["parameters"][0]):
        assert run_functional(null=[limit])["test"]["statistic"] == pytest.approx(3.841459, 1e-4)


def test_curve_that_reaches_one_has_the_binomial_limit():
    data = pd.DataFrame({"time": [1, 2, 3, 4], "status": 1})

    result = run_competing_analysis(data, "survival_curve")

    curve = result["incidence_curve"]
    assert curve["lower"] == pytest.approx(1 - np.array(result["curve"]["upper"]), abs=1e-7)
    assert (curve["lower"][-1], curve["upper"][-1]) == pytest.approx((np.exp(-3.841459 / 8), 1))
    assert len(result["competing_incidence_curve"]["time"]) == 0


@pytest.mark.parametrize("has_entry", [False, True])
@pytest.mark.parametrize("probabilities", [(0.3, 0.4, 0.3), (0.8, 0.15, 0.05), (0, 1, 0)])
def test_interpolated_limits_are_within_one_percent_of_the_width(has_entry, probabilities):
    data = make_competing_data(2_500, is_tied=False, probabilities=probabilities)
    sample = RightCensoredSample(
        data["time"].to_numpy(),
        data["status"].to_numpy(np.int8),
        Sampling(np.ones(len(data))),
        data["entry"].to_numpy() if has_entry else None,
    )
    incidence = CumulativeIncidence(build_risk_table(sample))
    std_errors = np.sqrt(incidence.compute_model_variances()[incidence.event_counts > 0])
    arguments = incidence, np.full(len(std_errors), 3.84), std_errors

    limits = compute_incidence_limits(*arguments)
    exact = compute_incidence_limits(*arguments, max_exact_points=len(data))

    errors = np.maximum(abs(limits.lower - exact.lower), abs(limits.upper - exact.upper))
    assert limits.is_interpolated.mean() > 0.5
    assert (errors < 0.01 * (exact.upper - exact.lower)).all()
    assert (errors < 1e-6 * exact.upper)[~limits.is_interpolated].all()


@ENTRY_CASES
def test_sandwich_sums_the_clusters_numerical_influence(outcome):
    data, step = make_competing_data(70), 1e-6
    weights = data["weight"].to_numpy()

    result = run_competing_analysis(
        data,
        "functional",
        outcome,
        parameters=[INCIDENCE, TIME_LOST, SURVIVAL],
        cluster="site",
        sampling_weights="weight",
        covariance="sandwich",
    )

    def compute_perturbed_estimates(site, change):
        scaled_weights = weights * (1 + change * (data["site"] == site).to_numpy())
        return compute_direct_estimates(data, "entry" in outcome, scaled_weights)

    influences = [
        (compute_perturbed_estimates(site, step) - compute_perturbed_estimates(site, -step))
        / (2 * step)
        for site in range(7)
    ]
    assert [row["estimate"] for row in result["parameters"]] == pytest.approx(
        compute_perturbed_estimates(0, 0)
    )
    assert [row["std_error"] for row in result["parameters"]] == pytest.approx(
        np.linalg.norm(influences, axis=0)
    )


def test_simulation_scores_each_type_against_its_true_incidence():
    design = {
        "size": 20,
        "event": {"distribution": "weibull", "shape": 1, "scale": 1},
        "competing_event": {"distribution": "weibull", "shape": 1, "scale": 0.5},
    }
    outcome = {"time": "time", "event": CODES | {"column": "event"}}
    curve = {"kind": "survival_curve", "outcome": outcome, "times": [0.4], "quantiles": []}

    result = analyze(None, {"kind": "simulation", "design": design, "analyses": [curve], "runs": 2})

    survival = np.exp(-3 * 0.4)
    assert {row["name"]: row["truth"] for row in result["summaries"][0]["parameters"]} == (
        pytest.approx(
            {
                "event-free survival at 0.4": survival,
                "cumulative incidence at 0.4": (1 - survival) / 3,
                "competing incidence at 0.4": (1 - survival) * 2 / 3,
            },
            abs=1e-3,
        )
    )


def test_independent_rows_have_a_design_effect_of_one():
    result = run_competing_analysis(
        make_competing_data(70), "survival_curve", times=[TIME], covariance="sandwich"
    )

    assert result["times"][0]["competing_incidence"]["design_effect"] == pytest.approx(1)
    np.testing.assert_allclose(result["incidence_curve"]["design_effect"], 1)


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("functional", {"parameters": [{"type": "cumulative_hazard", "at": 1}]}, "censored_values"),
        ("functional", {"parameters": [SURVIVAL], "likelihood": "hazard_poisson"}, "gray"),
        ("functional", {"parameters": [SURVIVAL, INCIDENCE], "null": [0.5, 0.2]}, "event-free"),
        (
            "functional",
            {"parameters": [INCIDENCE], "cluster": "site", "diagnostics": {}},
            "cluster",
        ),
        ("comparison", {"group": "arm", "parameter": {"type": "log_rank"}}, "gray"),
        ("comparison", {"group": "arm", "parameter": {"type": "win_probability"}}, "gray"),
        (
            "comparison",
            {"group": "arm", "parameter": {"type": "gray"}, "outcome": ENTRY_OUTCOME},
            "outcome.entry",
        ),
        (
            "functional",
            {"parameters": [TIME_LOST], "outcome": OUTCOME | {"event": ANY_EVENT}},
            "competing_values",
        ),
    ],
)
def test_undefined_combinations_are_refused_by_name(kind, fields, message):
    with pytest.raises(InvalidSpecification, match=message):
        run_competing_analysis(make_competing_data(30), kind, **fields)


@pytest.mark.parametrize(
    ("fields", "table_names", "finding"),
    [
        (
            {"kind": "survival_curve", "times": [TIME]},
            {"incidence_curve", "competing_incidence_curve", "competing_incidence"},
            "The event-free survival at 6",
        ),
        (
            {"kind": "comparison", "group": "arm", "parameter": {"type": "gray"}},
            {"incidence_curve"},
            "the same cumulative incidence",
        ),
    ],
)
def test_incidence_plot_starts_at_zero(fields, table_names, finding):
    spec = pipeline.parse_specification(fields | {"outcome": {"time": "time", "event": CODES}})
    result = pipeline.run_analysis(spec, Frame(to_table(make_competing_data(40))), None)

    presentation = pipeline.present_result(spec, result)

    assert table_names <= {table.name for table in presentation.tables}
    assert finding in " ".join(presentation.findings)
    incidence_plot, survival_plot = presentation.plots
    assert [series.y[0] for series in incidence_plot.series] == [0, 0]
    assert survival_plot.title.startswith("Event-free")
