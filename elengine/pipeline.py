"""The engine's entry point, for both notebooks and workers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeGuard

from pydantic import ValidationError

from elengine import __version__
from elengine.columns.frame import Frame
from elengine.columns.references import resolve_required_columns
from elengine.columns.selection import filter_rows, split_subgroups
from elengine.columns.tables import compute_table_sha256, get_column_names, to_table
from elengine.contract.fields import STORED_CONTEXT, Analysis
from elengine.contract.large_arrays import to_plain_data
from elengine.contract.problems import convert_validation_errors
from elengine.contract.results import Provenance, Result, Sample
from elengine.contract.suggestions import suggest_spelling
from elengine.core.errors import InvalidSpecification, Refusal
from elengine.core.limits import Limits
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.families.kind import Example
from elengine.presentation.event_codes import describe_event_codes
from elengine.presentation.question import describe_time_unit
from elengine.presentation.samples import describe_exclusions
from elengine.presentation.sampling import describe_sampling
from elengine.presentation.types import Presentation, Table, build_records_table
from elengine.registry import KINDS
from elengine.subgroups.present import list_subgroup_table_names, present_subgroups
from elengine.subgroups.run import Subgroups, get_subgroups_type, merge_exclusions, run_subgroups

# The simulation imports every other kind, so each function imports it only when it needs it.
if TYPE_CHECKING:
    from elengine.simulation.request import Simulation
    from elengine.simulation.result import SimulationResult

# Any parsed request, and any result. Only `kind`, and a result's `warnings` and `provenance`, are
# common to all: a simulation has no dataset, and so no `by`, `id` or `sample`.
type Specification = Analysis | Simulation
type AnyResult = Result | SimulationResult

KIND_NAMES = (*KINDS, "simulation")
MAX_LABEL_LENGTH = 200


def get_specification_type(kind_name: str) -> type[Specification]:
    if kind_name in KINDS:
        return KINDS[kind_name].specification_type
    from elengine.simulation.request import Simulation

    return Simulation


def list_specification_types() -> list[type]:
    return list(map(get_specification_type, KIND_NAMES))


def list_result_types() -> list[type]:
    from elengine.simulation.result import SimulationResult

    return [
        *(kind.result_type for kind in KINDS.values()),
        SimulationResult,
        *map(get_subgroups_type, KINDS),
    ]


def get_examples() -> dict[str, Example]:
    """Return a small example job of each kind; `data` is empty if it takes no dataset."""
    from elengine.simulation.example import SIMULATION_EXAMPLE

    return {name: kind.example for name, kind in KINDS.items()} | {"simulation": SIMULATION_EXAMPLE}


def takes_dataset(spec: Specification) -> TypeGuard[Analysis]:
    return isinstance(spec, Analysis)


def analyze(frame: Any, spec: Mapping[str, Any]) -> dict[str, Any]:
    """Run the analysis `spec`, and return the service's result as plain Python data.

    `frame` is a pandas or Arrow table, a mapping of names to columns, or None for a simulation.
    Raises `Refusal`.
    """
    analysis = parse_specification(spec)
    if frame is None or not isinstance(analysis, Analysis):
        typed_result = run_analysis(analysis, None, None)
    else:
        table = to_table(
            frame, resolve_required_columns(analysis, get_column_names(frame), Limits())
        )
        typed_result = run_analysis(analysis, Frame(table), compute_table_sha256(table))
    return to_plain_data(typed_result)


def parse_specification(spec: Any, context: Any = None) -> Specification:
    """Validate the JSON object `spec`, and return the specification of its kind.

    `context` is Pydantic's validation context.
    """
    kind = spec.get("kind") if isinstance(spec, Mapping) else None
    if not isinstance(kind, str) or kind not in KIND_NAMES:
        message = f"The analysis needs a kind, one of: {', '.join(KIND_NAMES)}."
        message += suggest_spelling(kind)
        raise InvalidSpecification.from_message(message, pointer="/kind")
    try:
        return get_specification_type(kind).model_validate(spec, context=context)
    except ValidationError as error:
        raise convert_validation_errors(error.errors(), spec) from None


def validate_analysis(analysis: Analysis, frame: Frame) -> Sample | None:
    """Raise `Refusal` if `frame` cannot support `analysis`, without fitting a model.

    Subgroups are not validated here, because each fails independently.
    """
    with _annotate_refusals(frame):
        selected_frame, _ = filter_rows(frame, analysis)
        if analysis.by:
            split_subgroups(selected_frame, analysis.by)
            return None
        sample: Sample = KINDS[analysis.kind].prepare_inputs(analysis, selected_frame).sample
    return sample


def run_analysis(
    analysis: Specification,
    frame: Frame | None,
    data_sha256: str | None,
    progress: Progress = NULL_PROGRESS,
) -> AnyResult:
    """Run `analysis` on `frame`, and return its result with provenance."""
    result: AnyResult
    if not isinstance(analysis, Analysis):
        from elengine.simulation.run import run_simulation

        result = run_simulation(analysis, progress)
    elif frame is None:
        raise InvalidSpecification("This kind of analysis needs a dataset.")
    else:
        with _annotate_refusals(frame):
            result = _run_on_dataset(analysis, frame, progress)
    provenance = Provenance(
        version=__version__,
        data_sha256=data_sha256,
        analysis=analysis.model_dump(by_alias=True),
        column_labels={} if frame is None else _read_column_labels(frame),
    )
    return result.model_copy(update={"provenance": provenance})


def _run_on_dataset(analysis: Analysis, frame: Frame, progress: Progress) -> Result:
    selected_frame, exclusions = filter_rows(frame, analysis)
    result: Result
    if analysis.by:
        result = run_subgroups(analysis, selected_frame, progress)
    else:
        result = KINDS[analysis.kind].analyze_frame(analysis, selected_frame, progress)
    sample_updates = {
        "rows_read": len(frame),
        "excluded": merge_exclusions([*exclusions, *result.sample.excluded]),
    }
    return result.model_copy(update={"sample": result.sample.model_copy(update=sample_updates)})


def load_result(document: Mapping[str, Any]) -> tuple[Specification, AnyResult]:
    """Parse the stored result `document`, and return its specification and typed result."""
    analysis = parse_specification(document["provenance"]["analysis"], STORED_CONTEXT)
    if not isinstance(analysis, Analysis):
        from elengine.simulation.result import SimulationResult

        return analysis, SimulationResult.model_validate(document)
    result_type = (
        get_subgroups_type(analysis.kind) if analysis.by else KINDS[analysis.kind].result_type
    )
    return analysis, result_type.model_validate(document)


@contextmanager
def _annotate_refusals(frame: Frame) -> Iterator[None]:
    """Set `smallest_group` from `frame` on any `Refusal` that the block raises.

    The service uses it to hide small-group details from callers without patient-level access.
    """
    try:
        yield
    except Refusal as refusal:
        refusal.smallest_group = min(frame.group_sizes, default=None)
        raise


def present_result(analysis: Specification, result: AnyResult) -> Presentation:
    """Return the findings, tables and plots of `result`."""
    if not isinstance(analysis, Analysis):
        from elengine.simulation.present import present_simulation

        assert not isinstance(result, Result)
        return present_simulation(analysis, result)
    assert isinstance(result, Result)
    presentation = present_analysis(analysis, result)
    return replace(
        presentation,
        findings=[
            *describe_exclusions(result.sample),
            *presentation.findings,
            *describe_event_codes(analysis),
            *describe_sampling(analysis, result.sample),
            *describe_time_unit(analysis),
        ],
        tables=[*presentation.tables, _build_sample_table(result.sample)],
    )


def present_analysis(analysis: Analysis, result: Result) -> Presentation:
    """Return the kind's own presentation, without the sentences and table on the sample."""
    if isinstance(result, Subgroups):
        return present_subgroups(analysis, result)
    return KINDS[analysis.kind].present_result(analysis, result)


def list_table_names(analysis: Specification, result: AnyResult) -> list[str]:
    """Return the table names of `present_result`, without concatenating subgroups' tables."""
    if isinstance(result, Subgroups) and isinstance(analysis, Analysis):
        return [*list_subgroup_table_names(analysis, result), "sample"]
    return [table.name for table in present_result(analysis, result).tables]


def _read_column_labels(frame: Frame) -> dict[str, str]:
    """Return the variable labels in the metadata of the columns of `frame`."""
    return {
        field.name: label.decode(errors="replace")[:MAX_LABEL_LENGTH]
        for field in frame.table.schema
        if (label := (field.metadata or {}).get(b"label"))
    }


def _build_sample_table(sample: Sample) -> Table:
    unset_fields = [name for name in ("clusters", "competing_events") if vars(sample)[name] is None]
    row = sample.model_dump(exclude={"excluded", *unset_fields})
    row |= {f"excluded: {exclusion.reason}": exclusion.count for exclusion in sample.excluded}
    # The report shows the sample summary as text instead.
    return replace(build_records_table("sample", "Who was counted", [row]), in_report=False)
