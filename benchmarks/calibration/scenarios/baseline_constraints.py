"""Scenarios for Cox's constrained fit and for likelihood-ratio limits of predicted survival."""

import math
from collections.abc import Iterator

import pyarrow as pa

import elengine
from benchmarks.calibration.designs import (
    REGRESSION_FIELDS,
    TWO_COVARIATES,
    WEIBULL,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import SMALL_SAMPLE_SIZES, BaseScenario, CustomScenario, Score

TIME, CONTROL_ROW = 0.7, {"x": 0, "arm": 0}
TRUE_SURVIVAL = math.exp(-(TIME ** WEIBULL["shape"]))
SPEC = REGRESSION_FIELDS | {
    "kind": "transformation_model",
    "inference": "likelihood_ratio",
    "proportional_hazards_test": None,
    "predict": {"times": [TIME], "rows": [CONTROL_ROW]},
    "baseline_constraints": [{"row": CONTROL_ROW, "times": [TIME], "survival": [TRUE_SURVIVAL]}],
}


def score_constrained_fit(table: pa.Table) -> dict[str, Score | None]:
    """Score the fit under a true constraint, its test, and the free fit's survival limits."""
    result = elengine.analyze(table, SPEC)
    if (fit := result["constrained_fit"]) is None:
        return {}
    limits = result["predictions"][0]["likelihood_ratio"]
    return {
        covariate["name"]: Score.from_limits(
            **coefficient["interval"], true_value=covariate["coefficient"]
        )
        for covariate, coefficient in zip(TWO_COVARIATES, fit["coefficients"], strict=True)
    } | {
        "constraint": Score(fit["test"]["p_value"] < 0.05, "test size"),
        f"free survival at {TIME}": Score.from_limits(
            limits["lower"], limits["upper"], TRUE_SURVIVAL
        ),
    }


def iter_scenarios() -> Iterator[BaseScenario]:
    yield CustomScenario(
        "transformation_model",
        "cox, baseline_constraints",
        score_constrained_fit,
        make_design=make_survival_design_factory(covariates=TWO_COVARIATES),
        sample_sizes=SMALL_SAMPLE_SIZES,
    )
