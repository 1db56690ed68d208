"""A stored result deserialises to the JSON that the engine would have written."""

import io

import numpy as np
import pandas as pd
import pytest

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.contract.large_arrays import MIN_LARGE_ARRAY_SIZE, to_plain_data
from elengine.contract.wire import NumberRows, Numbers, Record, to_json
from tests.support.workloads import (
    OUTCOME,
    compute_expected_result,
    make_cohort,
    make_restricted_mean_spec,
    strip_data_hash,
)
from worker.serialization import (
    convert_to_json,
    deserialize_result,
    serialize_result,
)

COX_ANALYSIS = {"kind": "transformation_model", "outcome": OUTCOME, "covariates": "age + dose"}
INFLUENCE_ANALYSIS = COX_ANALYSIS | {"diagnostics": {}}
LARGE_DATA = make_cohort(4 * MIN_LARGE_ARRAY_SIZE, site_count=2)


@pytest.mark.parametrize(
    ("analysis", "has_long_arrays"),
    [
        (make_restricted_mean_spec(), False),
        (INFLUENCE_ANALYSIS, True),
        (INFLUENCE_ANALYSIS | {"by": ["site"]}, True),
        ({"kind": "survival_curve", "outcome": OUTCOME}, True),
    ],
)
def test_serialization_round_trip_gives_identical_json(analysis, has_long_arrays):
    result = pipeline.run_analysis(
        pipeline.parse_specification(analysis), Frame(to_table(LARGE_DATA)), "hash"
    )
    serialized = serialize_result(result)

    assert (serialized != to_json(result)) == has_long_arrays
    assert convert_to_json(serialized) == to_json(result)
    assert to_json(to_plain_data(result)) == to_json(result)


def test_infinity_deserializes_as_nan():
    class Column(Record):
        values: Numbers

    serialized = serialize_result(
        Column(values=[np.inf, -np.inf, np.nan, 1.5] * MIN_LARGE_ARRAY_SIZE)
    )

    np.testing.assert_array_equal(
        deserialize_result(serialized)["values"],
        [np.nan, np.nan, np.nan, 1.5] * MIN_LARGE_ARRAY_SIZE,
    )


def test_plain_data_has_none_for_non_finite_values():
    class Matrix(Record):
        values: NumberRows

    matrix = Matrix(values=[[np.inf, -np.inf], [np.nan, 1.5]] * MIN_LARGE_ARRAY_SIZE)

    assert to_plain_data(matrix) == {"values": [[None, None], [None, 1.5]] * MIN_LARGE_ARRAY_SIZE}


def test_long_arrays_are_exported_and_redacted_without_patients_scope(embedded_service):
    client, expected_result = (
        embedded_service.create_client(),
        compute_expected_result(INFLUENCE_ANALYSIS, LARGE_DATA),
    )
    job = client.wait(client.submit(INFLUENCE_ANALYSIS, data=LARGE_DATA))
    redacted_result = embedded_service.create_client(
        embedded_service.create_api_key("default", "read")
    ).result(job | {"result": None})
    table = io.BytesIO(client.download(job["links"]["tables"]["cases"]))
    cases = pd.read_csv(table)

    assert strip_data_hash(client.result(job)) == expected_result
    assert list(cases["cook_distance"]) == pytest.approx(
        expected_result["diagnostics"]["cases"]["cook_distance"], 1e-12, 0
    )
    assert (redacted_result["diagnostics"], redacted_result["baseline"]) == (
        None,
        expected_result["baseline"],
    )
