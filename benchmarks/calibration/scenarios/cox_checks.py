"""Scenarios for the shared frailty model and the proportional-hazards test."""

from collections.abc import Iterator
from functools import partial

import elengine
from benchmarks.calibration.designs import (
    REGRESSION_FIELDS,
    TWO_COVARIATES,
    Fields,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Scenario, Score

KIND = "transformation_model"
CLUSTER_SIZE = 10
FRAILTY_SPEC = REGRESSION_FIELDS | {
    "kind": KIND,
    "model": "shared_gamma_frailty",
    "cluster": "cluster",
}


def make_frailty_design(variance: float, cluster_count: int, fraction: float) -> Fields:
    """Return a design with a shared gamma frailty of `variance`, and whole clusters treated."""
    model_fields = {"model": "gamma_frailty", "model_parameter": variance} if variance else {}
    make_design = make_survival_design_factory(
        covariates=[TWO_COVARIATES[0], TWO_COVARIATES[1] | {"unit": "cluster"}],
        clusters={"count": cluster_count, "kendall_tau": variance / (variance + 2)},
        **model_fields,
    )
    return make_design(cluster_count * CLUSTER_SIZE, fraction)


def score_frailty_fit(variance: float, table: Fields) -> dict[str, Score | None]:
    result = elengine.analyze(table, FRAILTY_SPEC)
    if variance == 0:
        return {"no frailty": Score(result["frailty_test"]["p_value"] < 0.05, "test size")}
    limits = result["model_parameter"]["interval"].values()
    return {"variance": Score.from_limits(*limits, variance)} | {
        item["name"]: Score.from_limits(*item["interval"].values(), covariate["coefficient"])
        for item, covariate in zip(result["coefficients"], TWO_COVARIATES, strict=True)
    }


def iter_scenarios() -> Iterator[BaseScenario]:
    for variance in (0.5, 0.0):
        yield CustomScenario(
            KIND,
            f"shared frailty of variance {variance:g}, by number of clusters",
            partial(score_frailty_fit, variance),
            make_design=partial(make_frailty_design, variance),
            sample_sizes=(10, 30),
        )
    yield Scenario(
        KIND,
        make_survival_design_factory(covariates=TWO_COVARIATES),
        {"cox with its checks": REGRESSION_FIELDS | {"proportional_hazards_test": {}}},
        null_tests=("proportional hazards",),
    )
