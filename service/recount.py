"""Recomputation of `smallest_group` in results of release 0.1.0.

That release did not count two-valued covariates, interaction cells, or an id used as a variable.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.selection import filter_rows, split_subgroups
from elengine.contract.fields import STORED_CONTEXT, Analysis, FormulaText, find_references
from elengine.contract.wire import from_json, to_json
from elengine.core.errors import Refusal
from elengine.core.limits import ValidationLimitExceededError
from elengine.registry import KINDS
from service.redaction import Document
from service.submission_checks import MAX_CHECKED_CELLS, read_checked_table
from worker.store import Store, jobs, resources, schema
from worker.store.database import Record, build_lookup_query

MAX_CACHED_JOBS = 256

type SubgroupKey = tuple[str, ...]


def update_group_sizes(store: Store, job: Record, result: Document) -> bool:
    """Lower `smallest_group` in `result` as needed. Return False if it cannot be verified."""
    if result["provenance"]["version"] != "0.1.0" or result["kind"] not in (*KINDS, "subgroups"):
        return True
    specification_json = to_json(result["provenance"]["analysis"])
    try:
        sizes = _count_groups(store, job.id, job.owner, job.dataset_id, specification_json)
    except Refusal:  # the rows were deleted
        return False
    if sizes is None:
        return True
    is_verified = True
    for entry in result.get("subgroups", [{"key": {}, "result": result}]):
        if entry["result"]:
            sample, size = entry["result"]["sample"], sizes.get(tuple(entry["key"].values()))
            sample["smallest_group"] = min(sample["smallest_group"], size or sample["subjects"])
            is_verified &= size is not None
    if sizes:  # with `by`, the total is the minimum over the subgroups
        result["sample"]["smallest_group"] = min(
            result["sample"]["smallest_group"], *sizes.values()
        )
    return is_verified


@lru_cache(MAX_CACHED_JOBS)
def _count_groups(
    store: Store, job_id: str, owner: str, dataset_id: str | None, specification_json: bytes
) -> Mapping[SubgroupKey, int] | None:
    """Return `smallest_group` for each subgroup that can be counted, or None if it is unchanged."""
    analysis = pipeline.parse_specification(from_json(specification_json), STORED_CONTEXT)
    assert isinstance(analysis, Analysis)
    references = [text for _, text in find_references(analysis)]
    if not any(isinstance(text, FormulaText) for text in references) and all(
        references.count(name) < 2 for name in (analysis.id, analysis.subject_column) if name
    ):
        return None
    dataset, inline_data = None, None
    if dataset_id:
        dataset = resources.get_resource(store, schema.datasets, owner, dataset_id)
    elif row := store.database.fetch_first(
        build_lookup_query(schema.inputs, "job_id"), job_id=job_id
    ):
        inline_data = from_json(jobs.load_payload(store, row) or b"{}")
    limits = replace(store.settings.limits, max_checked_cells=MAX_CHECKED_CELLS)
    try:
        table = read_checked_table(store, analysis, dataset, inline_data, limits)
        frame, _ = filter_rows(Frame(table, limits), analysis)
        groups = split_subgroups(frame, analysis.by) if analysis.by else []
    except Refusal, ValidationLimitExceededError:
        return {}
    frames = {tuple(group.key.values()): frame.take_subset(group.row_indices) for group in groups}
    sizes = {}
    for key, subgroup_frame in (frames or {(): frame}).items():
        try:
            sample = KINDS[analysis.kind].prepare_inputs(analysis, subgroup_frame).sample
        except Refusal, ValidationLimitExceededError:
            continue
        sizes[key] = sample.smallest_group
    return sizes
