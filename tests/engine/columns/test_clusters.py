"""The row checks of `subject`, `cluster` and `sampling_weights`."""

import pytest
from pydantic import ValidationError

import elengine
from elengine.columns.frame import Frame
from elengine.columns.outcomes import read_right_censored
from elengine.columns.rows import Rows
from elengine.columns.tables import to_table
from elengine.contract.clustered import SAMPLING_FIELDS, ClusteredAnalysis
from elengine.contract.fields import TimeOutcome
from elengine.core.errors import InvalidData, InvalidSpecification, NotEstimable
from elengine.presentation.sampling import describe_sampling

# Patient a's rows touch, b's have a gap, and the rows are not in order.
COLUMNS = {
    "patient": ["a", "b", "a", "c", "b"],
    "site": ["x", "x", "x", "y", "x"],
    "start": [0.1 + 0.2, 0, 0, 0, 4],
    "stop": [2, 3, 0.3, 5, 6],
    "event": [1, 1, 0, 0, 1],
    "weight": [0.5, 1.5, 0.5, 6, 1.5],
}


def read_used_rows(changes=None, entry="start", **fields):
    frame = Frame(to_table(COLUMNS | (changes or {})))
    rows = Rows(frame, ClusteredAnalysis(kind="any", **fields))
    columns = read_right_censored(rows, TimeOutcome(time="stop", event="event", entry=entry))
    used_rows = rows.finalize_rows()
    columns.to_sample(used_rows)
    return used_rows


@pytest.mark.parametrize(
    ("fields", "expected_counts"),
    [
        ({}, (5, None, 5)),
        ({"subject": "patient"}, (3, 3, 3)),
        ({"subject": "patient", "cluster": "site"}, (3, 2, 3)),
        ({"cluster": "site"}, (5, 2, 5)),
        ({"sampling_weights": "weight"}, (5, 5, 5)),
    ],
)
def test_sample_counts_subjects_and_clusters(fields, expected_counts):
    sample = read_used_rows(**fields).summarize_sample()

    assert (sample.subjects, sample.clusters, sample.smallest_group) == expected_counts
    assert sample.size == 5


def test_negligible_sampling_weight_is_refused():
    with pytest.raises(InvalidData, match=r"times its largest.*\(row 2\)"):
        read_used_rows({"weight": [1, 1e-12, 1, 1, 1]}, sampling_weights="weight")


@pytest.mark.parametrize(
    ("changes", "entry", "column", "row_numbers"),
    [
        ({"start": [0.2, 0, 0, 0, 4]}, "start", "patient", [1, 3]),
        ({"patient": list("aabcd")}, "start", "patient", [1, 2]),
        ({}, None, "patient", [1, 2, 3, 5]),
        ({"site": list("xxxyy")}, "start", "site", [2, 5]),
    ],
)
def test_inconsistent_subjects_are_never_excluded(changes, entry, column, row_numbers):
    with pytest.raises(InvalidData) as exc_info:
        read_used_rows(changes, entry, subject="patient", cluster="site", invalid_rows="exclude")

    (detail,) = exc_info.value.error_details
    assert (detail.column, detail.rows) == (column, row_numbers)


@pytest.mark.parametrize(
    ("column", "cell"),
    [("patient", None), ("site", None), ("weight", None), ("weight", 0), ("weight", -1)],
)
def test_missing_unit_or_non_positive_weight_is_an_invalid_row(column, cell):
    changes = {column: [cell, *COLUMNS[column][1:]]}
    fields = {"subject": "patient", "cluster": "site", "sampling_weights": "weight"}

    with pytest.raises(InvalidData, match=rf"'{column}'.*\(row 1\)"):
        read_used_rows(changes, **fields)
    (exclusion,) = read_used_rows(changes, **fields, invalid_rows="exclude").exclusions
    assert (exclusion.reason, exclusion.rows) == (f"invalid:{column}", [1])


def test_one_cluster_is_not_estimable():
    with pytest.raises(NotEstimable, match="'site' as cluster"):
        read_used_rows({"site": ["x"] * 5}, cluster="site")


def test_repeated_id_and_fractional_weights_name_the_right_field():
    with pytest.raises(InvalidData, match='as "subject"'):
        read_used_rows(id="patient")
    with pytest.raises(InvalidData, match='as "sampling_weights"'):
        read_used_rows(weights="weight")


@pytest.mark.parametrize("field", ["subject", "sampling_weights"])
def test_frequency_weights_conflict_with(field):
    with pytest.raises(ValidationError, match=f"cannot be used with {field}"):
        ClusteredAnalysis(kind="any", weights="weight", **{field: "weight"})


@pytest.mark.parametrize("field", SAMPLING_FIELDS)
def test_kind_without_clusters_refuses_the_field(field):
    spec = {"kind": "aft_model", "outcome": {"value": "stop"}, "covariates": "start"}

    with pytest.raises(InvalidSpecification, match=f"/{field}"):
        elengine.analyze(COLUMNS, spec | {field: "weight"})


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({}, "Each row is taken to be a different patient"),
        ({"cluster": "site"}, "the cluster in the column “site”, of which there are 2"),
        ({"subject": "patient"}, "the subject in the column “patient”, of which there are 3"),
    ],
)
def test_findings_state_the_independent_unit(fields, expected_text):
    sample = read_used_rows(**fields).summarize_sample()

    (sentence,) = describe_sampling(ClusteredAnalysis(kind="any", **fields), sample)

    assert expected_text in sentence
