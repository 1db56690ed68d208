"""The shared gamma frailty model, against direct maximisation of its marginal likelihood."""

import numpy as np
import pytest
from scipy import optimize, stats

import elengine
from elengine import pipeline

SPEC = {
    "kind": "transformation_model",
    "outcome": {"time": "time", "event": "event", "entry": "entry"},
    "covariates": "x",
    "strata": "site",
    "model": "shared_gamma_frailty",
    "cluster": "hospital",
}


def make_data():
    rng = np.random.default_rng(5)
    hospital, x, entry = np.arange(120) % 12, rng.standard_normal(120), rng.integers(0, 2, 120)
    gaps = np.ceil(rng.exponential(3 * np.exp(-x / 2) / rng.gamma(1, 1, 12)[hospital]))
    return {
        "hospital": hospital,
        "x": x,
        "site": rng.integers(0, 2, 120),
        "entry": entry,
        "time": entry + np.minimum(gaps, 4),
        "event": 1 * (gaps <= 4),
        "marker": 1 * (gaps > 4) * (x > 0),
    }


class MarginalLikelihood:
    """The likelihood in (b, β, the log of each jump), with the frailties integrated out."""

    def __init__(self, data):
        self.data, is_event = data, data["event"] == 1
        keys = np.column_stack([data["site"], data["time"]])
        jumps, self.counts = np.unique(keys[is_event], axis=0, return_counts=True)
        self.at_risk = (keys[:, :1] == jumps[:, 0]) & (keys[:, 1:] >= jumps[:, 1])
        self.at_risk &= data["entry"][:, None] < jumps[:, 1]
        self.events = np.bincount(data["hospital"][is_event], minlength=12)
        self.ranks = np.concatenate([np.arange(count) for count in self.events])

    def compute_hazards(self, point):
        hazards = np.exp(point[1] * self.data["x"]) * (self.at_risk @ np.exp(point[2:]))
        return np.bincount(self.data["hospital"], hazards)

    def compute_loss(self, point):
        variance, counts = point[0], self.counts
        return -(
            point[1] * self.data["x"] @ self.data["event"]
            + counts @ (point[2:] + 1 - np.log(counts))
            + np.log1p(variance * self.ranks).sum()
            - (1 / variance + self.events) @ np.log1p(variance * self.compute_hazards(point))
        )

    def maximize_at(self, variance):
        fit = optimize.minimize(
            lambda rest: self.compute_loss(np.r_[variance, rest]),
            np.zeros(1 + len(self.counts)),
            jac="3-point",
            tol=1e-8,
        )
        return -fit.fun, np.r_[variance, fit.x]

    def compute_information(self, point, step=1e-3):
        axes, signs = step * np.eye(len(point)), [(1, 1), (1, -1), (-1, 1), (-1, -1)]
        differences = [
            [sum(s * t * self.compute_loss(point + s * a + t * b) for s, t in signs) for a in axes]
            for b in axes
        ]
        return np.array(differences) / (4 * step**2)


def test_estimates_errors_and_limits_are_those_of_the_marginal_likelihood():
    data = make_data()
    result, likelihood = (
        elengine.analyze(data, SPEC | {"diagnostics": {}}),
        MarginalLikelihood(data),
    )

    parameter, coefficient = result["model_parameter"], result["coefficients"][0]
    variance = parameter["estimate"]
    maximum, point = likelihood.maximize_at(variance)
    std_errors = np.sqrt(np.linalg.inv(likelihood.compute_information(point)).diagonal())
    assert optimize.approx_fprime(point, likelihood.compute_loss, 1e-7) == pytest.approx(
        0, abs=1e-4
    )
    assert (result["log_likelihood"], coefficient["estimate"]) == pytest.approx((maximum, point[1]))
    assert [parameter["std_error"], coefficient["std_error"]] == pytest.approx(
        std_errors[:2], rel=1e-4
    )
    for limit in parameter["interval"].values():
        statistic = 2 * (maximum - likelihood.maximize_at(limit)[0])
        assert statistic == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)
    assert result["diagnostics"]["clusters"]["frailty"] == pytest.approx(
        (1 + variance * likelihood.events) / (1 + variance * likelihood.compute_hazards(point)),
        rel=1e-5,
    )
    presentation = pipeline.present_result(*pipeline.load_result(result))
    assert {"frailty_test", "clusters"} <= {table.name for table in presentation.tables}


@pytest.mark.parametrize("variance", [1e-4, 2.0, 100.0])
def test_a_fixed_variance_gives_the_profile_likelihood(variance):
    data = make_data()
    result = elengine.analyze(data, SPEC | {"model_parameter": variance})

    assert result["log_likelihood"] == pytest.approx(
        MarginalLikelihood(data).maximize_at(variance)[0]
    )
    assert result["frailty_test"] is None


def test_degrees_of_freedom_follow_the_dependence_of_the_variance_on_the_frailty():
    data, spec = make_data(), SPEC | {"covariates": "arm"}
    data["arm"] = data["hospital"] % 2
    result = elengine.analyze(data, spec)

    parameter, coefficient = result["model_parameter"], result["coefficients"][0]
    lower, upper = (
        elengine.analyze(data, spec | {"model_parameter": parameter["estimate"] + step})[
            "coefficients"
        ][0]["std_error"]
        ** 2
        for step in (-1e-3, 1e-3)
    )
    change = (upper - lower) / 2e-3 * parameter["std_error"]
    # The df omit the small change that comes through the frailties' estimates.
    assert coefficient["df"] == pytest.approx(
        2 * (coefficient["std_error"] ** 2 / change) ** 2, rel=0.1
    )
    assert coefficient["interval"]["upper"] - coefficient["estimate"] == pytest.approx(
        stats.t.ppf(0.975, coefficient["df"]) * coefficient["std_error"]
    )
    textbook = elengine.analyze(data, spec | {"calibration": "chi_square"})["coefficients"][0]
    assert textbook["p_value"] == pytest.approx(stats.chi2.sf(coefficient["statistic"], 1))


def test_identical_clusters_give_coxs_model_on_the_boundary():
    data = {name: np.tile(column, 3) for name, column in make_data().items()}
    data["hospital"] = np.arange(3).repeat(120)
    result = elengine.analyze(data, SPEC)

    cox = elengine.analyze(data, SPEC | {"model": "cox", "cluster": None, "ties": "breslow"})
    parameter = result["model_parameter"]
    assert (parameter["estimate"], parameter["at_boundary"]) == (0, True)
    assert parameter["interval"]["upper"] > parameter["interval"]["lower"] == 0
    assert result["frailty_test"]["statistic"] == 0
    for name in ("estimate", "std_error"):
        assert result["coefficients"][0][name] == pytest.approx(cox["coefficients"][0][name])
    assert result["baseline"][1]["survival"] == pytest.approx(cox["baseline"][1]["survival"])


@pytest.mark.parametrize(("tau", "expected_truth"), [(0.2, 0.7), (0.1, None)])
def test_a_simulation_knows_the_coefficient_only_if_the_frailty_is_shared(tau, expected_truth):
    design = {
        "size": 200,
        "event": {"distribution": "exponential"},
        "covariates": [{"name": "x", "coefficient": 0.7}],
        "clusters": {"count": 20, "kendall_tau": tau},
        "model": "gamma_frailty",
        "model_parameter": 0.5,
    }
    columns = {"outcome": {"time": "time", "event": "event"}, "cluster": "cluster", "strata": None}
    spec = {"kind": "simulation", "design": design, "analyses": [SPEC | columns], "runs": 2}

    assert elengine.analyze(None, spec)["summaries"][0]["parameters"][0]["truth"] == expected_truth


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": None}, "needs cluster or subject"),
        ({"sampling_weights": "x"}, "does not support sampling_weights"),
        ({"covariance": "sandwich"}, "does not support covariance"),
        ({"inference": "likelihood_ratio"}, "inference other than wald"),
        ({"diagnostics": {"units": ["cases"]}}, "deletion diagnostics"),
        ({"strata": "hospital"}, "variance cannot be estimated"),
        ({"covariates": "x + C(hospital)"}, "variance cannot be estimated"),
        ({"covariates": "x + marker"}, "estimate of marker is infinite"),
    ],
)
def test_unsupported_requests_are_refused(options, message):
    with pytest.raises(elengine.Refusal, match=message):
        elengine.analyze(make_data(), SPEC | options)
