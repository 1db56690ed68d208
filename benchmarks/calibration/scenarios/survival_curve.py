"""Scenarios for `survival_curve`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

import elengine
from benchmarks.calibration.designs import CENSORED_OUTCOME, WEIBULL, make_survival_design_factory
from benchmarks.calibration.scenario import (
    SMALL_SAMPLE_SIZES,
    BaseScenario,
    CustomScenario,
    Scenario,
    Score,
)

BAND_RANGE = {"from": 0.2, "to": 1}


def score_bands(table: pa.Table) -> dict[str, Score | None]:
    """Score whether each type of band contains the true curve at all of its times."""
    scores = {}
    for band_type in ("hall_wellner", "equal_precision"):
        spec = {"kind": "survival_curve", "outcome": CENSORED_OUTCOME, "quantiles": []}
        band = elengine.analyze(table, spec | {"band": {"type": band_type} | BAND_RANGE})["band"]
        true_survival = np.exp(-(np.array(band["time"]) ** WEIBULL["shape"]))
        scores[band_type] = Score.from_limits(band["lower"], band["upper"], true_survival)
    return scores


def iter_scenarios() -> Iterator[BaseScenario]:
    curve = {"outcome": CENSORED_OUTCOME, "times": [0.7]}
    summaries = {
        "": curve | {"mean_residual_life": [{"at": 0.3, "horizon": 1}, {"at": 0.4}]},
        # On observed support these are the pointwise limits of the curve itself.
        "pointwise": curve | {"support": "observed", "quantiles": []},
    }
    yield Scenario("survival_curve", make_survival_design_factory(), summaries)
    yield CustomScenario(
        "survival_curve",
        "band",
        score_bands,
        make_design=make_survival_design_factory(),
        sample_sizes=SMALL_SAMPLE_SIZES,
    )
