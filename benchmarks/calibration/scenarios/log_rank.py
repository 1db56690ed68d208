"""The size of the log-rank test under equal hazards, with small or uneven groups."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import elengine
from benchmarks.calibration.designs import CENSORED_OUTCOME, LIGHT_FRACTION, Fields
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Score

RUN_COUNT, LARGE_GROUP_SIZE = 1_000, 100
SITE_SIZES = tuple(range(2, 37, 2))
SIGNIFICANCE_LEVELS = (0.05, 0.001)
# The censoring hazards, and the latest entries, of the first and second group; sites alternate.
# The event hazard is 1.
PATTERNS = {
    "equal censoring": ((0.25, 0.25), (0, 0)),
    "first group censored more": ((1.5, 0.25), (0, 0)),
    "second group censored more": ((0.25, 1.5), (0, 0)),
    "first group enters later": ((0.25, 0.25), (1.5, 0.3)),
}


def make_table(pattern: str, rng: np.random.Generator, sample_size: int, fraction: float) -> Fields:
    """Return the sites if `sample_size` is their total, and otherwise a small and a large group."""
    is_sites = sample_size == sum(SITE_SIZES)
    sizes = SITE_SIZES if is_sites else (sample_size - LARGE_GROUP_SIZE, LARGE_GROUP_SIZE)
    group = np.repeat(np.arange(len(sizes)), sizes)
    censoring_hazards, latest_entries = (np.array(pair)[group % 2] for pair in PATTERNS[pattern])
    entry = rng.uniform(0, latest_entries)
    lifetime, censoring = rng.exponential(1, sample_size), rng.exponential(1 / censoring_hazards)
    time = entry + np.minimum(lifetime, censoring)
    return {"group": group, "entry": entry, "time": time, "event": lifetime <= censoring}


def score_run(table: Any) -> dict[str, Score | None]:
    spec = {
        "kind": "comparison",
        "outcome": CENSORED_OUTCOME | {"entry": "entry"},
        "group": "group",
        "parameter": {"type": "log_rank"},
    }
    p_value = elengine.analyze(table, spec)["test"]["p_value"]
    return {
        f"at {level}": None if p_value is None else Score(p_value <= level, "test size")
        for level in SIGNIFICANCE_LEVELS
    }


def iter_scenarios() -> Iterator[BaseScenario]:
    sample_sizes = (*(LARGE_GROUP_SIZE + size for size in (2, 3, 5, 10)), sum(SITE_SIZES))
    for pattern in PATTERNS:
        yield CustomScenario(
            "log_rank",
            pattern,
            score_run,
            make_table=partial(make_table, pattern),
            sample_sizes=sample_sizes,
            fractions=(LIGHT_FRACTION,),
            run_count=RUN_COUNT,
        )
