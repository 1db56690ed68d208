"""The request for a simulation."""

import operator
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from elengine.contract.fields import Analysis, BoundedFloat, Seed
from elengine.contract.report_options import ReportOptions
from elengine.contract.wire import Request
from elengine.registry import KINDS
from elengine.simulation.designs import LongitudinalDesign, SurvivalDesign

if TYPE_CHECKING:
    AnyAnalysis = Analysis
else:
    AnyAnalysis = Annotated[
        reduce(operator.or_, (kind.specification_type for kind in KINDS.values())),
        Field(discriminator="kind"),
    ]


def _set_default_design_type(design: Any) -> Any:
    return {"type": "survival"} | design if isinstance(design, dict) else design


Design = Annotated[
    SurvivalDesign | LongitudinalDesign,
    Field(discriminator="type"),
    BeforeValidator(_set_default_design_type),
]
TrueValueList = Annotated[list[BoundedFloat | None], Field(max_length=1_000)]


class Simulation(Request):
    """Draws many datasets from a design, and scores each analysis against the truth."""

    kind: Literal["simulation"]
    design: Design
    analyses: list[AnyAnalysis] = Field(min_length=1, max_length=20)
    """Each sees the same data, and names the design's columns."""
    names: list[Annotated[str, Field(min_length=1, max_length=100)]] | None = Field(
        None, max_length=20
    )
    """What to call each analysis in the tables and plots."""
    truth: TrueValueList | Annotated[list[TrueValueList | None], Field(max_length=20)] | None = None
    """The true value of each parameter: one list for all the analyses, or one list for each.
    What is null or left out is derived from the design, where it can be."""
    report: ReportOptions | None = None
    """Only its `title` applies."""
    runs: int = Field(1_000, ge=1, le=100_000)
    seed: Seed = 0

    def get_true_values(self, analysis_index: int) -> list[float | None] | None:
        """Return the true values that the request gives for `analyses[analysis_index]`, if any."""
        truth: Any = self.truth
        return (truth[analysis_index] if self._is_truth_nested else truth) or None

    @property
    def _is_truth_nested(self) -> bool:
        return any(isinstance(entry, list) for entry in self.truth or [])

    @field_validator("analyses")
    @classmethod
    def _apply_simulation_defaults(cls, analyses: list[Analysis]) -> list[Analysis]:
        return [
            analysis.model_copy(
                update={
                    name: value
                    for name, value in KINDS[analysis.kind].simulation_defaults.items()
                    if name not in analysis.model_fields_set
                }
            )
            for analysis in analyses
        ]

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        analysis_count = len(self.analyses)
        if self._is_truth_nested and len(self.truth or []) != analysis_count:
            raise ValueError("truth needs one list for each analysis, or one list for them all")
        if self.names is not None and not len(self.names) == len(set(self.names)) == analysis_count:
            raise ValueError("names needs a different name for each analysis")
        if any(analysis.by for analysis in self.analyses):
            raise ValueError(
                "A simulated analysis takes no by; write one for each group with where"
            )
        return self
