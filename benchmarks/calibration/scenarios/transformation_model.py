"""Scenarios for `transformation_model`."""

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
from benchmarks.calibration.scenario import (
    SAMPLE_SIZES,
    SMALL_SAMPLE_SIZES,
    BaseScenario,
    CustomScenario,
    Scenario,
    Score,
)

LINK_PARAMETERS = {
    "cox": None,
    "proportional_odds": None,
    "gamma_frailty": 0.5,
    "inverse_gaussian_frailty": 0.5,
    "box_cox": 0.5,
    "probit": None,
    "positive_stable_frailty": 0.5,
}
PREDICTION_TIME, PREDICTION_ROW = 0.7, {"x": 0.5, "arm": 1}


def score_prediction(table: pa.Table) -> dict[str, Score | None]:
    """Score the limits of Cox's predicted survival for `PREDICTION_ROW`."""
    predict = {"times": [PREDICTION_TIME], "rows": [PREDICTION_ROW]}
    spec = {"kind": "transformation_model", "predict": predict} | REGRESSION_FIELDS
    predictions = elengine.analyze(table, spec)["predictions"]
    if predictions is None:  # an infinite coefficient gives no prediction
        return {}
    (prediction,) = predictions
    linear_predictor = sum(
        covariate["coefficient"] * PREDICTION_ROW[covariate["name"]] for covariate in TWO_COVARIATES
    )
    true_survival = math.exp(-(PREDICTION_TIME ** WEIBULL["shape"]) * math.exp(linear_predictor))
    score = Score.from_limits(prediction["lower"], prediction["upper"], true_survival)
    return {f"predicted survival at {PREDICTION_TIME}": score}


def iter_scenarios() -> Iterator[BaseScenario]:
    kind = "transformation_model"
    for model, parameter in LINK_PARAMETERS.items():
        link = {"model": model, "model_parameter": parameter}
        design = make_survival_design_factory(covariates=TWO_COVARIATES, **link)
        fields = REGRESSION_FIELDS | link
        sample_sizes = SAMPLE_SIZES if model == "cox" else SMALL_SAMPLE_SIZES
        yield Scenario(kind, design, {model: fields}, sample_sizes=sample_sizes)
        analyses = {
            f"{model}, {inference}": fields | {"inference": inference}
            for inference in ("likelihood_ratio", "empirical_likelihood")
        }
        yield Scenario(
            kind, design, analyses, sample_sizes=SMALL_SAMPLE_SIZES if model == "cox" else (30,)
        )
        if model == "cox":
            yield CustomScenario(kind, model, score_prediction, make_design=design)
