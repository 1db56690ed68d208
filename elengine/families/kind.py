"""The interface that each kind of analysis implements, from table columns to a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from elengine.columns.frame import Frame
from elengine.columns.shared_levels import MissingContrast, SubgroupFrame
from elengine.contract.fields import Analysis
from elengine.contract.results import AnalysisWarning, NumbersAtRisk, Result, Sample, Test
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import Progress
from elengine.families.estimands import TrueValues
from elengine.presentation.types import Estimate, Presentation

FEW_CLUSTERS_THRESHOLD = 30


class PreparedInputs(Protocol):
    @property
    def sample(self) -> Sample: ...


@dataclass(frozen=True)
class Example:
    """A small valid job, used to document the kind and to warm up a new worker."""

    summary: str
    data: Mapping[str, list[Any]]
    analysis: Mapping[str, Any]


@dataclass(frozen=True)
class Kind[Spec: Analysis, Inputs: PreparedInputs, Findings: Result]:
    """The definition of one kind of analysis.

    Routes, OpenAPI, `where`, `by`, CSV, the report and simulation are all derived from it.
    """

    name: str
    specification_type: type[Spec]
    result_type: type[Findings]
    # Performs all validation and no fitting.
    prepare_inputs: Callable[[Spec, Frame], Inputs]
    run_analysis: Callable[[Inputs, Progress], Findings]
    # The primary estimates, in an order fixed by the specification and design.
    list_estimates: Callable[[Spec, Findings], list[Estimate]]
    present_result: Callable[[Spec, Findings], Presentation]
    example: Example
    # The tests whose rejection rates a simulation reports, by name, with the primary test first.
    list_tests: Callable[[Spec, Findings], dict[str, Test]]
    true_values: TrueValues[Spec] = field(default_factory=TrueValues)
    # The request fields whose default differs within a simulation.
    simulation_defaults: Mapping[str, Any] = field(default_factory=dict)
    # If set, a report overlays the charts of a few subgroups, above these numbers at risk.
    count_at_shared_times: Callable[[Spec, Sequence[Frame]], list[NumbersAtRisk]] | None = None

    def analyze_frame(self, spec: Spec, frame: Frame, progress: Progress) -> Findings:
        """Validate and run `spec` on `frame`, adding the warnings that all kinds share."""
        result = self.run_analysis(self._prepare_with_shared_levels(spec, frame), progress)
        cluster_count = result.sample.clusters
        if cluster_count is None or cluster_count >= FEW_CLUSTERS_THRESHOLD:
            return result
        warning = AnalysisWarning(
            code=WarningCode.FEW_CLUSTERS,
            message=f"There are only {cluster_count} independent clusters, fewer than "
            f"{FEW_CLUSTERS_THRESHOLD}, so intervals and p-values are approximate.",
        )
        return result.model_copy(update={"warnings": [*result.warnings, warning]})

    def _prepare_with_shared_levels(self, spec: Spec, frame: Frame) -> Inputs:
        """Return `prepare_inputs`; under `by`, a level with no usable row is not the reference."""
        try:
            return self.prepare_inputs(spec, frame)
        except MissingContrast as refusal:
            assert isinstance(frame, SubgroupFrame)
            pooled_spec = spec.model_copy(update={"invalid_rows": "exclude", "id": None})
            frame.drop_unusable_levels(
                str(refusal.error_details[0].column), partial(self.prepare_inputs, pooled_spec)
            )
        return self.prepare_inputs(spec, frame)
