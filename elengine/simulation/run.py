"""Runs a simulation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

import orjson

from elengine.columns.frame import Frame
from elengine.contract.fields import Analysis
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import Progress, split_range
from elengine.families.estimands import Estimand
from elengine.registry import KINDS
from elengine.simulation.aggregation import AnalysisAccumulator
from elengine.simulation.generators.accumulators import RunningMean
from elengine.simulation.prepare import prepare_simulation
from elengine.simulation.replicates import ReplicateFailure, ReplicateResult, run_replicate
from elengine.simulation.request import Simulation
from elengine.simulation.result import AnalysisSummary, SimulationResult
from elengine.simulation.sampling import DatasetSampler
from elengine.simulation.true_values import TrueValueResolver

# A block has at most this many runs and about this many rows, since some fits take a second.
MAX_BLOCK_RUNS, TARGET_BLOCK_ROWS = 4, 500
MAX_CACHED_ESTIMANDS = 8
MAX_LISTED_PARAMETERS = 10
# A longer setting is left out of the name of an analysis.
MAX_SETTING_LENGTH = 30


@dataclass(frozen=True)
class RunResult:
    censored_proportion: float
    covariate_effect: float
    replicates: list[ReplicateResult | ReplicateFailure]


def run_simulation(spec: Simulation, progress: Progress) -> SimulationResult:
    """Run every analysis of `spec` on each generated dataset, and summarise its performance."""
    censoring_scale, resolver = prepare_simulation(spec), TrueValueResolver(spec)
    analyses = [
        _set_null_to_true_value(analysis, resolver, index)
        for index, analysis in enumerate(spec.analyses)
    ]
    altered_rows = spec.design.altered.rows if spec.design.altered else []
    accumulators = [
        AnalysisAccumulator(analysis, altered_rows, partial(resolver.resolve_estimands, index))
        for index, analysis in enumerate(analyses)
    ]
    block_size = min(
        MAX_BLOCK_RUNS, math.ceil(TARGET_BLOCK_ROWS / spec.design.row_count / len(analyses))
    )
    block_results = progress.map(
        partial(_run_block, spec, analyses, censoring_scale), split_range(spec.runs, block_size)
    )
    censored_proportion = RunningMean()
    for run_index, run in enumerate(chain.from_iterable(block_results)):
        censored_proportion.add(run.censored_proportion)
        for accumulator, replicate in zip(accumulators, run.replicates, strict=True):
            accumulator.add(run_index, replicate, run.covariate_effect)
    summaries = [
        accumulator.build_summary(name)
        for accumulator, name in zip(accumulators, _build_analysis_names(spec), strict=True)
    ]
    return SimulationResult(
        runs=spec.runs,
        rows=spec.design.row_count,
        censored_proportion=censored_proportion.value,
        censoring_scale=censoring_scale
        if getattr(spec.design, "censored_proportion", None)
        else None,
        summaries=summaries,
        warnings=list(_collect_warnings(summaries, spec.runs)),
    )


def _run_block(
    spec: Simulation, analyses: Sequence[Analysis], censoring_scale: float, block: range
) -> list[RunResult]:
    altered_count = len(spec.design.altered.rows) if spec.design.altered else 0
    runs = []
    for dataset in map(DatasetSampler(spec.design, spec.seed, censoring_scale), block):
        frame = Frame(dataset.table)
        replicates = [
            _run_analysis(spec, index, analysis, frame, altered_count)
            for index, analysis in enumerate(analyses)
        ]
        runs.append(RunResult(dataset.censored_proportion, dataset.covariate_effect, replicates))
    return runs


def _run_analysis(
    spec: Simulation, index: int, analysis: Analysis, frame: Frame, altered_count: int
) -> ReplicateResult | ReplicateFailure:
    """Run `analysis`. A null that was set to the true value follows any data-derived horizon."""
    replicate, requested = run_replicate(analysis, frame, altered_count), spec.analyses[index]
    set_null = KINDS[analysis.kind].true_values.set_null
    if isinstance(replicate, ReplicateFailure) or set_null is None or analysis == requested:
        return replicate
    if (horizon := replicate.estimates[0].data_horizon) is None:
        return replicate
    estimand = _resolve_first_estimand(spec.model_dump_json(by_alias=True), index).restrict_to(
        horizon
    )
    return run_replicate(set_null(requested, lambda _: [estimand]), frame, altered_count)


@lru_cache(maxsize=MAX_CACHED_ESTIMANDS)
def _resolve_first_estimand(spec_json: str, index: int) -> Estimand:
    """Return the estimand of a one-parameter analysis. Blocks share it, as it is slow to derive."""
    resolver = TrueValueResolver(Simulation.model_validate_json(spec_json))
    return resolver.resolve_estimands(index, [""])[0]


def _set_null_to_true_value(
    analysis: Analysis, resolver: TrueValueResolver, index: int
) -> Analysis:
    set_null = KINDS[analysis.kind].true_values.set_null
    return set_null(analysis, partial(resolver.resolve_estimands, index)) if set_null else analysis


def _build_analysis_names(spec: Simulation) -> list[str]:
    """Return `spec.names`, or else name each analysis by its kind or distinguishing settings."""
    if spec.names:
        return spec.names
    dumps = [analysis.model_dump(by_alias=True) for analysis in spec.analyses]
    names = []
    for number, dump in enumerate(dumps, start=1):
        same_kind = [other for other in dumps if other["kind"] == dump["kind"]]
        settings = [
            value if isinstance(value, str) else f"{field} {orjson.dumps(value).decode()}"
            for field, value in dump.items()
            if value is not None and any(other.get(field) != value for other in same_kind)
        ]
        short_settings = [setting for setting in settings if len(setting) <= MAX_SETTING_LENGTH]
        label = ", ".join(short_settings) or dump["kind"]
        names.append(f"{number}: {label.replace('_', ' ')}")
    return names


def _collect_warnings(
    summaries: Sequence[AnalysisSummary], run_count: int
) -> Iterator[AnalysisWarning]:
    for summary in summaries:
        name, success_count = f"Analysis “{summary.name}”", run_count - summary.failed_runs
        if summary.failed_runs:
            message = (
                f"{name} failed in {summary.failed_runs:,} of {run_count:,} runs. Its figures "
                "describe only the others, which may not be typical."
            )
            yield AnalysisWarning(code=WarningCode.RUNS_FAILED, message=message)
        if unknown_names := [
            parameter.name for parameter in summary.parameters if parameter.truth is None
        ]:
            message = (
                f"{name}: the design does not give the true value of "
                f"{', '.join(unknown_names[:MAX_LISTED_PARAMETERS])}. "
                'Give it in "truth" to get coverage, bias and RMSE.'
            )
            yield AnalysisWarning(code=WarningCode.TRUTH_UNKNOWN, message=message)
        missing_counts = [success_count - parameter.intervals for parameter in summary.parameters]
        if 0 < max(missing_counts, default=0) < success_count:
            message = (
                f"{name} left a parameter without an interval in {max(missing_counts):,} runs. "
                "Coverage counts only the intervals that were given."
            )
            yield AnalysisWarning(code=WarningCode.INTERVALS_MISSING, message=message)
