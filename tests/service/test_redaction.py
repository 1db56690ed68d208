"""The marks on result fields, and their application to result documents."""

from typing import Annotated

import numpy as np
import pytest

import elengine
from elengine.contract.disclosure import Aggregate, AggregateLevel, MinimumCount, PatientLevel
from elengine.contract.results import AnalysisWarning
from elengine.contract.wire import Record
from elengine.pipeline import list_table_names, load_result
from elengine.registry import KINDS
from elengine.subgroups.run import get_subgroups_type
from service import privacy
from service.redaction import Redactor, find_marker, iter_readable_fields
from tests.support.marked_jobs import build_marked_job
from worker.errors import Forbidden


class Provider(Record):
    name: Aggregate[str]
    subjects: Aggregate[int]
    unmarked: list[int] = []


class Profile(Record):
    providers: Annotated[Aggregate[list[Provider]], MinimumCount("subjects")]
    by_year: Aggregate[dict[str, list[Provider | None]]] = {}
    unmarked: str | None = None
    warnings: Aggregate[list[AnalysisWarning]] = []


def redact_record(record):
    document = record.model_dump()
    Redactor(5, privacy.WITHHELD_WARNING).redact_value(document, type(record))
    return document


@pytest.mark.parametrize("kind_name", KINDS)
def test_every_result_field_is_marked(kind_name):
    unmarked_names = [
        name
        for name, field in iter_readable_fields(get_subgroups_type(kind_name))
        if not (find_marker(field, AggregateLevel) or find_marker(field, PatientLevel))
    ]

    assert not unmarked_names, (
        f"Mark {', '.join(unmarked_names)}: write `name: Aggregate[T]` if a key without the scope "
        "'patients' may read the field, or `name: Annotated[T | None, PatientLevel()] = None` if "
        "it describes single patients. Both come from elengine.contract.disclosure."
    )


def test_unmarked_fields_are_withheld_at_every_depth():
    provider = Provider(name="north", subjects=5, unmarked=[17])
    expected_provider = {"name": "north", "subjects": 5, "unmarked": []}

    document = redact_record(
        Profile(providers=[provider], by_year={"2026": [None, provider]}, unmarked="P001")
    )

    assert document == {
        "providers": [expected_provider],
        "by_year": {"2026": [None, expected_provider]},
        "unmarked": None,
        "warnings": [privacy.WITHHELD_WARNING.model_dump()],
    }


def test_unmarked_field_that_cannot_be_null_forbids_the_result():
    class Visit(Record):
        time: float

    with pytest.raises(Forbidden, match="'time'"):
        redact_record(Visit(time=1))


def test_list_entries_under_the_minimum_count_are_withheld():
    providers = [Provider(name=f"site {count}", subjects=count) for count in (4, 5, 1, 60)]

    document = redact_record(Profile(providers=providers))

    assert [entry["name"] for entry in document["providers"]] == ["site 5", "site 60"]
    assert [warning["code"] for warning in document["warnings"]] == ["withheld"]


@pytest.mark.parametrize("kind_name", KINDS)
def test_tables_of_withheld_fields_are_declared(kind_name):
    result = elengine.analyze(*build_marked_job(kind_name))
    table_names = set(list_table_names(*load_result(result)))

    redacted_table_names = set(list_table_names(*load_result(privacy.redact_result(result, 5))))

    assert redacted_table_names == table_names - set(privacy.list_patient_tables(kind_name))


@pytest.mark.parametrize(
    ("covariates", "expected_size"),
    [
        ("age", 40),
        ("age + rare", 3),
        ("I(rare + 1)", 3),
        ("I(mrn == 880021)", 1),
        ("I(age * (mrn < 880004))", 4),
        ("arm + late", 18),
        ("arm * late", 9),
        ("arm * late * age", 9),
        ("mrn", 40),
    ],
)
def test_smallest_group_counts_indicators_and_cells(covariates, expected_size):
    rng, index = np.random.default_rng(0), np.arange(40)
    data = {
        "mrn": 880_000 + index,
        "age": rng.uniform(40, 80, 40),
        "value": rng.normal(size=40),
        "rare": (index >= 37).astype(int),
        "late": (index >= 22).astype(int),
        "arm": ["A", "B"] * 20,
    }
    analysis = {"kind": "estimating_equations", "outcome": {"value": "value"}}

    result = elengine.analyze(data, analysis | {"covariates": covariates})

    assert result["sample"]["smallest_group"] == expected_size
