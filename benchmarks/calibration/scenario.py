"""The scenario types. A cell is one scenario at one sample size and one fraction."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from statistics import fmean, median
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

import elengine
from benchmarks.calibration.designs import HEAVY_FRACTION, LIGHT_FRACTION, Fields
from elengine.simulation.prepare import prepare_simulation
from elengine.simulation.request import Design, Simulation
from elengine.simulation.sampling import DatasetSampler

MIN_RUN_COUNT = 400
SAMPLE_SIZES = (30, 100, 1_000)
# For methods that take more than about 10 ms a run at 1,000 rows.
SMALL_SAMPLE_SIZES = (30, 100)
# The largest acceptable error rate at a nominal 5%, so coverage must reach 92.5%.
MAX_ERROR_RATE = 0.075

Measure = Literal["coverage", "test size", "false discovery rate", "familywise error rate"]


@dataclass(frozen=True)
class Measurement:
    """The `rate` of one `measure`, among the `scored_count` of `run_count` runs that gave one."""

    label: str
    measure: Measure
    rate: float | None
    monte_carlo_error: float | None
    scored_count: int
    run_count: int
    median_width: float | None = None

    @property
    def is_failure(self) -> bool:
        """Whether the error rate is over two Monte Carlo errors above `MAX_ERROR_RATE`."""
        if self.rate is None:
            return False
        error_rate = 1 - self.rate if self.measure == "coverage" else self.rate
        boundary_error = math.sqrt(MAX_ERROR_RATE * (1 - MAX_ERROR_RATE) / self.scored_count)
        return error_rate > MAX_ERROR_RATE + 2 * boundary_error


@dataclass(frozen=True)
class BaseScenario(ABC):
    """The cells of the table `kind`.

    `is_default` is False for a textbook setting, which is reported but cannot fail the run.
    """

    kind: str
    _: KW_ONLY
    sample_sizes: tuple[int, ...] = SAMPLE_SIZES
    fractions: tuple[float, ...] = (LIGHT_FRACTION, HEAVY_FRACTION)
    run_count: int = MIN_RUN_COUNT
    is_default: bool = True

    def __post_init__(self) -> None:
        if self.run_count < MIN_RUN_COUNT:
            raise ValueError(f"run_count is {self.run_count}; the minimum is {MIN_RUN_COUNT}.")

    @abstractmethod
    def list_labels(self) -> list[str]:
        """Return the labels that a command-line filter matches."""

    @abstractmethod
    def measure_cell(self, sample_size: int, fraction: float) -> list[Measurement]: ...


@dataclass(frozen=True)
class Scenario(BaseScenario):
    """`analyses` of the kind `kind`, by label, that a `simulation` runs on the same data.

    `make_design` takes the sample size and the fraction, which sets the censoring or the
    contamination. `null_tests` names the simulation's tests whose hypothesis is true, such as
    "u = 0"; their size is reported. An analysis may override `kind`.
    """

    make_design: Callable[[int, float], Fields]
    analyses: dict[str, Fields]
    _: KW_ONLY
    compute_true_values: Callable[[float], list[float]] | None = None
    null_tests: tuple[str, ...] = ()

    def list_labels(self) -> list[str]:
        return list(self.analyses)

    def measure_cell(self, sample_size: int, fraction: float) -> list[Measurement]:
        spec = {
            "kind": "simulation",
            "design": self.make_design(sample_size, fraction),
            "analyses": [{"kind": self.kind} | analysis for analysis in self.analyses.values()],
            "truth": self.compute_true_values(fraction) if self.compute_true_values else None,
            "runs": self.run_count,
            "seed": sample_size,
        }
        summaries = elengine.analyze(None, spec)["summaries"]
        return [
            measurement
            for label, summary in zip(self.analyses, summaries, strict=True)
            for measurement in self._iter_measurements(label, summary)
        ]

    def _iter_measurements(self, label: str, summary: Fields) -> Iterator[Measurement]:
        for parameter in summary["parameters"]:
            yield Measurement(
                _join_labels(label, parameter["name"]),
                "coverage",
                parameter["coverage"],
                parameter["monte_carlo_errors"]["coverage"],
                parameter["intervals"],
                self.run_count,
                parameter["median_width"],
            )
        for test in summary["tests"]:
            if test["name"] in self.null_tests:
                yield Measurement(
                    _join_labels(label, test["name"]),
                    "test size",
                    test["rejection_rate"],
                    test["monte_carlo_error"],
                    test["runs"],
                    self.run_count,
                )


@dataclass(frozen=True)
class Score:
    """One run's `value`: whether it covered or rejected, or its false discovery proportion."""

    value: float
    measure: Measure = "coverage"
    width: float | None = None

    @classmethod
    def from_limits(cls, lower: Any, upper: Any, true_value: Any) -> Score | None:
        """Score an interval, or arrays of limits that must all cover; None if there is no limit.

        A null limit is unbounded. The width of a band is its mean width.
        """
        lower, upper = np.array(lower, float), np.array(upper, float)
        if np.isnan(lower).all() and np.isnan(upper).all():
            return None
        width = float(np.mean(upper - lower))
        is_missed = bool(np.any((true_value < lower) | (true_value > upper)))
        return cls(not is_missed, width=None if math.isnan(width) else width)


@dataclass(frozen=True)
class CustomScenario(BaseScenario):
    """Rates that `simulation` does not score, or data that it cannot generate.

    `score_run` analyzes one dataset and returns its scores by name; a run that is refused, or whose
    score is None, is not scored. The dataset comes from `make_design`, a simulation design, or else
    from `make_table`, which takes a seeded generator, the sample size and the fraction.
    """

    label: str
    score_run: Callable[[Any], dict[str, Score | None]]
    _: KW_ONLY
    make_design: Callable[[int, float], Fields] | None = None
    make_table: Callable[[np.random.Generator, int, float], Any] | None = None

    def list_labels(self) -> list[str]:
        return [self.label]

    def measure_cell(self, sample_size: int, fraction: float) -> list[Measurement]:
        scores_by_name: dict[str, list[Score]] = defaultdict(list)
        for table in self._iter_tables(sample_size, fraction):
            try:
                run_scores = self.score_run(table)
            except elengine.Refusal:
                continue
            for name, score in run_scores.items():
                scores_by_name[name] += [] if score is None else [score]
        if not scores_by_name:
            raise RuntimeError(f"Every run of {self.label!r} at {sample_size} rows was refused.")
        return [self._summarize_scores(name, scores) for name, scores in scores_by_name.items()]

    def _iter_tables(self, sample_size: int, fraction: float) -> Iterator[pa.Table]:
        if self.make_table:
            for run_index in range(self.run_count):
                rng = np.random.default_rng([run_index, sample_size])
                yield self.make_table(rng, sample_size, fraction)
            return
        assert self.make_design, "CustomScenario needs make_design or make_table"
        design = TypeAdapter(Design).validate_python(self.make_design(sample_size, fraction))
        censoring_scale = prepare_simulation(Simulation.model_construct(design=design, analyses=[]))
        sampler = DatasetSampler(design, sample_size, censoring_scale)
        yield from (sampler(run_index).table for run_index in range(self.run_count))

    def _summarize_scores(self, name: str, scores: list[Score]) -> Measurement:
        label = _join_labels(self.label, name)
        if not scores:
            return Measurement(label, "coverage", None, None, 0, self.run_count)
        values = [float(score.value) for score in scores]
        widths = [score.width for score in scores if score.width is not None]
        return Measurement(
            label,
            scores[0].measure,
            fmean(values),
            float(np.std(values)) / math.sqrt(len(values)),
            len(values),
            self.run_count,
            median(widths) if widths else None,
        )


def _join_labels(*labels: str) -> str:
    return ": ".join(filter(None, labels))
