"""Scenarios for `comparison`."""

from collections.abc import Iterator
from functools import partial

from benchmarks.calibration.designs import (
    CENSORED_OUTCOME,
    CUMULATIVE_HAZARD,
    MEDIAN,
    RESTRICTED_MEAN,
    SURVIVAL,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import SAMPLE_SIZES, BaseScenario, Scenario

# At 15 rows a group, coverage is near enough to 92.5% to need a small Monte Carlo error.
SMALLEST_SIZE_RUN_COUNT = 2_000


def iter_scenarios() -> Iterator[BaseScenario]:
    groups = [{"label": "a"}, {"label": "b", "coefficient": -0.4}]
    contrasts = [
        *(
            (functional, "difference")
            for functional in (SURVIVAL, RESTRICTED_MEAN, {"type": "mean"}, MEDIAN)
        ),
        (CUMULATIVE_HAZARD, "difference"),
        ({"type": "win_probability"}, "difference"),
        *(
            (functional, "ratio")
            for functional in (SURVIVAL, RESTRICTED_MEAN, MEDIAN, CUMULATIVE_HAZARD)
        ),
    ]
    for parameter, contrast in contrasts:
        analysis = {
            "outcome": CENSORED_OUTCOME,
            "group": "group",
            "parameter": parameter,
            "contrast": contrast,
        }
        scenario = partial(
            Scenario, "comparison", make_survival_design_factory(groups=groups), {"": analysis}
        )
        yield scenario(sample_sizes=SAMPLE_SIZES[:1], run_count=SMALLEST_SIZE_RUN_COUNT)
        yield scenario(sample_sizes=SAMPLE_SIZES[1:])
