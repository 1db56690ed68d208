"""The result of a simulation."""

from typing import Literal

from elengine.contract.results import AnalysisWarning, Provenance
from elengine.contract.wire import Number, Numbers, Record


class MonteCarloErrors(Record):
    """The standard errors that come from the number of runs being finite."""

    coverage: Number
    mean_width: Number
    bias: Number
    rmse: Number


class ParameterSummary(Record):
    name: str
    truth: Number
    """Null if it was neither given nor derived; coverage, bias and RMSE are then null too."""
    coverage: Number
    """The fraction of intervals that contain the true value; a null limit is unbounded."""
    mean_width: Number
    """The mean width of the intervals that have both limits."""
    median_width: Number = None
    """Their median width, accurate to 0.25%."""
    bias: Number
    rmse: Number
    mean_estimate: Number
    sd: Number
    """The standard deviation of the estimates."""
    monte_carlo_errors: MonteCarloErrors
    estimates: int
    """The runs that gave an estimate."""
    intervals: int
    """The runs that gave an interval."""
    open_intervals: int
    """Those of them with only one limit."""


class StatisticQuantiles(Record):
    probability: Numbers
    statistic: Numbers
    """Null where it is infinite."""
    chi_square: Numbers


class HypothesisSummary(Record):
    name: str
    df: int
    runs: int
    """Those that gave a p-value."""
    rejection_rate: Number
    """At the level 1 − confidence: the size if the hypothesis is true, and else the power."""
    monte_carlo_error: Number
    quantiles: StatisticQuantiles


class RunFailures(Record):
    code: str
    count: int
    first_run: int
    """Counted from 1."""
    message: str
    """That of the first run."""


class ScreenSummary(Record):
    """The detection performance of one screening rule."""

    screen: Literal["top", "influential", "outlying", "masked_outliers"]
    """`top` flags the rows with the largest Cook distances, as many as were altered."""
    runs: int
    mean_found: Number
    """Altered rows flagged in a run."""
    monte_carlo_error: Number
    mean_false: Number
    """Other rows flagged in a run."""
    found_rates: Numbers
    """How often each altered row was flagged."""
    found_counts: list[int]
    """The runs in which 0, 1, 2, … altered rows were flagged."""


class AnalysisSummary(Record):
    name: str
    kind: str
    confidence: float
    parameters: list[ParameterSummary]
    rejection_rate: Number
    """That of the first of `tests`."""
    tests: list[HypothesisSummary]
    """The analysis's own test first; then its others, and each coefficient's test of 0."""
    failed_runs: int
    """No other figure includes them."""
    failures: list[RunFailures]
    warning_counts: dict[str, int]
    """The runs that raised each warning."""
    altered_rows: list[ScreenSummary]
    """Needs altered rows in the design, and `diagnostics` in the analysis."""


class SimulationResult(Record):
    kind: Literal["simulation"] = "simulation"
    runs: int
    rows: int
    """In each run."""
    censored_proportion: Number
    """Over all runs. Null for repeated measurements."""
    censoring_scale: Number
    """The factor on follow-up that gives the design's `censored_proportion`."""
    summaries: list[AnalysisSummary]
    warnings: list[AnalysisWarning] = []
    provenance: Provenance | None = None
