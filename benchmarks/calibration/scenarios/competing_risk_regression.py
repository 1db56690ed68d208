"""Scenarios for the models `cause_specific_cox` and `fine_gray`."""

import math
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

import elengine
from benchmarks.calibration.designs import (
    REGRESSION_FIELDS,
    TWO_COVARIATES,
    WEIBULL,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import (
    SMALL_SAMPLE_SIZES,
    BaseScenario,
    CustomScenario,
    Scenario,
    Score,
)

CODES = {"column": "event", "event_values": [1], "competing_values": [2], "censored_values": [0]}
FIELDS = REGRESSION_FIELDS | {"outcome": {"time": "time", "event": CODES}}
# At covariates of 0: the probability of the event of interest under `fine_gray`, and the competing
# hazard over that of interest under `cause_specific_cox`.
EVENT_PROBABILITY, COMPETING_HAZARD_RATIO = 0.7, 0.5
COMPETING_EVENT = WEIBULL | {"scale": COMPETING_HAZARD_RATIO ** (-1 / WEIBULL["shape"])}
DESIGN_MODELS = {
    "cause_specific_cox": {"model": "cox"},
    "fine_gray": {"model": "fine_gray", "model_parameter": EVENT_PROBABILITY},
}
PREDICTION_TIME, PREDICTION_ROW = 0.7, {"x": 0.5, "arm": 1}


def compute_true_incidence(model: str) -> float:
    baseline_hazard = PREDICTION_TIME ** WEIBULL["shape"]
    risk = math.exp(
        sum(item["coefficient"] * PREDICTION_ROW[item["name"]] for item in TWO_COVARIATES)
    )
    if model == "fine_gray":
        return 1 - (1 + EVENT_PROBABILITY * math.expm1(-baseline_hazard)) ** risk
    total_risk = risk + COMPETING_HAZARD_RATIO
    return -risk / total_risk * math.expm1(-total_risk * baseline_hazard)


def score_prediction(model: str, table: pa.Table) -> dict[str, Score | None]:
    """Score the limits of the predicted incidence for `PREDICTION_ROW`."""
    predict = {"times": [PREDICTION_TIME], "rows": [PREDICTION_ROW]}
    spec = {"kind": "transformation_model", "model": model, "predict": predict} | FIELDS
    score = None
    for prediction in elengine.analyze(table, spec)["incidence_predictions"] or []:
        true_incidence = compute_true_incidence(model)
        score = Score.from_limits(prediction["lower"], prediction["upper"], true_incidence)
    return {f"predicted incidence at {PREDICTION_TIME}": score}


def iter_scenarios() -> Iterator[BaseScenario]:
    kind = "transformation_model"
    for model, design_fields in DESIGN_MODELS.items():
        design_fields = design_fields | {"competing_event": COMPETING_EVENT}
        design = make_survival_design_factory(covariates=TWO_COVARIATES, **design_fields)
        fields = FIELDS | {"model": model}
        yield Scenario(kind, design, {model: fields})
        yield CustomScenario(kind, model, partial(score_prediction, model), make_design=design)
        if model != "fine_gray":
            continue
        analyses = {
            f"{model}, empirical_likelihood": fields | {"inference": "empirical_likelihood"}
        }
        yield Scenario(kind, design, analyses, sample_sizes=SMALL_SAMPLE_SIZES)
        clustered_design = make_survival_design_factory(
            covariates=[TWO_COVARIATES[0], TWO_COVARIATES[1] | {"unit": "cluster"}],
            clusters={"count": 20, "kendall_tau": 0.3},
            **design_fields,
        )
        analyses = {f"{model}, 20 clusters": fields | {"cluster": "cluster"}}
        yield Scenario(kind, clustered_design, analyses, sample_sizes=(100, 1_000))
