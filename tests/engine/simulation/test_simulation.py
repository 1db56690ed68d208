"""Simulation: generators against their formulas, metrics against direct sums, and refusals."""

import json
import math
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from elengine import Refusal, analyze, pipeline
from elengine.contract.wire import to_json
from elengine.core.progress import Progress
from elengine.simulation.generators.accumulators import LogHistogram, PerformanceAccumulator
from elengine.simulation.prepare import prepare_simulation
from elengine.simulation.sampling import DatasetSampler

TIME_OUTCOME = {"time": "time", "event": "event"}
EXAMPLE_STUDY_PATHS = sorted(Path(__file__).parents[3].glob("examples/simulation/*.json"))


def make_distribution(name, **parameters):
    return {"distribution": name, **parameters}


def make_functional_spec(*parameters, **fields):
    return {"kind": "functional", "outcome": TIME_OUTCOME, "parameters": list(parameters), **fields}


def make_cox_spec(covariates, **fields):
    return {
        "kind": "transformation_model",
        "outcome": TIME_OUTCOME,
        "covariates": covariates,
        **fields,
    }


SURVIVAL_SPEC = make_functional_spec({"type": "survival", "at": 1})
LONGITUDINAL_DESIGN = {"type": "longitudinal", "subjects": 20, "visits": 4}
ROBUST_MODEL_SPEC = {
    "kind": "robust_longitudinal_model",
    "outcome": {"value": "value"},
    "time": "time",
    "subject": "subject",
    "loss": {"type": "least_squares"},
    "interior_knots": 0,
}


def make_simulation_spec(design, analyses=(SURVIVAL_SPEC,), runs=1, **fields):
    if "type" not in design:
        design = {"size": 40, "event": make_distribution("exponential")} | design
    return {
        "kind": "simulation",
        "design": design,
        "analyses": list(analyses),
        "runs": runs,
    } | fields


def generate_table(design, analysis=SURVIVAL_SPEC, run_index=0):
    spec = pipeline.parse_specification(make_simulation_spec(design, [analysis]))
    return DatasetSampler(spec.design, spec.seed, prepare_simulation(spec))(
        run_index
    ).table.to_pandas()


def get_true_values(design, analysis):
    summary = analyze(None, make_simulation_spec(design, [analysis]))["summaries"][0]
    return [parameter["truth"] for parameter in summary["parameters"]]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (make_distribution("exponential", rate=2), stats.expon(scale=0.5)),
        (make_distribution("weibull", shape=1.7, scale=3), stats.weibull_min(1.7, scale=3)),
        (make_distribution("lognormal", log_mean=1, log_sd=0.5), stats.lognorm(0.5, scale=math.e)),
        (make_distribution("uniform", min=0.5, max=5), stats.uniform(0.5, 4.5)),
        (make_distribution("poisson", mean=2), stats.poisson(2)),
    ],
)
def test_samples_and_true_values_match_scipy_distributions(event, expected):
    times = generate_table({"size": 20_000, "event": event}).time
    quantiles = expected.ppf([0.1, 0.5, 0.9])
    true_values = get_true_values(
        {"event": event}, make_functional_spec({"type": "mean"}, {"type": "survival", "at": 1})
    )

    assert [(times <= quantile).mean() for quantile in quantiles] == pytest.approx(
        expected.cdf(quantiles), abs=0.012
    )
    assert true_values == pytest.approx([expected.mean(), expected.sf(1)], abs=1e-4)


@pytest.mark.parametrize(
    ("model", "parameter", "survival"),
    [
        ("cox", None, lambda base: base**3),
        ("proportional_odds", None, lambda base: 1 / (1 + 3 * (1 / base - 1))),
        ("gamma_frailty", 2, lambda base: (1 + 3 * (base**-2 - 1)) ** -0.5),
        ("probit", None, lambda base: special.ndtr(special.ndtri(base) - math.log(3))),
        ("positive_stable_frailty", 0.5, lambda base: base ** math.sqrt(3)),
        ("accelerated", None, lambda base: base ** (1 / 3)),
    ],
)
def test_covariate_effect_follows_model_link(model, parameter, survival):
    covariate = {"name": "z", "values": make_distribution("bernoulli"), "coefficient": math.log(3)}
    design = {"model": model, "model_parameter": parameter, "covariates": [covariate]}
    expected = [math.exp(-1), survival(math.exp(-1))]

    table = generate_table(design | {"size": 40_000})

    assert list((table.time > 1).groupby(table.z).mean()) == pytest.approx(expected, abs=0.012)
    assert get_true_values(design, SURVIVAL_SPEC) == pytest.approx([np.mean(expected)], abs=3e-4)


def test_censoring_scale_gives_requested_censored_proportion():
    # With rates 1 and r, the censored fraction is r / (1 + r), so 20% needs a mean follow-up of 4.
    design = {"censoring": make_distribution("exponential"), "censored_proportion": 0.2}

    for extra_fields in ({}, {"entry": make_distribution("uniform")}):  # memoryless distribution
        result = analyze(None, make_simulation_spec(design | extra_fields | {"size": 20_000}))
        assert result["censoring_scale"] == pytest.approx(4, rel=5e-3)
        assert result["censored_proportion"] == pytest.approx(0.2, abs=0.01)


def test_delayed_entry_truncates_sample_and_true_value_is_conditional():
    design = {"entry": make_distribution("uniform", min=0.5, max=2.5)}
    table = generate_table(design | {"size": 20_000})

    assert len(table) == 20_000
    assert (table.entry < table.time).all()
    # Observed entry times have a density proportional to exp(−entry).
    assert table.entry.mean() == pytest.approx(1.5 - 2 / math.expm1(2), abs=0.015)
    assert get_true_values(design, SURVIVAL_SPEC) == pytest.approx([math.exp(-0.5)], abs=1e-4)


@pytest.mark.parametrize(("ties", "last_event"), [("event", 5), ("censored", 4)])
def test_event_censoring_ties_follow_ties_option(ties, last_event):
    design = {
        "event": make_distribution("poisson", mean=5),
        "censoring": make_distribution("constant", value=5),
        "ties": ties,
    }
    table = generate_table(design | {"size": 500})

    assert table.time[table.event == 1].max() == last_event


def test_inspection_intervals_contain_event_times():
    design = {
        "censoring": make_distribution("exponential"),
        "inspection_gap": make_distribution("constant", value=0.3),
    }
    table = generate_table(design | {"size": 500})
    bounded_rows = table[np.isfinite(table.upper)]

    assert ((table.lower < table.time) & (table.time <= table.upper)).all()
    assert bounded_rows.event.all()
    assert (bounded_rows.upper - bounded_rows.lower)[
        bounded_rows.lower > 0
    ].to_numpy() == pytest.approx(0.3)


def test_altered_rows_get_extreme_times_opposite_to_their_risk():
    design = {
        "covariates": [{"name": "z", "coefficient": 1}],
        "censoring": make_distribution("exponential"),
    }
    rows = np.arange(8)
    clean_table, table = (
        generate_table(design),
        generate_table(design | {"altered": {"rows": (rows + 1).tolist()}}),
    )
    is_high_risk = clean_table.z[rows] > clean_table.z.median()

    assert 0 < is_high_risk.sum() < len(rows)
    assert (table.time[rows][is_high_risk] > clean_table.time.max()).all()
    assert (table.time[rows][~is_high_risk] < clean_table.time.min()).all()
    assert table.event[rows].all()
    assert table[8:].equals(clean_table[8:])


def test_repeated_measurements_have_specified_covariance():
    design = LONGITUDINAL_DESIGN | {
        "subjects": 40_000,
        "visits": 2,
        "curve": "3 * t",
        "covariates": [{"name": "x", "trend": "t^2", "coefficient": 2}],
        "random_intercept_sd": 0.5,
        "process": {"variance": 1, "decay": 2},
        "errors": {"sd": 0.5, "contamination": {"probability": 0.1, "sd": 2}},
    }
    table = generate_table(design, ROBUST_MODEL_SPEC)
    noise = (table.value - 3 * table.time - 2 * table.x).to_numpy().reshape(-1, 2)
    lags = np.diff(table.time.to_numpy().reshape(-1, 2)).ravel()

    assert (table.x - table.time**2).mean() == pytest.approx(0, abs=0.02)
    assert noise.var() == pytest.approx(0.25 + 1 + 0.9 * 0.25 + 0.1 * 4, rel=0.03)
    for lag_mask in (lags < 0.3, lags >= 0.3):
        expected = 0.25 + np.exp(-2 * lags[lag_mask]).mean()
        assert noise[lag_mask].prod(axis=1).mean() == pytest.approx(expected, abs=0.05)


def test_curve_is_evaluated_at_covariate_means_of_each_run():
    covariate = {"name": "x", "coefficient": 5, "values": make_distribution("normal", mean=3)}
    design = LONGITUDINAL_DESIGN | {
        "curve": "t^2",
        "covariates": [covariate],
        "errors": {"sd": 1e-6},
    }
    analysis = ROBUST_MODEL_SPEC | {"covariates": "x", "curve_at": [0.5]}

    slope, curve = analyze(None, make_simulation_spec(design, [analysis], 5))["summaries"][0][
        "parameters"
    ]

    assert (slope["truth"], curve["truth"]) == (5, 0.25)
    assert curve["rmse"] < 1e-5


def test_coefficients_have_true_values_only_under_generating_model():
    design = {
        "size": 90,
        "groups": [{"label": "b", "coefficient": 0.25}, {"label": "a", "coefficient": 1}],
        "covariates": [{"name": "z", "coefficient": 0.5}, {"name": "null_covariate"}],
    }

    assert sorted(get_true_values(design, make_cox_spec("group + z"))) == [-0.75, 0.5]
    assert get_true_values(design, make_cox_spec("group")) == [None]
    assert get_true_values(design, make_cox_spec("z")) == [None]
    assert get_true_values(design, make_cox_spec("group + z", model="probit")) == [None, None]


@pytest.mark.parametrize(("offset", "expected_truth"), [(None, 0.5), ("z", None)])
def test_offset_leaves_no_true_coefficient(offset, expected_truth):
    covariates = [{"name": "z", "coefficient": 0.5}]
    design = {"type": "longitudinal", "subjects": 20, "visits": 2, "covariates": covariates}
    analysis = {"kind": "estimating_equations", "outcome": {"value": "value"}, "covariates": "z"}

    assert get_true_values(design, analysis | {"offset": offset})[1] == expected_truth


@pytest.mark.parametrize(
    ("event_value", "expected_truth"), [(1, pytest.approx(np.exp(-1), rel=1e-3)), (0, None)]
)
def test_true_value_is_derived_only_for_the_design_event(event_value, expected_truth):
    event = {"column": "event", "event_values": [event_value], "censored_values": [1 - event_value]}
    analysis = make_functional_spec({"type": "survival", "at": 1})
    analysis["outcome"] = {"time": "time", "event": event}
    design = {"censoring": make_distribution("exponential", rate=0.5)}

    assert get_true_values(design, analysis) == [expected_truth]


def test_infinite_expectation_has_no_true_value():
    parameters = [{"type": "expectation", "of": expression} for expression in ("exp(t)", "exp(-t)")]

    assert get_true_values({}, make_functional_spec(*parameters)) == [None, 0.5]


def test_performance_metrics_match_separate_analysis_of_each_run():
    design, run_count = {"size": 10, "censoring": make_distribution("exponential", rate=1.5)}, 60
    analysis = make_functional_spec({"type": "survival", "at": 1}, null=[0.5], confidence=0.8)
    spec = pipeline.parse_specification(make_simulation_spec(design, [analysis]))
    results = [
        analyze(replicate.table, analysis)
        for replicate in map(DatasetSampler(spec.design, 0), range(run_count))
    ]
    estimates = [
        record["parameters"][0] for record in results if record["parameters"][0]["interval"]
    ]
    errors = np.array([record["estimate"] for record in estimates]) - 0.4
    lower, upper = np.array([list(record["interval"].values()) for record in estimates]).T
    coverage = ((lower <= 0.4) & (upper >= 0.4)).mean()
    p_values = np.array([record["test"]["p_value"] for record in results], float)

    result = analyze(None, make_simulation_spec(design, [analysis], run_count, truth=[0.4]))
    summary = result["summaries"][0]
    (parameter,) = summary["parameters"]

    assert parameter["intervals"] == len(estimates) < run_count
    assert "intervals_missing" in [record["code"] for record in result["warnings"]]
    assert parameter["coverage"] == coverage
    assert parameter["mean_width"] == pytest.approx((upper - lower).mean())
    median_width = np.quantile(upper - lower, 0.5, method="inverted_cdf")
    assert parameter["median_width"] == pytest.approx(median_width, rel=0.0025)
    assert parameter["bias"] == pytest.approx(errors.mean())
    assert parameter["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert parameter["monte_carlo_errors"]["bias"] == pytest.approx(stats.sem(errors))
    assert summary["rejection_rate"] == (p_values[~np.isnan(p_values)] < 0.2).mean()


def test_failed_runs_are_counted_with_their_cause():
    design = {
        "size": 4,
        "censoring": make_distribution("exponential", rate=5),
        "covariates": [{"name": "z"}],
    }
    spec = pipeline.parse_specification(make_simulation_spec(design, [make_cox_spec("z")], 40))
    generate_replicate = DatasetSampler(spec.design, 0)
    no_event_run_count = sum(
        generate_replicate(run_index).censored_proportion == 1 for run_index in range(40)
    )

    result = pipeline.run_analysis(spec, None, None)

    assert 0 < no_event_run_count <= result.summaries[0].failed_runs < 40
    assert result.summaries[0].failures[0].message
    assert result.warnings[0].code == "runs_failed"


def test_gross_outlier_is_detected_in_every_run():
    design = LONGITUDINAL_DESIGN | {"altered": {"rows": [7, 50], "shift": 30}}
    analysis = {key: ROBUST_MODEL_SPEC[key] for key in ("outcome", "time", "subject")}
    analysis |= {"kind": "longitudinal_model", "diagnostics": {}}

    summary = analyze(None, make_simulation_spec(design, [analysis], 5))["summaries"][0]
    outlier_screen = next(
        screen for screen in summary["altered_rows"] if screen["screen"] == "outlying"
    )

    assert outlier_screen["found_counts"] == [0, 0, 5]
    assert outlier_screen["mean_false"] == 0


def test_result_is_invariant_to_subtask_order_and_pickling():
    def map_reversed_with_pickling(task, items):
        return [
            pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(task))(item)))
            for item in items[::-1]
        ][::-1]

    spec = pipeline.parse_specification(
        make_simulation_spec({"censoring": make_distribution("exponential")}, runs=60)
    )
    results = [
        pipeline.run_analysis(spec, None, None, Progress(map_function=map_function))
        for map_function in (map, map_reversed_with_pickling)
    ]
    reseeded = pipeline.run_analysis(spec.model_copy(update={"seed": 1}), None, None)

    assert to_json(results[0]) == to_json(results[1])
    assert reseeded.censored_proportion != results[0].censored_proportion
    assert to_json(pipeline.load_result(json.loads(to_json(reseeded)))[1]) == to_json(reseeded)


def test_accumulators_estimate_quantiles_in_bounded_memory():
    values = np.random.default_rng(0).chisquare(1, 5_000)
    histogram, performance = LogHistogram(), PerformanceAccumulator()
    tracemalloc.start()
    for value in values:
        histogram.add(value)
        performance.add(value, value - 1, math.nan, 1.0)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    probabilities = np.array([0.05, 0.5, 0.95])

    assert peak_bytes < values.nbytes / 4
    expected = np.quantile(values, probabilities, method="inverted_cdf")
    assert histogram.compute_quantiles(probabilities) == pytest.approx(expected, rel=0.0025)
    assert performance.coverage.value == (values <= 2).mean()


@pytest.mark.parametrize(
    ("design", "analysis", "message_pattern"),
    [
        ({"entry": make_distribution("constant", value=10)}, SURVIVAL_SPEC, "live to their entry"),
        (
            {"censoring": make_distribution("constant", value=0)},
            SURVIVAL_SPEC,
            "no event would be seen",
        ),
        ({"censored_proportion": 0.3}, SURVIVAL_SPEC, "needs a censoring distribution"),
        (
            {
                "event": make_distribution("poisson", mean=0.1),
                "censoring": make_distribution("uniform"),
                "censored_proportion": 0.5,
            },
            SURVIVAL_SPEC,
            "so many times are tied",
        ),
        ({"event": make_distribution("uniform", min=-1)}, SURVIVAL_SPEC, "cannot be negative"),
        ({"altered": {"rows": [41]}}, SURVIVAL_SPEC, "from 1 to 40"),
        ({"covariates": [{"name": "time"}]}, SURVIVAL_SPEC, "named 'time'"),
        (
            {"groups": [{"label": "a"}, {"label": "b", "share": 1e-3}]},
            SURVIVAL_SPEC,
            "would be empty",
        ),
        ({"groups": [{"label": "a"}, {"label": "NA"}]}, SURVIVAL_SPEC, "missing cell"),
        ({"model": "gamma_frailty"}, SURVIVAL_SPEC, "needs a model_parameter"),
        (
            {"covariates": [{"name": "z", "coefficient": 1e6}]},
            SURVIVAL_SPEC,
            "check its coefficients",
        ),
        ({}, make_cox_spec("age"), "columns are time, event"),
        (
            {"covariates": [{"name": "z", "values": make_distribution("constant", value=1)}]},
            make_cox_spec("z"),
            "constant",
        ),
        ({}, SURVIVAL_SPEC | {"by": "event"}, "takes no by"),
        (LONGITUDINAL_DESIGN | {"curve": "log(t - 2)"}, ROBUST_MODEL_SPEC, "undefined"),
        (LONGITUDINAL_DESIGN | {"curve": "open(t)"}, ROBUST_MODEL_SPEC, "may hold only"),
    ],
)
def test_invalid_design_is_refused_with_expected_message(design, analysis, message_pattern):
    with pytest.raises(Refusal, match=message_pattern) as refusal:
        prepare_simulation(pipeline.parse_specification(make_simulation_spec(design, [analysis])))

    assert refusal.value.code == "invalid_specification"


def test_oversized_simulation_and_wrong_truth_length_are_refused():
    with pytest.raises(Refusal, match="the limit is 1,000,000,000"):
        prepare_simulation(
            pipeline.parse_specification(make_simulation_spec({"size": 10**6}, runs=10**4))
        )
    with pytest.raises(Refusal, match="truth gives 2 values"):
        analyze(None, make_simulation_spec({}, truth=[1, 2]))


@pytest.mark.parametrize("path", EXAMPLE_STUDY_PATHS, ids=lambda path: path.stem)
def test_example_studies_run_and_report_coverage(path):
    for job in json.loads(path.read_text())["jobs"]:
        for summary in analyze(None, job["analysis"] | {"runs": 2})["summaries"]:
            assert summary["failed_runs"] == 0
            assert all(parameter["coverage"] is not None for parameter in summary["parameters"])


def test_accelerated_design_has_true_intercept_for_each_method():
    design = {"model": "accelerated", "covariates": [{"name": "z", "coefficient": 0.5}]}
    analysis = {"kind": "aft_model", "outcome": TIME_OUTCOME, "covariates": "z", "intervals": False}
    # For a standard exponential T, E log T is minus Euler's constant and the median is log 2.
    intercepts = {"least_squares": -np.euler_gamma, "quantile": math.log(math.log(2))}

    for method, intercept in intercepts.items():
        true_values = get_true_values(design, analysis | {"method": method})
        assert true_values == pytest.approx([intercept, 0.5], abs=1e-4)


def test_exponential_curve_and_hazard_true_values_match_closed_form():
    curve_spec = {
        "kind": "survival_curve",
        "outcome": TIME_OUTCOME,
        "times": [1],
        "start_time": 0.5,
    }
    curve_spec["mean_residual_life"] = [{"at": 1}, {"at": 1, "horizon": 2}]
    hazard_spec = make_functional_spec(
        {"type": "cumulative_hazard", "at": 2},
        {"type": "hazard_integral", "of": "exp(-2 * t)"},
        {"type": "hazard_integral", "of": "t"},
    )

    assert get_true_values({}, curve_spec) == pytest.approx(
        [0.5 + math.log(2), math.exp(-0.5), 1, 1 - math.exp(-1)], abs=2e-4
    )
    assert get_true_values({}, hazard_spec) == pytest.approx([2, 0.5, None], abs=2e-4)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"parameter": {"type": "mean"}}, [1 - 1 / 2, 1 / 4 - 1 / 2]),
        ({"parameter": {"type": "quantile"}, "contrast": "ratio", "reference": "c"}, [2, 4]),
        ({"parameter": {"type": "win_probability"}}, [2 / 3]),
    ],
)
def test_contrast_true_values_follow_result_order(fields, expected):
    groups = [
        {"label": "b"},
        {"label": "a", "coefficient": math.log(2)},
        {"label": "c", "event": make_distribution("exponential", rate=4)},
    ]
    design = {"size": 3_000, "groups": groups[: len(expected) + 1]}
    analysis = {"kind": "comparison", "outcome": TIME_OUTCOME, "group": "group"} | fields

    parameters = analyze(None, make_simulation_spec(design, [analysis]))["summaries"][0][
        "parameters"
    ]

    assert [parameter["truth"] for parameter in parameters] == pytest.approx(expected, abs=3e-4)
    assert [parameter["mean_estimate"] for parameter in parameters] == pytest.approx(
        expected, rel=0.2
    )
