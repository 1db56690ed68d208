"""Lookup of a requested level among a column's levels."""

import numpy as np
import pyarrow as pa
import pytest

from elengine.columns.cells import HEAD_SAMPLE_SIZE, Labels
from elengine.columns.frame import Frame
from elengine.core.errors import InvalidSpecification

LABELS = Labels(np.arange(4), ["2", "Drug", "drug", "placebo"])


@pytest.mark.parametrize(("level", "expected_index"), [(2.0, 0), ("drug", 2), ("PLACEBO", 3)])
def test_exact_level_precedes_unique_match_key(level, expected_index):
    assert LABELS.find_level_index(level, "arm") == expected_index


@pytest.mark.parametrize(
    ("level", "message"), [("DRUG", "ambiguous; give exactly one of Drug, drug"), ("x", "no level")]
)
def test_ambiguous_or_unknown_level_is_refused(level, message):
    with pytest.raises(InvalidSpecification, match=message) as exc_info:
        LABELS.find_level_index(level, "arm", "/reference")

    assert exc_info.value.error_details[0].pointer == "/reference"


@pytest.mark.parametrize(("last_cell", "is_numeric"), [("drug", False), ("1.5", True)])
def test_cells_after_the_head_sample_decide_whether_a_column_is_numeric(last_cell, is_numeric):
    cells = ["pending"] * HEAD_SAMPLE_SIZE + [last_cell] * 2 * HEAD_SAMPLE_SIZE

    assert Frame(pa.table({"x": cells})).is_numeric("x") == is_numeric
